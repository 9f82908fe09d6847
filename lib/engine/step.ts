/** Runs one state of any kind's workflow: read, plan, store, perform this step's actions, plan again, route. */
import { classify, errorText, troubleOf } from '../aws/errors.js';
import type { Spec } from '../model/item.js';
import { type Content, type ReconcileState, type Resource, type StateRecord, keyText } from '../model/record.js';
import { countTicket } from '../store/brake.js';
import type { Context, Handler } from '../store/context.js';
import { Outdated, abandon, contentOf, endLease, readResource, saveRecord, yieldLease } from '../store/records.js';
import { Withdrawn } from './confirm.js';
import { type ActionContext, type Workflow, planInputOf } from './controller.js';
import { type Cause, noteDone, noteFailed, noteGivenUp } from './plan/state.js';
import { OBSERVE } from './plan/types.js';
import {
  DONE,
  GIVE_UP,
  MAX_STEPS,
  type Route,
  type Run,
  SETTLE,
  type StepInput,
  type StepResult,
  isSpent,
  routeOf,
} from './route.js';
import { wake } from './wake.js';

/** Passes in one invocation: a step that is its own successor, or whose record changed, goes round again. */
const ROUNDS = 3;
/** A call with no answer may land for as long as its function can run. An answered one shows in reads sooner. */
const LANDS_WITHIN_MINUTES = 3;
const SHOWN_WITHIN_SECONDS = 30;

/** The state machines retry this name fewer times than others: AWS said no, and will most likely say so again. */
class Refused extends Error {
  override name = 'Refused';
}

const causeOf = (error: unknown): Cause => ({
  ...troubleOf(error),
  throttled: classify(error) === 'throttled' || undefined,
});

function forRetry(errors: unknown[]): unknown {
  const final = errors.every((error) => ['denied', 'refused', 'protected'].includes(classify(error)));
  return final ? new Refused(errorText(errors[0]), { cause: errors[0] }) : errors[0];
}

/** @returns where to go next, and the record as it was last stored. */
async function pass(ctx: Context, workflow: Workflow, step: string, resource: Resource): Promise<[Route, StateRecord]> {
  let stored = resource.record;
  let observed: unknown;
  try {
    observed = await workflow.observe(ctx, resource);
  } catch (error) {
    const reconcileState = noteFailed(stored.reconcileState, { step }, causeOf(error));
    const memory = stored.memory && (workflow.afterFailedRead?.(stored.memory) ?? stored.memory);
    await saveRecord(ctx, stored, { ...contentOf(stored), reconcileState, memory }, stored.revisitAt);
    throw forRetry([error]);
  }

  const input = planInputOf(ctx, resource, observed);
  const change = (part: Partial<Content>): void => void (input.record = { ...input.record, ...part });
  const store = async (part: Partial<Content>, revisitAt?: number): Promise<void> => {
    const before = stored.memory;
    input.record = stored = await saveRecord(ctx, stored, { ...contentOf(input.record), ...part }, revisitAt);
    await workflow.saved?.(ctx, before, stored.memory);
  };
  const context: ActionContext<Spec, unknown, unknown> = {
    ctx,
    input,
    save: (part) => store(part),
    remember: (memory) => change({ memory }),
  };

  let plan = workflow.plan(input);
  const mine = plan.actions.filter((action) => action.step === step);
  const errors: unknown[] = [];
  if (mine.length > 0) {
    const { reconcileState } = plan.content;
    const mayLandLate = mine.some((action) => workflow.mayLandLate?.(action));
    const { lateUntil } = reconcileState;
    const lateBy = (state: ReconcileState, ms: number): ReconcileState => ({
      ...state,
      lateUntil: mayLandLate ? Math.max(lateUntil ?? 0, ctx.now() + ms) : lateUntil,
    });
    // Written ahead, because a step that times out may run on, and can then record nothing.
    await store({ ...plan.content, reconcileState: lateBy(reconcileState, LANDS_WITHIN_MINUTES * ctx.timing.minute) });
    for (const action of mine) {
      try {
        await workflow.perform(action, context);
        change({ reconcileState: noteDone(input.record.reconcileState, action, ctx.now()) });
        ctx.log.info(action.summary, { key: keyText(stored), step });
      } catch (error) {
        if (error instanceof Withdrawn) await store({});
        if (error instanceof Outdated) throw error;
        errors.push(error);
        change({ reconcileState: noteFailed(input.record.reconcileState, action, causeOf(error)) });
        ctx.log.warn(`could not ${action.summary}`, { key: keyText(stored), step, error: errorText(error) });
      }
    }
    if (errors.every((error) => classify(error) !== 'unknown'))
      change({ reconcileState: lateBy(input.record.reconcileState, SHOWN_WITHIN_SECONDS * ctx.timing.second) });
    if (errors.length > 0) {
      await store({});
      throw forRetry(errors);
    }
    input.now = ctx.now();
    plan = workflow.plan(input);
  }
  const route = routeOf(plan, ctx.now(), ctx.timing);
  await store(plan.content, route.revisitAt);
  const isCounted = !resource.brake || (await countTicket(ctx, stored, resource.brake));
  return [isCounted ? route : { next: OBSERVE }, stored];
}

