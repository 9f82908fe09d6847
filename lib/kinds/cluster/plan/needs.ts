/** What must be read to plan a Cluster. The workflow and the sweep both follow this, so that their plans agree. */
import { expiryOf } from '../../../model/item.js';
import type { Place } from '../../../model/names.js';
import type { Tags } from '../../../model/tags.js';
import { clusterIdOf, sharedTagsOf } from '../spec.js';
import type { ClusterResource } from './types.js';

export interface Needs {
  /** The cluster ids whose holders to read. */
  clusterIds: string[];
  /** The shared resources whose ledger rows to read. */
  resourceIds: string[];
  /** Set for a cluster that is to stay, whose tags are read from EC2. */
  living?: { clusterId: string; shared: Map<string, Tags> };
  machines: boolean;
}

/** The item is absent, or has expired. Pause holds an expiry that has not begun to take effect. */
export function isToGo({ item, record, readAt, paused }: ClusterResource): boolean {
  if (item.state !== 'valid') return item.state === 'absent';
  const isHeldByPause = (paused || item.paused) && record.memory?.claimed && !record.memory.ending;
  return expiryOf(item.spec) <= readAt && !isHeldByPause;
}

export function needsOf(resource: ClusterResource, place: Place): Needs {
  const { item, record } = resource;
  const { id, borrowed = [], claimed = false } = record.memory ?? {};
  const known = id === undefined ? [] : [id];
  if (isToGo(resource)) return { clusterIds: known, resourceIds: borrowed, machines: claimed };
  if (item.state !== 'valid') return { clusterIds: [], resourceIds: [], machines: false };
  const clusterId = clusterIdOf(item.spec, place);
  const shared = sharedTagsOf(item.spec, clusterId);
  return {
    clusterIds: [...new Set([...known, clusterId])],
    resourceIds: [...new Set([...borrowed, ...shared.keys()])],
    living: { clusterId, shared },
    machines: false,
  };
}
