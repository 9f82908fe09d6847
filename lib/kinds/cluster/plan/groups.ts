/** Kubernetes' cloud controller looks for the one security group of a node that has the cluster's tag. */
import { isLive } from '../../../model/observed.js';
import { someOf } from '../../../model/phrases.js';
import type { Trouble } from '../../../model/status.js';
import { CLUSTER_TAG_PREFIX, clusterTagKey, tagValue } from '../../../model/tags.js';
import type { ClusterObserved, Network } from './types.js';

export function groupsTaggedFor(clusterId: string, { tags }: Network): string[] {
  const key = clusterTagKey(clusterId);
  return [...tags.keys()].filter((id) => id.startsWith('sg-') && tagValue(tags.get(id)!, key) !== undefined).sort();
}

export function groupWarning(clusterId: string, { network, instances }: ClusterObserved): Trouble | undefined {
  const groups = groupsTaggedFor(clusterId, network);
  const crowded = instances
    .filter((instance) => isLive(instance) && tagValue(instance.tags, clusterTagKey(clusterId)) !== undefined)
    .flatMap(({ id, interfaces }) => {
      const primary = interfaces.find(({ index }) => index === 0);
      const tagged = groups.filter((group) => primary?.groupIds.includes(group));
      return tagged.length > 1 ? [`${id} has ${tagged.length} groups with this cluster's tag (${someOf(tagged)})`] : [];
    });
  const contested = groups.flatMap((group) => {
    const keys = Object.keys(network.tags.get(group)!).filter((key) => key.startsWith(CLUSTER_TAG_PREFIX));
    return keys.length > 1 ? [`${group} has the tags of ${keys.length} clusters`] : [];
  });
  const all = [...contested, ...crowded.sort()];
  if (all.length === 0) return undefined;
  return {
    reason: 'AmbiguousSecurityGroup',
    message: `Kubernetes' cloud controller may refuse to make load balancers: ${someOf(all, 5, '; ')}.`,
  };
}
