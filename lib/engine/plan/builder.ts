/** The sheet on which a planner writes its plan. It reads the situation and nothing else. */
import { digest } from '../../model/digest.js';
import { type Flag, findingOf } from '../../model/findings.js';
import { type Spec, problemsMessage } from '../../model/item.js';
import type { Problem } from '../../model/problems.js';
import type { CheckState, Failure, ReconcileState } from '../../model/record.js';
import type { Finding, Phase, Status, Trouble } from '../../model/status.js';
import { currentState } from './state.js';
import { type Action, OBSERVE, type Plan, type PlanInput, type Reapable, type Wait } from './types.js';

const MESSAGE_CHARACTERS = 1500;
/** Every plan judges these afresh. */
const NEVER_CARRIED = new Set(['OrphanInstance', 'OrphanRecord', 'DuplicateInstance']);

export class PlanBuilder<S extends Spec, M, O, A extends Action> {
  readonly reconcileState: ReconcileState;
  /** The item was just edited, or `muster retry` was run: whatever was put off is due now. */
  readonly fresh: boolean;
  /** The item or the deployment is paused. For a removed item, the gate decides. */
  paused: boolean;
  /** The first is the one that the status shows. */
  readonly troubles: Trouble[] = [];
  /** Wishes that are being carried out, with nothing wrong. */
  readonly underWay: string[] = [];
  readonly reapable: Reapable[] = [];
  private readonly actions: A[] = [];
  private readonly findings = new Map<string, Finding>();
  private readonly earlierChecks: ReconcileState['checks'];
  private wait?: Wait;
  private held = false;

  constructor(readonly input: PlanInput<S, M, O>) {
    const { reconcileState, fresh } = currentState(input, input.now);
    this.earlierChecks = reconcileState.checks;
    this.reconcileState = { ...reconcileState, checks: {}, ticket: undefined };
    this.fresh = fresh;
    this.paused = input.paused || (input.item.state !== 'absent' && input.item.paused);
  }

  /** The track for this wish, to be written on. One that no plan asks for is forgotten. */
  checkState(id: string, desired: unknown): CheckState {
    const desiredHash = digest(desired, 8);
    const earlier = this.earlierChecks[id];
    return (this.reconcileState.checks[id] = earlier?.desiredHash === desiredHash ? { ...earlier } : { desiredHash });
  }

  /** Keeps a track that this plan cannot judge. */
  carryCheck(id: string): void {
    const earlier = this.earlierChecks[id];
    if (earlier) this.reconcileState.checks[id] = earlier;
  }

  /** Plans an action, unless all is paused or its step is put off. Either shows as a trouble. */
  act(action: A): void {
    const { failure } = this.reconcileState;
    if (this.paused) {
      const how = this.input.paused ? 'The deployment is paused (muster resume)' : 'The item is paused';
      this.troubles.push({ reason: 'Paused', message: `${how}, so Muster does not ${action.summary}.` });
    } else if (failure?.step === action.step && this.isPutOff(failure)) this.held = true;
    else this.actions.push(action);
  }

  /** If `setback` still holds, shows it and waits for its end. */
  isPutOff(failure: Failure | undefined): boolean {
    if (failure?.until === undefined || failure.until <= this.input.now) return false;
    this.troubles.push({ reason: failure.reason, message: failure.message });
    this.waitUntil(failure.until);
    return true;
  }

  /** Whether what a read does not show will stay away, and so may be forgotten. If not, looks again when it will. */
  mayForget(): boolean {
    const { lateUntil = 0 } = this.reconcileState;
    if (this.input.readAt >= lateUntil) return true;
    this.waitUntil(lateUntil);
    return false;
  }

  /** The earliest wait wins. */
  waitUntil(until: number, step: string = OBSERVE): void {
    if (until < (this.wait?.until ?? Infinity)) this.wait = { until, step };
  }

  /** Looks again at something that AWS began at `since`: after `least`, and ever less often. */
  poll(since: number, least: number, step?: string): void {
    const { now, timing } = this.input;
    this.waitUntil(now + Math.min(Math.max(least, (now - since) / 2), 15 * timing.minute), step);
  }

  /** Opens a finding, or keeps it open. One that no plan flags is resolved. */
  flag(flag: Flag): Finding {
    const { record, now } = this.input;
    const owner = { kind: record.kind, name: record.name };
    const finding = findingOf({ ...flag, owner, action: this.paused ? 'none' : flag.action }, record, now);
    this.findings.set(finding.findingId, finding);
    return finding;
  }

  /** Keeps the tracks and findings that this plan has not looked at: for when it cannot see what they are about. */
  carry(): void {
    this.reconcileState.checks = { ...this.earlierChecks, ...this.reconcileState.checks };
    for (const finding of this.input.record.findings) {
      if (!NEVER_CARRIED.has(finding.type) && !this.findings.has(finding.findingId))
        this.findings.set(finding.findingId, finding);
    }
  }

  /** The plan, with this status for the item as it now is. The first trouble, if any, gives its reason and message. */
  finish(status: Status, memory: M | undefined): Plan<M, A> {
    const { item, record } = this.input;
    const described = item.state === 'absent' ? { revision: record.status.observedRevision, hash: undefined } : item;
    const { reason, message } = this.troubles[0] ?? status;
    const isHidden = this.input.paused && this.troubles.findIndex((one) => one.reason === 'Paused') > 0;
    this.reconcileState.heldByPause = isHidden || undefined;
    const idle = this.actions.length === 0 && !this.held;
    return {
      content: {
        status: {
          ...status,
          reason,
          message: message?.slice(0, MESSAGE_CHARACTERS),
          observedRevision: described.revision,
        },
        describes: described.hash,
        findings: [...this.findings.values()].sort((a, b) => (a.findingId < b.findingId ? -1 : 1)),
        reconcileState: idle ? { ...this.reconcileState, failure: undefined } : this.reconcileState,
        memory,
      },
      actions: this.actions,
      wait: this.wait,
      reapable: this.reapable,
    };
  }

  /** For something that exists: Ready, Degraded, or, until it has first been Ready, in the phase `first`. */
  conclude(facts: Omit<Status, 'phase'>, memory: M, first?: Phase): Plan<M, A> {
    if (this.troubles.length > 0) return this.finish({ ...facts, phase: 'Degraded' }, memory);
    if (this.underWay.length === 0) return this.finish({ ...facts, phase: 'Ready' }, memory);
    const { status, describes } = this.input.record;
    const updating = {
      ...facts,
      reason: 'Updating',
      message: `Muster is about to ${this.underWay.join(', and ')}.`,
    } as const;
    if (first || status.phase !== 'Ready') {
      return this.finish(
        { ...updating, phase: status.phase === 'Degraded' ? 'Degraded' : (first ?? 'Degraded') },
        memory,
      );
    }
    // An ordinary edit sounds no alarm: the status stays Ready, but only of the older item, until the change is seen.
    const plan = this.finish({ ...updating, phase: 'Ready' }, memory);
    plan.content.status.observedRevision = status.observedRevision;
    plan.content.describes = describes === plan.content.describes ? undefined : describes;
    return plan;
  }

  /** Nothing is done about an invalid item, and nothing known of it is forgotten. */
  invalid(problems: Problem[], facts: Omit<Status, 'phase'>, memory: M | undefined): Plan<M, A> {
    this.carry();
    this.actions.length = 0;
    this.reapable.length = 0;
    this.troubles.unshift({ reason: 'InvalidItem', message: problemsMessage(problems) });
    return this.finish({ ...facts, phase: 'Invalid' }, memory);
  }
}
