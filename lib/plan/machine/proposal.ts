/** An ending is a proposal: it is made when the gate allows one, and called off when the gate no longer does. */
import { type Ending, mayHaveBeenSent } from '../../model/machine-memory.js';
import { type Machine, SSM_PREFIX } from '../../model/machine.js';
import { type InstanceView, isLive } from '../../model/observed.js';
import type { Trouble } from '../../model/status.js';
import { TAG } from '../../model/tags.js';
import { keep } from '../concern.js';
import { heed, noteExpiry } from '../gate/heed.js';
import type { Policy, Request, Verdict } from '../gate/types.js';
import { askGate } from './gate.js';
import { obstacleOf } from './launch.js';
import { callOff } from './memory.js';
import { isProfileReady } from './role.js';
import type { Work } from './types.js';
import { expiryAt } from './wishes.js';
import { hasStaleMark, isMarkedReleased } from './witness.js';

function replacementObstacle(work: Work, spec: Machine, policy: Policy): Trouble | undefined {
  if (policy === 'delete' && spec.terminationProtection) {
    return { reason: 'TerminationProtected', message: 'terminationProtection is on; set it to false.' };
  }
  if (policy === 'retain' && spec.privateIp && spec.privateIp === work.record.status.privateIp) {
    return {
      reason: 'ResourceInUse',
      message: 'Under retain the old instance keeps its privateIp; give the new one another.',
    };
  }
  return obstacleOf(work, spec);
}

/** The old instance goes first, so it stays until a new one could follow. */
function mayReplace(work: Work, spec: Machine, policy: Policy): boolean {
  const obstacle = replacementObstacle(work, spec, policy);
  if (obstacle)
    work.draft.troubles.push({ ...obstacle, message: `The replacement has not begun. ${obstacle.message}` });
  return !obstacle && isProfileReady(work, spec);
}

/** A mark that no user set must not hold a deletion for ever. While there is an item, its tags see to this. */
function dropStaleMark({ draft, memory, item }: Work, view: InstanceView | undefined, { holds }: Verdict): void {
  const isAllThatHolds = holds.length === 1 && holds[0]?.by === 'instance';
  if (item.state !== 'absent' || !isAllThatHolds || !view || !memory.instance) return;
  if (!isMarkedReleased(view) || !hasStaleMark(memory.instance)) return;
  const summary = `take ${TAG.released} off ${view.id}`;
  const fix = { step: 'Terminate', do: 'tag', summary, resourceId: view.id, set: {} } as const;
  keep(draft, { id: 'mark', wish: view.id, met: false, fix: { ...fix, remove: [TAG.released] } });
}

function allowedRequest(work: Work, spec: Machine | undefined, view: InstanceView | undefined): Request | undefined {
  // One that is going anyway needs no call, so the brake has nothing to count, nor its tags anything to say.
  const isGoing = view !== undefined && !isLive(view);
  const verdict = isGoing
    ? askGate({ ...work, settings: { ...work.settings, brake: undefined } })
    : askGate(work, view);
  const request = heed(work.draft, verdict, 'OrphanInstance');
  dropStaleMark(work, view, verdict);
  return spec && request?.cause === 'replaced' && !mayReplace(work, spec, request.policy) ? undefined : request;
}

/** When an instance that is still running has outlived the ending's last send for certain. */
export const keptAt = ({ lastSentAt = 0 }: Ending, { timing }: Work): number => lastSentAt + timing.window;

/** Gives a count of sends to an ending that was stored without one. Its last may have been a moment ago. */
export function countSends({ memory, now }: Work): void {
  const { ending } = memory;
  if (ending && ending.sends === undefined)
    memory.ending = { ...ending, ...(ending.refused ? { sends: 0 } : { sends: 1, lastSentAt: now }) };
}

/**
 * Proposes, keeps or calls off `memory.ending`.
 * @returns whether a call may be sent for it.
 */
export function reviewEnding(work: Work, spec: Machine | undefined, view: InstanceView | undefined): boolean {
  const { draft, memory, readAt, now } = work;
  const { ending } = memory;
  if (spec) noteExpiry(draft, { expiresAt: expiryAt(work, spec) });
  if (!memory.instance && !memory.claim) return false;
  if (view && !isLive(view) && mayHaveBeenSent(ending)) return false;

  const request = allowedRequest(work, spec, view);
  if (ending && request?.policy !== ending.policy) {
    // A send of unknown fate may yet take effect, so only a later sight of the instance can show that it did not.
    if (mayHaveBeenSent(ending) && !(view && readAt >= keptAt(ending, work))) return false;
    callOff(memory);
    if (view && ending.token && spec?.imageId?.startsWith(SSM_PREFIX))
      memory.image ??= { source: spec.imageId, id: view.imageId };
  }
  if (!request) return false;
  const cause = request.cause === 'expired' || request.cause === 'replaced' ? request.cause : 'removed';
  const token = cause === 'replaced' ? request.id : undefined;
  memory.ending = { since: now, sends: 0, ...memory.ending, cause, policy: request.policy, token };
  return true;
}
