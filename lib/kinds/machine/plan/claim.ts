/** Resolves a claim, a stored launch whose instance is not known yet. Only a closed claim allows a new token. */
import type { Timing } from '../../../model/timing.js';
import type { Claim, MachineMemory } from '../memory.js';
import { hasExpired } from './desired.js';
import { closeUnused, delayLaunch, trackLaunched, noteDeath, retire } from './transitions.js';
import type { MachineScope } from './types.js';
import { giveUp, noteMiss } from './window.js';

/** Some send may have launched an instance. */
export const isDoubtful = (claim: Claim): boolean => claim.declined < claim.sends;

/** The earliest that a claim may close. A send is counted before it is made, which may be two minutes later. */
export const closesAt = (claim: Claim, timing: Timing): number => claim.lastSentAt + timing.window + 2 * timing.minute;

/** Turns a claim into the instance that has its token, or closes it once EC2 has had a whole window to show one. */
export function resolveClaim(scope: MachineScope): void {
  const { memory, observed, builder, item, readAt, now, timing } = scope;
  const { claim } = memory;
  if (!claim || !observed.instances) return;
  const launched = observed.instances.find(({ token }) => token === claim.token);
  if (launched) return trackLaunched(memory, launched.id, now);
  const overdue = readAt >= closesAt(claim, timing);
  if (!isDoubtful(claim)) {
    const isUnwanted = item.state === 'absent' || (item.state === 'valid' && hasExpired(scope, item.spec));
    if (overdue || isUnwanted) closeUnused(memory);
  } else if (noteMiss(scope, claim) && overdue) {
    giveUp(scope, claim.token);
    memory.claim = undefined;
  } else builder.waitUntil(now + timing.minute);
}

export interface LaunchRefusal {
  /** `mismatch`: EC2 knows the token from another request. `spent`: the token's instance has been terminated. */
  kind: 'throttled' | 'spent' | 'mismatch' | 'capacity' | 'profileLag' | 'denied' | 'refused';
  message: string;
}

/** For a launch that was refused for certain, by EC2 or before any claim. */
export function noteRefusal(
  memory: MachineMemory,
  { kind, message }: LaunchRefusal,
  choices: number,
  now: number,
  timing: Timing,
): void {
  if (kind === 'capacity') {
    const next = (memory.choice ?? 0) + 1;
    const rounds = memory.launchBackoff?.reason === 'NoCapacity' ? memory.launchBackoff.count : 0;
    const why = { phase: 'Pending', reason: 'NoCapacity', message } as const;
    memory.choice = next < choices ? next : undefined;
    if (next < choices) memory.launchBackoff = { ...why, count: rounds, until: now };
    else delayLaunch(memory, why, now, 30 * timing.second, 5 * timing.minute);
  } else if (kind === 'profileLag') {
    const why = `Waiting for EC2 to see the instance profile, which can take minutes after IAM does. ${message}`;
    const most = (memory.launchBackoff?.count ?? 0) < 15 ? timing.minute : 15 * timing.minute;
    delayLaunch(memory, { phase: 'Pending', reason: 'WaitingForProfile', message: why }, now, 5 * timing.second, most);
  } else {
    const reason = kind === 'denied' ? 'PermissionDenied' : 'LaunchRefused';
    delayLaunch(memory, { phase: 'Failed', reason, message }, now, timing.minute, 60 * timing.minute);
  }
}

/** EC2 answered the claim's latest send with an error that says that this send launched nothing. */
export function noteDeclined(
  memory: MachineMemory,
  refusal: LaunchRefusal,
  choices: number,
  now: number,
  timing: Timing,
): void {
  const { claim } = memory;
  if (!claim) return;
  if (refusal.kind === 'spent') {
    retire(memory, claim.token);
    memory.claim = undefined;
    return noteDeath(
      memory,
      `The instance was terminated before Muster saw it. ${refusal.message}`,
      false,
      now,
      timing,
    );
  }
  if (refusal.kind !== 'mismatch') claim.declined++;
  if (refusal.kind === 'throttled') return;
  if (isDoubtful(claim)) {
    claim.silencedBy = refusal.message;
    return;
  }
  closeUnused(memory);
  // Tagging is part of the launch, so the denial may be only that of tagging interfaces or volumes.
  if (refusal.kind === 'denied' && !claim.snapshot.bare) memory.bareNext = true;
  else noteRefusal(memory, refusal, choices, now, timing);
}
