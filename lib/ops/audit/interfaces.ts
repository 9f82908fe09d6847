/** Interfaces that no search by tag will find. */
import { groupBy } from '../../model/lists.js';
import { byId } from '../../model/observed.js';
import { type Tags, tagValue } from '../../model/tags.js';
import { clusterMarks, toolOf } from '../tools.js';
import { type AuditFinding, type Evidence, type Nic, asResources, unjudged } from './types.js';

/** Set by Kubernetes' VPC network plugin on the interfaces that it makes. */
const PLUGIN_TAG = 'node.k8s.amazonaws.com/instance_id';

const theyHave = (nics: Nic[]): string => (nics.length === 1 ? `${nics[0]?.id} has` : `${nics.length} interfaces have`);

/** Most instances' interfaces have no tags, and need none. Only those of a cluster, or of a tool that tags them, do. */
function attached(evidence: Evidence, nics: Nic[]): AuditFinding[] {
  const instances = byId(unjudged(evidence));
  const marksOf = (tags: Tags): ReturnType<typeof clusterMarks> => clusterMarks(tags, evidence.clusterKeys);
  const isTraceable = ({ tags }: Nic): boolean =>
    toolOf({ tags }) !== undefined || marksOf(tags).length > 0 || tagValue(tags, PLUGIN_TAG) !== undefined;
  const bare = nics.flatMap((nic) => {
    const holder = instances.get(nic.instanceId ?? '');
    if (!holder || isTraceable(nic)) return [];
    const tool = toolOf(holder);
    const cluster = marksOf(holder.tags).find(({ owned }) => owned)?.cluster;
    return tool?.tagsInterfaces || (cluster !== undefined && !tool?.pool) ? [{ ...nic, tool, cluster }] : [];
  });
  return groupBy(bare, ({ tool, cluster }) => [tool?.name, cluster]).map((group) => {
    const [{ tool, cluster }] = group;
    const owner = cluster === undefined ? tool?.name : `the cluster ${cluster}`;
    return {
      type: 'UntaggedInterface',
      confidence: tool?.tagsInterfaces ? 'likely' : 'possible',
      summary: `${theyHave(group)} no owner's tag, on instances of ${owner}.`,
      tool: tool?.name,
      resources: asResources('network-interface', group),
      why: tool?.tagsInterfaces
        ? `${tool.name} tags its interfaces, so its tagging failed or was undone, unless someone else attached them. A tool that fails there may launch again.`
        : "The instance has the cluster's tag and the interface does not, so a teardown or a cost report by tag misses it. Its tool may never tag interfaces.",
      cure: "Check that the launcher may call ec2:CreateTags on network interfaces, and copy the instance's tags to them.",
    };
  });
}

function detached(nics: Nic[]): AuditFinding[] {
  const loose = nics.filter((nic) => nic.detached && Object.keys(nic.tags).length === 0);
  if (loose.length === 0) return [];
  return [
    {
      type: 'UntaggedInterface',
      confidence: 'possible',
      summary: `${theyHave(loose)} no tags and no attachment.`,
      resources: asResources('network-interface', loose),
      why: 'Nothing ties such an interface to an owner, and it keeps its subnet and security groups from being deleted. Someone may be keeping it for its address.',
      cure: 'Tag what is wanted, and delete the rest with aws ec2 delete-network-interface.',
    },
  ];
}

export function untaggedInterfaces(evidence: Evidence): AuditFinding[] {
  const nics = (evidence.interfaces ?? []).filter(({ managed }) => !managed);
  return [...attached(evidence, nics), ...detached(nics)];
}
