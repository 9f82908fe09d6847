/** Tags and resources of clusters that show no sign of life. */
import { distinct, groupBy } from '../../model/lists.js';
import type { Match } from '../../teardown/index.js';
import { commandLine } from '../shell.js';
import { type ClusterMark, clusterMarks, toolOf } from '../tools.js';
import { type AuditFinding, type Evidence, verdictsIn } from './types.js';

interface Marked extends ClusterMark {
  resource: Match;
}

const EKS_INTERFACE = 'Amazon EKS ';

/** EKS keeps interfaces in a cluster's subnets for as long as its control plane exists, with or without nodes. */
export const eksClusters = ({ interfaces = [] }: Evidence): string[] =>
  interfaces
    .filter(({ description, detached }) => !detached && description.startsWith(EKS_INTERFACE))
    .map(({ description }) => description.slice(EKS_INTERFACE.length));

/** One cluster may go by several ids, such as an installer's and Kubernetes'. What it owns under both links them. */
function aliasesIn(marked: Marked[]): (id: string) => string[] {
  const families = new Map<string, string[]>();
  const familyOf = (id: string): string[] => families.get(id) ?? [id];
  for (const marks of groupBy(marked, ({ owned, resource }) => (owned ? [resource.type, resource.id] : undefined))) {
    const family = distinct(marks.flatMap(({ cluster }) => familyOf(cluster))).sort();
    for (const id of family) families.set(id, family);
  }
  return familyOf;
}

function livingIds(evidence: Evidence, marked: Marked[]): Set<string> {
  const { instances = [], clusterKeys } = evidence;
  const occupied = new Set(instances.map(({ subnetId }) => subnetId));
  return new Set([
    ...[
      ...instances.flatMap(({ tags }) => clusterMarks(tags, clusterKeys)),
      // Nodes need not carry the installer's tag.
      ...marked.filter(({ owned, resource }) => owned && occupied.has(resource.id)),
    ].map(({ cluster }) => cluster),
    ...eksClusters(evidence),
    ...verdictsIn(evidence).flatMap(({ liveClusters }) => liveClusters),
  ]);
}

/** These belong to no one region, so their cluster may well be running in another. */
const isRoving = ({ type }: Match): boolean => ['bucket', 'hosted-zone', 'instance-profile'].includes(type);

function verdict(evidence: Evidence, ids: string[], marks: Marked[]): Pick<AuditFinding, 'confidence' | 'why'> {
  const { region, interfaces } = evidence;
  if (verdictsIn(evidence).some(({ deletedClusters }) => ids.every((id) => deletedClusters.includes(id))))
    return { confidence: 'certain', why: "Muster's records show that the cluster was deleted." };
  const silence = `No instance in ${region}, running or stopped, has the cluster's tag`;
  if (marks.every(({ resource }) => isRoving(resource))) {
    return {
      confidence: 'possible',
      why: `${silence}. But only buckets, zones or profiles do, so it may be alive in another region.`,
    };
  }
  const doubt = 'A cluster with no instances may still be alive: on Fargate, scaled to zero, or about to be built.';
  return interfaces
    ? { confidence: 'likely', why: `${silence}, and no interface of an EKS control plane names it. ${doubt}` }
    : { confidence: 'possible', why: `${silence}; EKS's interfaces could not be checked. ${doubt}` };
}

const resourcesOf = (marks: Marked[]): Match[] => distinct(marks.map(({ resource }) => resource));
const named = (all: Match[]): AuditFinding['resources'] => all.map(({ type, id, region }) => ({ type, id, region }));
const countText = (all: Match[]): string => (all.length === 1 ? '1 resource' : `${all.length} resources`);

function leftovers(evidence: Evidence, ids: string[], marks: Marked[]): AuditFinding {
  const resources = resourcesOf(marks);
  // `muster destroy` splits a pair at its first `=`.
  const pairs = distinct(marks.filter(({ key }) => !key.includes('=')).map(({ key, value }) => `${key}=${value}`));
  const selector = pairs.sort().flatMap((pair, index) => [index === 0 ? '--tag' : '--or-tag', pair]);
  return {
    type: 'ClusterLeftovers',
    ...verdict(evidence, ids, marks),
    summary: `The cluster ${ids.join(' or ')} seems gone, and still owns ${countText(resources)}.`,
    tool: resources.map(toolOf).find(Boolean)?.name,
    resources: named(resources),
    cure: 'If it is gone, preview its teardown. Add --or-tag for any other tag that it went by, --data for volumes, snapshots, buckets and zones, and then --yes.',
    command: pairs.length > 0 ? commandLine('muster', 'destroy', ...selector, '--region', evidence.region) : undefined,
  };
}

const SHAREABLE = ['subnet', 'security-group', 'route-table', 'vpc', 'internet-gateway', 'nat-gateway'];

function staleTag(evidence: Evidence, ids: string[], marks: [Marked, ...Marked[]]): AuditFinding {
  const [{ key, cluster }] = marks;
  const resources = resourcesOf(marks);
  const inEc2 = resources.filter(({ type }) => SHAREABLE.includes(type)).map(({ id }) => id);
  // The command's shorthand gives commas and brackets a meaning.
  const tags = /^[\w./:-]+$/.test(key) ? `Key=${key}` : JSON.stringify([{ Key: key }]);
  const words = ['aws', 'ec2', 'delete-tags', '--region', evidence.region, '--tags', tags, '--resources', ...inEc2];
  return {
    type: 'StaleClusterTag',
    ...verdict(evidence, ids, marks),
    summary: `The cluster ${cluster} seems gone, and its tag ${key} is still on ${countText(resources)} that it shared.`,
    resources: named(resources),
    cure: 'If it is gone, take the tag off and keep the resources. Each has room for only 50 tags.',
    command: inEc2.length > 0 ? commandLine(...words) : undefined,
  };
}

export function deadClusters(evidence: Evidence): AuditFinding[] {
  // Without the instances, every cluster would look dead.
  if (!evidence.instances) return [];
  const marked = evidence.tagged.flatMap((resource) =>
    clusterMarks(resource.tags, evidence.clusterKeys).map((mark) => ({ ...mark, resource })),
  );
  const aliasesOf = aliasesIn(marked);
  const living = livingIds(evidence, marked);
  const dead = marked.filter(({ cluster }) => !aliasesOf(cluster).some((id) => living.has(id)));
  return [
    ...groupBy(dead, ({ owned, cluster }) => (owned ? aliasesOf(cluster) : undefined)).map((marks) =>
      leftovers(evidence, aliasesOf(marks[0].cluster), marks),
    ),
    ...groupBy(dead, ({ owned, key, cluster }) => (owned ? undefined : [key, cluster])).map((marks) =>
      staleTag(evidence, aliasesOf(marks[0].cluster), marks),
    ),
  ];
}
