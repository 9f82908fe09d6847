/** The named changes of a machine's memory. Each mutates the copy that it is given, or returns a new value. */
import { type Timing, backoff } from '../../../model/timing.js';
import { type InstanceRecord, type LaunchBackoff, type MachineMemory, mayHaveBeenSent } from '../memory.js';
import type { Machine } from '../spec.js';
import { newReplaceToken } from './desired.js';

export const RETIRED_TOKENS_KEPT = 32;
const DEPARTED_KEPT = 32;
export const REPLACE_TOKENS_KEPT = 4096;

const appended = (list: string[] | undefined, entry: string, most: number): string[] =>
  [...(list ?? []).filter((one) => one !== entry), entry].slice(-most);

/** Marks any live instance with this token as a duplicate. @param wanted the machine may still take it back. */
export function retire(memory: MachineMemory, token: string, wanted = false): void {
  memory.retiredTokens = appended(memory.retiredTokens, token, RETIRED_TOKENS_KEPT);
  if (wanted) memory.givenUp = appended(memory.givenUp, token, RETIRED_TOKENS_KEPT);
}

function without(list: string[] | undefined, ...entries: (string | undefined)[]): string[] | undefined {
  const rest = list?.filter((one) => !entries.includes(one));
  return rest?.length ? rest : undefined;
}

/** Without a retired token, the reaper has no proof that an instance is a duplicate, and never ends it. */
export function unretire(memory: MachineMemory, ...tokens: (string | undefined)[]): void {
  memory.retiredTokens = without(memory.retiredTokens, ...tokens);
  memory.givenUp = without(memory.givenUp, ...tokens);
}

export function callOff(memory: MachineMemory): void {
  const { ending, instance } = memory;
  if (!ending) return;
  // An ending that was stored without a count of sends used its token up as it began.
  memory.usedReplaceTokens = without(memory.usedReplaceTokens, ending.token);
  if (instance && ending.policy === 'retain' && mayHaveBeenSent(ending)) instance.staleMark = true;
  memory.ending = undefined;
}

/** For a claim that launched nothing for certain. Its token is listed only if that pushes out no other. */
export function closeUnused(memory: MachineMemory): void {
  const { claim, retiredTokens = [] } = memory;
  if (claim && retiredTokens.length < RETIRED_TOKENS_KEPT) memory.retiredTokens = [claim.token, ...retiredTokens];
  memory.claim = undefined;
}

export function noteDeparted(memory: MachineMemory, instanceId: string): void {
  memory.departed = appended(memory.departed, instanceId, DEPARTED_KEPT);
}

/** The user has asked for a new instance, so neither the old image nor an instance that was given up will do. */
export function markTokenUsed(memory: MachineMemory, replaceToken: string): void {
  memory.usedReplaceTokens = appended(memory.usedReplaceTokens, replaceToken, REPLACE_TOKENS_KEPT);
  Object.assign(memory, { image: undefined, givenUp: undefined });
}

/** A launch, adoption or take-back satisfies the item's `replaceToken`, so that it does not replace once more. */
export function useReplaceToken(memory: MachineMemory, spec: Machine): void {
  const token = newReplaceToken(spec, memory);
  if (!token) return;
  markTokenUsed(memory, token);
  if (memory.lost) memory.replacing = true;
}

/** The claim's instance is known, so its request, which holds the user data, is dropped. */
export function trackLaunched(memory: MachineMemory, id: string, now: number): void {
  const { claim } = memory;
  if (!claim) return;
  Object.assign(memory, {
    instance: { ...claim.snapshot, id, token: claim.token, since: now },
    image: claim.image,
    claim: undefined,
    choice: undefined,
  });
  if (memory.launchBackoff?.reason !== 'LaunchDied') memory.launchBackoff = undefined;
}

/** For an instance that it adopts or takes back. */
export function trackExisting(memory: MachineMemory, tracked: InstanceRecord, spec: Machine): void {
  useReplaceToken(memory, spec);
  unretire(memory, tracked.token);
  Object.assign(memory, {
    instance: tracked,
    hasQuota: true,
    overQuota: undefined,
    slotAt: undefined,
    launchBackoff: undefined,
  });
  if (tracked.adopted || spec.adopt) memory.adopter = true;
  for (const id of [tracked.adopted && tracked.id, spec.adopt])
    if (id) memory.usedAdopt = appended(memory.usedAdopt, id, DEPARTED_KEPT);
  memory.departed = memory.departed?.filter((id) => id !== tracked.id);
}

/** Puts off the next launch: by `first` at first, and up to `most`. */
export function delayLaunch(
  memory: MachineMemory,
  why: Omit<LaunchBackoff, 'count' | 'until'>,
  now: number,
  first: number,
  most: number,
): void {
  const count = memory.launchBackoff?.reason === why.reason ? memory.launchBackoff.count + 1 : 1;
  memory.launchBackoff = { ...why, count, until: now + backoff(count, first, 2, most) };
}

/** An instance died soon after launch. The first that had run is replaced at once; then the backoff grows steeply. */
export function noteDeath(memory: MachineMemory, message: string, ran: boolean, now: number, timing: Timing): void {
  const count = (memory.deaths = (memory.deaths ?? 0) + 1) - (ran ? 1 : 0);
  if (count === 0) return;
  memory.launchBackoff = {
    phase: 'Failed',
    reason: 'LaunchDied',
    message,
    count,
    until: now + backoff(count, timing.minute, 3, 60 * timing.minute),
  };
}

/** What outlives a deletion: the record of past instances, and the tokens that must not replace again. */
export const tombstoneMemory = ({ retiredTokens, departed, usedReplaceTokens }: MachineMemory): MachineMemory => ({
  retiredTokens,
  departed,
  usedReplaceTokens,
});
