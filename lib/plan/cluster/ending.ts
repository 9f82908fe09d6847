/** A cluster's end: its machines go, its tags are returned, what it owns is purged or reported, and its id is freed. */
import type { ClusterEnding, ClusterMemory } from '../../model/cluster-memory.js';
import type { Cluster } from '../../model/cluster.js';
import type { Status } from '../../model/status.js';
import { heed } from '../gate/heed.js';
import { awaitMachines, standBy } from '../leaving.js';
import { mayEndCluster, purgeOf } from './gate.js';
import { returnTags } from './returns.js';
import { gatherTroubles } from './troubles.js';
import type { ClusterDraft, ClusterPlan } from './types.js';

/** @returns whether the id is still this cluster's. */
export function releaseId(draft: ClusterDraft, clusterId: string | undefined): boolean {
  const { observed, record } = draft.situation;
  if (clusterId === undefined || observed.holders.get(clusterId) !== record.name) return false;
  draft.act({ step: 'Release', summary: `free the id ${clusterId}`, clusterId });
  return true;
}

/** A tombstone still closes its entries in the ledger, and undoes what a timed-out step wrote late. */
function bury(draft: ClusterDraft, memory: ClusterMemory | undefined, status: Omit<Status, 'phase'>): ClusterPlan {
  returnTags(draft);
  releaseId(draft, memory?.id);
  const expired = draft.situation.item.state === 'valid' && status.reason === undefined;
  return draft.finish(
    { ...status, ...(expired && { reason: 'Expired', message: 'It has expired.' }), phase: 'Deleted' },
    memory && { id: memory.id, borrowed: memory.borrowed },
  );
}

/** The stored ending holds the purge's progress, which is kept for as long as its cause is the same. */
function endingOf(draft: ClusterDraft, { ending }: ClusterMemory): ClusterEnding | undefined {
  const { item } = draft.situation;
  const request = heed(draft, mayEndCluster(draft.situation), 'OrphanRecord');
  if (!request) return undefined;
  const cause = item.state === 'absent' ? request.id : item.hash;
  return { ...(ending?.cause === cause && ending), cause, terms: request.terms };
}

function planPurge(
  draft: ClusterDraft,
  clusterId: string,
  purge: Cluster['purge'],
  ending: ClusterEnding,
): ClusterEnding {
  const { now } = draft.situation;
  const { data = false, alsoMatch = [] } = typeof purge === 'object' ? purge : {};
  const purging = ending.purging && { ...ending.purging, ...(draft.fresh && { nextAt: now }) };
  if (purging && purging.nextAt > now) draft.waitUntil(purging.nextAt, 'Purge');
  else draft.act({ step: 'Purge', summary: `delete what is tagged for ${clusterId}`, clusterId, data, alsoMatch });
  if (purging?.blocked) {
    const { message } = purging.blocked;
    draft.flag({ type: 'TeardownBlocked', resourceId: clusterId, action: 'none', message });
    draft.troubles.push({ reason: 'TeardownBlocked', message });
  }
  return { ...ending, purging };
}

export function planEnding(draft: ClusterDraft): ClusterPlan {
  const { item, record, observed } = draft.situation;
  const { memory, status } = record;
  const clusterId = memory?.id;
  if (!memory?.claimed || clusterId === undefined) {
    const stands = status.phase === 'Deleted' && (status.reason === 'LeftBehind' || status.reason === 'Expired');
    const words = stands ? { reason: status.reason, message: status.message } : {};
    return bury(draft, memory, { ...words, clusterId: status.phase === 'Deleted' ? status.clusterId : undefined });
  }

  let ending = endingOf(draft, memory);
  if (!ending) return standBy(draft);
  const deleting = (message?: string): ClusterPlan => {
    gatherTroubles(draft);
    const reason = item.state === 'valid' ? 'Expired' : undefined;
    return draft.finish(
      { phase: 'Deleting', clusterId, reason, message },
      { ...memory, ready: undefined, absences: undefined, ending },
    );
  };

  if (!ending.outcome && observed.machines.length > 0) {
    awaitMachines(draft, observed.machines);
    return deleting();
  }
  if (!ending.outcome) {
    if (!returnTags(draft)) return deleting('Muster is returning its shared tags.');
    const purge = observed.holders.get(clusterId) === record.name && purgeOf(draft.situation, ending.terms);
    if (purge) ending = planPurge(draft, clusterId, purge, ending);
    else draft.act({ step: 'Report', summary: `list what is still tagged for ${clusterId}`, clusterId });
    return deleting(purge ? 'Muster is deleting what carries its tags.' : 'Muster is looking for what it leaves.');
  }
  if (releaseId(draft, clusterId)) return deleting('Muster is freeing its id.');

  const { left } = ending.outcome;
  if (left === undefined) return bury(draft, memory, { clusterId });
  const message = ending.terms.purge && memory.spared ? `${memory.spared} ${left}` : left;
  return bury(draft, memory, { clusterId, reason: 'LeftBehind', message });
}
