/** The Cluster workflow. */
import { allRows } from '../../aws/dynamodb.js';
import { listInstances } from '../../aws/ec2.js';
import type { ClusterMemory } from '../../model/cluster-memory.js';
import type { Cluster } from '../../model/cluster.js';
import { clusterTagKey } from '../../model/tags.js';
import { groupsTaggedFor } from '../../plan/cluster/groups.js';
import { planCluster } from '../../plan/cluster/index.js';
import { needsOf } from '../../plan/cluster/needs.js';
import type { ClusterAction, ClusterObserved, ClusterSubject } from '../../plan/cluster/types.js';
import { dependants } from '../../plan/dependants.js';
import { takeCensus } from '../census.js';
import type { Context } from '../context.js';
import { stepHandler } from '../step.js';
import { desiredTable } from '../tables.js';
import { wake } from '../wake.js';
import type { Workflow } from '../workflow.js';
import { claimId, freeId, readSharedRows } from './ledger.js';
import { readNetwork } from './network.js';
import { type ClusterTurn, reportLeftovers, vetId } from './owned.js';
import { purgeOnce } from './purge.js';
import { addSharedTags, joinLedger, returnSharedTags } from './sharing.js';

async function observe(ctx: Context, subject: ClusterSubject): Promise<ClusterObserved> {
  const needs = needsOf(subject, ctx.place);
  const { living } = needs;
  const rows = await readSharedRows(ctx, needs.resourceIds, needs.clusterIds);
  const network = await readNetwork(ctx.aws, [needs]);
  const crowded = living && groupsTaggedFor(living.clusterId, network).length > 1;
  const instances = crowded
    ? await listInstances(ctx.aws, [{ Name: 'tag-key', Values: [clusterTagKey(living.clusterId)] }])
    : [];
  const cluster = { kind: 'Cluster', name: subject.record.name } as const;
  const machines = needs.machines ? dependants((await takeCensus(ctx)).subjects, cluster, subject.readAt) : [];
  return { ...rows, network, instances, machines };
}

/** Frees the id, and wakes the clusters that were refused it. */
async function release(ctx: Context, clusterId: string, holder: string): Promise<void> {
  await freeId(ctx, clusterId, holder);
  const rivals = await allRows(desiredTable(ctx), {
    when: '#kind = :kind AND #clusterId = :clusterId AND #name <> :holder',
    values: { kind: 'Cluster', clusterId, holder },
    only: ['name'],
  });
  for (const { name } of rivals) await wake(ctx, { kind: 'Cluster', name: name as string });
}

async function perform(action: ClusterAction, turn: ClusterTurn): Promise<void> {
  const { ctx } = turn;
  const { name } = turn.situation.record;
  switch (action.step) {
    case 'Claim':
      return claimId(ctx, action.clusterId, name);
    case 'Vet':
      return vetId(turn, action.clusterId);
    case 'Borrow':
      return joinLedger(ctx, name, action.resourceId, action.tags);
    case 'Tag':
      return addSharedTags(ctx, name, action.resourceId, action.tags);
    case 'Return':
      return returnSharedTags(turn, action.resourceId, action.wanted);
    case 'Purge':
      return purgeOnce(turn, action);
    case 'Report':
      return reportLeftovers(turn, action.clusterId);
    case 'Release':
      return release(ctx, action.clusterId, name);
  }
}

export const clusterWorkflow: Workflow<Cluster, ClusterMemory, ClusterObserved, ClusterAction> = {
  observe,
  plan: planCluster,
  perform,
};

export const clusterStep = stepHandler(clusterWorkflow);
