/** A cluster's observation, taken from the sweep's listing. */
import type { Surveyor } from '../../engine/controller.js';
import { dependents } from '../../engine/plan/dependents.js';
import type { ClusterMemory } from './memory.js';
import { readNetwork } from './observe.js';
import { groupsTaggedFor } from './plan/groups.js';
import { planCluster } from './plan/index.js';
import { needsOf } from './plan/needs.js';
import type { ClusterObserved, ClusterResource } from './plan/types.js';
import { parseSharedRows } from './rows.js';
import type { Cluster } from './spec.js';

export const clusterSurveyor: Surveyor<Cluster, ClusterMemory, ClusterObserved> = {
  plan: planCluster,
  async survey(ctx, listing, resources) {
    const rows = parseSharedRows(listing.privateRows);
    const needs = resources.map((resource) => needsOf(resource, ctx.place));
    const network = await readNetwork(ctx.aws, needs);
    const observe = (resource: ClusterResource): ClusterObserved => {
      const { living, machines } = needsOf(resource, ctx.place);
      const crowded = living && groupsTaggedFor(living.clusterId, network).length > 1;
      const cluster = { kind: 'Cluster', name: resource.record.name } as const;
      return {
        ...rows,
        network,
        instances: crowded ? [...listing.instances.values()] : [],
        machines: machines ? dependents([...listing.resources.values()], cluster, ctx, resource.readAt) : [],
      };
    };
    return { observe };
  },
};
