/** The planner of the Cluster kind. */
import type { ClusterMemory } from '../../model/cluster-memory.js';
import { type Cluster, alsoMatchProblems, clusterIdOf, sharedTagsOf } from '../../model/cluster.js';
import { expiryOf } from '../../model/item.js';
import { type Problem, problem } from '../../model/problems.js';
import type { Trouble } from '../../model/status.js';
import { Draft } from '../draft.js';
import { noteExpiry } from '../gate/heed.js';
import type { Situation } from '../plan.js';
import { planEnding, releaseId } from './ending.js';
import { groupWarning } from './groups.js';
import { isToGo } from './needs.js';
import { borrowedWith, returnTags } from './returns.js';
import { keepShared } from './shared.js';
import { gatherTroubles } from './troubles.js';
import type { ClusterDraft, ClusterObserved, ClusterPlan } from './types.js';

/** What is wrong with a well-formed item, that only its id can show. */
function idProblems(draft: ClusterDraft, spec: Cluster): Problem[] {
  const { record, observed, place } = draft.situation;
  const { memory } = record;
  const clusterId = clusterIdOf(spec, place);
  if (memory?.claimed && memory.id !== clusterId) {
    const cure = `set it to ${memory.id}, or delete the Cluster and then make it again`;
    return [problem(['clusterId'], `cannot change from ${memory.id} to ${clusterId}; ${cure}`)];
  }
  const holder = observed.holders.get(clusterId) ?? record.name;
  if (holder !== record.name && !isToGo(draft.situation)) {
    return [
      problem(['clusterId'], `${clusterId} is held by the Cluster ${holder}; choose another, or delete that one`),
    ];
  }
  return alsoMatchProblems(spec.purge, clusterId);
}

/** Whatever is put back, valid or not, calls a deletion off. */
function planInvalid(draft: ClusterDraft, problems: Problem[]): ClusterPlan {
  const { memory, books } = draft.situation.record;
  Object.assign(draft.books, { terms: books.terms, termsSince: books.termsSince });
  const clusterId = memory?.claimed ? memory.id : undefined;
  return draft.invalid(problems, { clusterId }, memory && { ...memory, refused: true, ending: undefined });
}

/** Until this is done, the phase is one that no machine launches into. */
function planStart(draft: ClusterDraft, spec: Cluster, memory: ClusterMemory & { id: string }): ClusterPlan {
  const { id: clusterId } = memory;
  const held = draft.situation.observed.holders.has(clusterId);
  if (held) draft.act({ step: 'Vet', summary: `check whether the id ${clusterId} is in use already`, clusterId });
  else draft.act({ step: 'Claim', summary: `take the id ${clusterId}`, clusterId });
  // These follow in later steps. They are planned now so that a preview shows them.
  const absences = draft.troubles.length === 0 ? keepShared(draft, sharedTagsOf(spec, clusterId)) : undefined;
  const message = `Muster is about to take the id ${clusterId}.`;
  return draft.finish({ phase: 'Pending', reason: 'Updating', message, clusterId }, { ...memory, absences });
}

function remarkOn(draft: ClusterDraft, spec: Cluster, clusterId: string): Trouble | undefined {
  const { record, observed } = draft.situation;
  const spared = spec.purge && record.memory?.spared;
  return spared ? { reason: 'NotOurs', message: spared } : groupWarning(clusterId, observed);
}

function planLiving(draft: ClusterDraft, spec: Cluster): ClusterPlan {
  const { record, observed, place, readAt } = draft.situation;
  const before = record.memory;
  const clusterId = clusterIdOf(spec, place);
  if (before?.id !== clusterId && releaseId(draft, before?.id)) return draft.finish({ phase: 'Pending' }, before);

  const shared = sharedTagsOf(spec, clusterId);
  const held = observed.holders.has(clusterId);
  // An id that Muster worked out can have been used only by an earlier life of this very item.
  const isComputed = clusterId === clusterIdOf({ name: spec.name }, place);
  const memory: ClusterMemory & { id: string } = {
    ...before,
    id: clusterId,
    claimed: held || before?.claimed,
    vetted: held ? isComputed || before?.vetted : undefined,
    borrowed: borrowedWith(draft, shared),
    refused: undefined,
    ending: undefined,
  };
  noteExpiry(draft, { expiresAt: expiryOf(spec) });
  if (expiryOf(spec) > readAt) draft.waitUntil(expiryOf(spec));
  else
    draft.troubles.push({ reason: 'Paused', message: 'It has expired, and is deleted once it is no longer paused.' });
  if (!held || !memory.vetted) return planStart(draft, spec, memory);

  returnTags(draft, shared);
  const absences = keepShared(draft, shared);
  gatherTroubles(draft);
  const settled = draft.troubles.length === 0 && draft.underWay.length === 0;
  const after = { ...memory, absences, ready: settled || memory.ready };
  return draft.conclude({ clusterId, ...remarkOn(draft, spec, clusterId) }, after, after.ready ? undefined : 'Pending');
}

export function planCluster(situation: Situation<Cluster, ClusterMemory, ClusterObserved>): ClusterPlan {
  const draft: ClusterDraft = new Draft(situation);
  const { item } = situation;
  if (item.state === 'absent') return planEnding(draft);
  const problems = item.state === 'invalid' ? item.problems : idProblems(draft, item.spec);
  if (item.state === 'invalid' || problems.length > 0) return planInvalid(draft, problems);
  return isToGo(situation) ? planEnding(draft) : planLiving(draft, item.spec);
}
