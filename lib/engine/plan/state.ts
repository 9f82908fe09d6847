/** How the `ReconcileState`, which every kind's record has, follows edits, attempts and failures. */
import type { CheckState, Failure, ReconcileState, Resource } from '../../model/record.js';
import type { Trouble } from '../../model/status.js';
import { SECOND_MS, type Timing, backoff } from '../../model/timing.js';
import type { Action } from './types.js';

const mapChecks = (
  reconcileState: ReconcileState,
  change: (checkState: CheckState) => CheckState,
): ReconcileState['checks'] =>
  Object.fromEntries(Object.entries(reconcileState.checks).map(([id, checkState]) => [id, change(checkState)]));

/** The state, brought up to date with the item. `fresh`: an edit or `muster retry` has ended every backoff. */
export function currentState(
  { item, record, readAt }: Resource,
  now: number,
): { reconcileState: ReconcileState; fresh: boolean } {
  const reconcileState = { ...record.reconcileState };
  let fresh = (record.retryAt ?? 0) > (reconcileState.retriedAt ?? 0);
  reconcileState.retriedAt = record.retryAt;
  if (record.restoredAt !== reconcileState.restoredAt) {
    Object.assign(reconcileState, { restoredAt: record.restoredAt, unconfirmed: true, permitted: undefined });
  }
  if (item.state === 'absent') {
    fresh ||= reconcileState.absentSince === undefined;
    reconcileState.absentSince ??= now;
  } else {
    const edited = item.hash !== reconcileState.itemHash || reconcileState.absentSince !== undefined;
    const removedBy = record.removal ? record.removal.at + SECOND_MS : 0;
    const putBack = removedBy <= readAt && removedBy > (reconcileState.itemSince ?? 0);
    if (edited || putBack) reconcileState.itemSince = readAt;
    if (item.state === 'valid' && (edited || reconcileState.unconfirmed)) reconcileState.termsSince = readAt;
    if (item.state === 'valid') Object.assign(reconcileState, { terms: item.terms, unconfirmed: undefined });
    Object.assign(reconcileState, { itemHash: item.hash, itemPaused: item.paused || undefined });
    Object.assign(reconcileState, { absentSince: undefined, permitted: undefined });
    fresh ||= edited;
  }
  if (!fresh) return { reconcileState, fresh };
  const checks = mapChecks(reconcileState, ({ desiredHash, seen }) => ({ desiredHash, seen }));
  return { reconcileState: { ...reconcileState, checks, failure: undefined }, fresh };
}

export function noteDone(reconcileState: ReconcileState, { check }: Action, now: number): ReconcileState {
  const checkState = check === undefined ? undefined : reconcileState.checks[check];
  if (check === undefined || !checkState) return reconcileState;
  const tried = { ...checkState, tries: (checkState.tries ?? 0) + 1, triedAt: now, failure: undefined };
  return { ...reconcileState, checks: { ...reconcileState.checks, [check]: tried } };
}

export function noteFailed(
  reconcileState: ReconcileState,
  { step, check }: Omit<Action, 'summary'>,
  trouble: Trouble,
): ReconcileState {
  const after = (before?: Failure): Failure => ({
    ...trouble,
    step,
    failures: before?.step === step ? before.failures : 0,
  });
  const checkState = check === undefined ? undefined : reconcileState.checks[check];
  if (check === undefined || !checkState) return { ...reconcileState, failure: after(reconcileState.failure) };
  return {
    ...reconcileState,
    checks: { ...reconcileState.checks, [check]: { ...checkState, failure: after(checkState.failure) } },
  };
}

/** A step's retries are spent. What it failed at backs off, for longer each time, so that other steps can run. */
export function noteGivenUp(reconcileState: ReconcileState, step: string, now: number, timing: Timing): ReconcileState {
  const isOpen = (failure?: Failure): failure is Failure => failure?.step === step && failure.until === undefined;
  const putOff = (failure: Failure): Failure => {
    const failures = failure.failures + 1;
    return { ...failure, failures, until: now + backoff(failures, timing.minute, 2, 15 * timing.minute) };
  };
  const checks = mapChecks(reconcileState, (checkState) =>
    isOpen(checkState.failure) ? { ...checkState, failure: putOff(checkState.failure) } : checkState,
  );
  if (isOpen(reconcileState.failure)) return { ...reconcileState, checks, failure: putOff(reconcileState.failure) };
  if (Object.values(reconcileState.checks).some((checkState) => isOpen(checkState.failure)))
    return { ...reconcileState, checks };
  const message = `The step ${step} timed out or crashed each time; its function's log has the cause.`;
  const { failure } = noteFailed(reconcileState, { step }, { reason: 'AwsError', message });
  return { ...reconcileState, failure: putOff(failure!) };
}