/** Reads nothing from EC2 or IAM, which may be what failed. */
async function giveUp(ctx: Context, record: StateRecord, failed: string): Promise<Route> {
  const reconcileState = noteGivenUp(record.reconcileState, failed, ctx.now(), ctx.timing);
  const { failure } = reconcileState;
  if (failed !== OBSERVE || !failure) {
    await saveRecord(ctx, record, { ...contentOf(record), reconcileState });
    return { next: OBSERVE };
  }
  // Observe itself fails, so no plan will store a status. Store the cause here; what cannot be read is not Ready.
  const phase = record.status.phase === 'Ready' ? 'Degraded' : record.status.phase;
  const status = failure.throttled
    ? record.status
    : { ...record.status, phase, reason: failure.reason, message: failure.message };
  await saveRecord(ctx, record, { ...contentOf(record), reconcileState, status }, failure.until);
  return { next: SETTLE };
}

async function settle(ctx: Context, run: Run): Promise<StepResult> {
  if (!run.unfinished && (await endLease(ctx, run, run.execution, run.wakes ?? 0))) return { run, next: DONE };
  if (!run.unfinished && !isSpent(run, ctx.now())) return { run, next: OBSERVE };
  // So many steps in so short a time is a loop, which a successor would only continue.
  if ((run.steps ?? 0) >= MAX_STEPS) await abandon(ctx, run, run.execution);
  else await wake(ctx, run, {}, run.execution);
  return { run, next: DONE };
}

async function runStep(ctx: Context, workflow: Workflow, input: StepInput): Promise<StepResult> {
  const { step } = input;
  const run = { ...input.run, startedAt: input.run.startedAt ?? ctx.now(), steps: (input.run.steps ?? 0) + 1 };
  if (step === SETTLE) return settle(ctx, run);
  const onward = (next: string, until?: number): StepResult => {
    if (next !== SETTLE && isSpent(run, until ?? ctx.now())) return { run: { ...run, unfinished: true }, next: SETTLE };
    return until === undefined ? { run, next } : { run, next, until: new Date(until).toISOString() };
  };
  const began = ctx.now();

  for (let round = 1; ; round++) {
    const resource = await readResource(ctx, run);
    if (resource.record.lease?.holder !== run.execution) return { run, next: DONE };
    run.wakes = resource.record.wakes;
    const mayRepeat = (): boolean => round < ROUNDS && ctx.now() - began < 10_000;
    try {
      if (step === GIVE_UP) return onward((await giveUp(ctx, resource.record, input.failed ?? OBSERVE)).next);
      const [route, stored] = await pass(ctx, workflow, step, resource);
      if (route.next === step && route.until === undefined && mayRepeat()) continue;
      const yielded = route.until !== undefined && route.revisitAt !== undefined && !isSpent(run, route.until);
      return yielded && !(await yieldLease(ctx, stored)) ? onward(OBSERVE) : onward(route.next, route.until);
    } catch (error) {
      if (!(error instanceof Outdated && mayRepeat())) throw error;
    }
  }
}

export function stepHandler(workflow: Workflow): Handler {
  return (ctx, event) => runStep(ctx, workflow, event as StepInput);
}
