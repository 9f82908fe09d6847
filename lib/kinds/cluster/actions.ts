/** The Cluster workflow. */
import type { Workflow } from '../../engine/controller.js';
import { wake } from '../../engine/wake.js';
import { refersTo } from '../../model/kind.js';
import type { Context } from '../../store/context.js';
import { scanReferrers } from '../../store/references.js';
import type { ClusterMemory } from './memory.js';
import { observeCluster } from './observe.js';
import { type ClusterContext, reportLeftovers, vetId } from './owned.js';
import { planCluster } from './plan/index.js';
import type { ClusterAction, ClusterObserved } from './plan/types.js';
import { purgeOnce } from './purge.js';
import { claimId, freeId } from './rows.js';
import { addSharedTags, joinLedger, returnSharedTags } from './sharing.js';
import type { Cluster } from './spec.js';

/** Frees the id, and wakes the clusters that were refused it. */
async function freeIdAndWake(ctx: Context, clusterId: string, holder: string): Promise<void> {
  await freeId(ctx, clusterId, holder);
  for (const rival of await scanReferrers(ctx)) {
    if (rival.name !== holder && refersTo(rival.references, { kind: 'ClusterId', name: clusterId }))
      await wake(ctx, rival);
  }
}

async function perform(action: ClusterAction, step: ClusterContext): Promise<void> {
  const { ctx } = step;
  const { name } = step.input.record;
  switch (action.step) {
    case 'Claim':
      return claimId(ctx, action.clusterId, name);
    case 'Vet':
      return vetId(step, action.clusterId);
    case 'Borrow':
      return joinLedger(ctx, name, action.resourceId, action.tags);
    case 'Tag':
      return addSharedTags(ctx, name, action.resourceId, action.tags);
    case 'Return':
      return returnSharedTags(step, action.resourceId, action.wanted);
    case 'Purge':
      return purgeOnce(step, action);
    case 'Report':
      return reportLeftovers(step, action.clusterId);
    case 'Release':
      return freeIdAndWake(ctx, action.clusterId, name);
  }
}

export const clusterWorkflow: Workflow<Cluster, ClusterMemory, ClusterObserved, ClusterAction> = {
  observe: observeCluster,
  plan: planCluster,
  perform,
};
