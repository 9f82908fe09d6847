/** The machine's planner: one pure function of the item, the record and what AWS showed. */
import { machineTagProblems } from '../../model/machine-rules.js';
import type { Ending, MachineMemory } from '../../model/machine-memory.js';
import type { Machine } from '../../model/machine.js';
import type { InstanceView } from '../../model/observed.js';
import type { Problem } from '../../model/problems.js';
import { Draft } from '../draft.js';
import { heldStatus } from '../gate/heed.js';
import { resolveClaim } from './claim.js';
import { planDuplicates, planEnding } from './ending.js';
import { policyNow } from './gate.js';
import { followInstance, takeBack } from './identity.js';
import { planClaim, planLaunch } from './launch.js';
import { afterLife, unretire, useUp } from './memory.js';
import { countSends, reviewEnding } from './proposal.js';
import { factsOf, flagLoss, planInstance } from './tend.js';
import type { MachinePlan, MachineSituation, Work } from './types.js';
import { expiryAt, governingCluster, hasExpired, inheritedTags } from './wishes.js';

/** An item that is valid alone may not be with its cluster's tags. That must not keep it from being deleted. */
function problemsOf(work: Work): Problem[] {
  const { item, memory } = work;
  if (item.state !== 'valid') return item.state === 'invalid' ? item.problems : [];
  const { spec } = item;
  if (!spec.cluster || memory.ending || hasExpired(work, spec)) return [];
  return machineTagProblems(spec, { ...inheritedTags(work, governingCluster(work, spec)), ...spec.tags });
}

function tombstone(work: Work, ended: Ending | undefined): MachinePlan {
  const { draft, memory, item, record, disowned } = work;
  const { status } = record;
  const released = ended ? ended.policy === 'retain' && status.instanceId !== undefined : status.reason === 'Released';
  const message = ended ? `${status.instanceId} was released, and is left as it is.` : status.message;
  const why =
    released || disowned
      ? ({ reason: 'Released', message: released ? message : disowned } as const)
      : item.state === 'absent'
        ? {}
        : ({ reason: 'Expired' } as const);
  return draft.finish({ phase: 'Deleted', ...why }, afterDeletion(work, memory));
}

/** The deletion covers the instances that it had given up, too: under `retain`, the reaper must leave them. */
function afterDeletion(work: Work, memory: MachineMemory): MachineMemory {
  if (memory.givenUp && policyNow(work) === 'retain') unretire(memory, ...memory.givenUp);
  return afterLife(memory);
}

function planWanted(work: Work, spec: Machine, seen: InstanceView | undefined, hasDuplicates: boolean): MachinePlan {
  const { draft, memory } = work;
  const view = memory.instance || memory.claim ? seen : takeBack(work, spec);
  if (memory.lost) flagLoss(work, spec, memory.lost.id, memory.lost.message);
  if (memory.instance) return planInstance(work, spec, memory.instance, view);
  const status = memory.claim ? planClaim(work, spec, memory.claim) : planLaunch(work, spec, hasDuplicates);
  return draft.finish({ ...factsOf(work, undefined), ...status }, memory);
}

export function planMachine(situation: MachineSituation): MachinePlan {
  const { item, record } = situation;
  const work: Work = { ...situation, draft: new Draft(situation), memory: structuredClone(record.memory ?? {}) };
  const { draft } = work;
  if (draft.fresh) Object.assign(work.memory, { stall: undefined, choice: undefined, deaths: undefined });
  countSends(work);
  resolveClaim(work);
  const view = followInstance(work);
  const hasDuplicates = planDuplicates(work);

  const problems = problemsOf(work);
  if (problems.length > 0) return draft.invalid(problems, factsOf(work, view), work.memory);
  const spec = item.state === 'valid' ? item.spec : undefined;

  if (work.disowned && work.memory.instance) {
    // Until that is certain, nothing is done to the instance.
    draft.carry();
    draft.books.ticket = record.books.ticket;
    draft.troubles.push({ reason: 'InstanceDisowned', message: work.disowned });
    return draft.finish(heldStatus(draft), work.memory);
  }

  const allowed = reviewEnding(work, spec, view);
  const { ending } = work.memory;
  if (ending) {
    const status = planEnding(work, ending, view, allowed);
    if (status) return draft.finish({ ...factsOf(work, view), ...status }, work.memory);
    draft.books.ticket = undefined;
    if (ending.token) useUp(work.memory, ending.token);
    // An item that was put back meanwhile starts a new life.
    work.memory =
      ending.cause === 'replaced'
        ? { ...work.memory, ending: undefined, lost: undefined }
        : afterDeletion(work, work.memory);
  }

  const { memory } = work;
  const empty = !memory.instance && !memory.claim;
  if (!spec) {
    if (empty) return tombstone(work, ending);
    draft.carry();
    return draft.finish({ ...heldStatus(draft), ...factsOf(work, view) }, memory);
  }
  if (!hasExpired(work, spec)) draft.waitUntil(expiryAt(work, spec));
  else if (empty) return tombstone(work, ending);
  return planWanted(work, spec, ending ? undefined : view, hasDuplicates);
}
