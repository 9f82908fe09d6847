/** What a cluster's workflow reads. */
import type { Connection } from '../../aws/connection.js';
import { listNetworkTags, unknownIds } from '../../aws/ec2-shared.js';
import { listInstances } from '../../aws/ec2.js';
import { dependents } from '../../engine/plan/dependents.js';
import { clusterTagKey } from '../../model/tags.js';
import type { Context } from '../../store/context.js';
import { takeSnapshot } from '../../store/snapshot.js';
import { groupsTaggedFor } from './plan/groups.js';
import { type Needs, needsOf } from './plan/needs.js';
import type { ClusterObserved, ClusterResource, Network } from './plan/types.js';
import { readSharedRows } from './rows.js';

/** For any number of clusters: one listing, and for shared ids that show no tag, a look at whether they exist. */
export async function readNetwork(aws: Connection, needs: Needs[]): Promise<Network> {
  if (!needs.some(({ living }) => living)) return { tags: new Map(), missing: new Set() };
  const shared = needs.flatMap(({ living }) => [...(living?.shared ?? [])]);
  const keys = shared.flatMap(([, wanted]) => Object.keys(wanted));
  const tags = await listNetworkTags(aws, keys);
  const bare = shared.map(([id]) => id).filter((id) => !tags.has(id));
  return { tags, missing: await unknownIds(aws, bare) };
}

export async function observeCluster(ctx: Context, resource: ClusterResource): Promise<ClusterObserved> {
  const needs = needsOf(resource, ctx.place);
  const { living } = needs;
  const rows = await readSharedRows(ctx, needs.resourceIds, needs.clusterIds);
  const network = await readNetwork(ctx.aws, [needs]);
  const crowded = living && groupsTaggedFor(living.clusterId, network).length > 1;
  const instances = crowded
    ? await listInstances(ctx.aws, [{ Name: 'tag-key', Values: [clusterTagKey(living.clusterId)] }])
    : [];
  const cluster = { kind: 'Cluster', name: resource.record.name } as const;
  const machines = needs.machines ? dependents((await takeSnapshot(ctx)).resources, cluster, ctx, resource.readAt) : [];
  return { ...rows, network, instances, machines };
}
