/** Runs one state of any kind's workflow: read, plan, store, perform this step's actions, plan again, route. */
import { classify, errorText, troubleOf } from '../aws/errors.js';
import type { Item } from '../model/item.js';
import { type Content, type StateRecord, keyText } from '../model/record.js';
import { noteDone, noteFailed, noteGivenUp } from '../plan/books.js';
import { type Action, OBSERVE, type Subject } from '../plan/plan.js';
import { countTicket } from './brake.js';
import type { Context, Handler } from './context.js';
import { Withdrawn } from './gate.js';
import { Outdated, abandon, contentOf, nap, readSubject, release, saveRecord } from './records.js';
import {
  DONE,
  GIVE_UP,
  MAX_STEPS,
  type Outcome,
  type Route,
  type Run,
  SETTLE,
  type StepInput,
  isSpent,
  routeOf,
} from './route.js';
import { wake } from './wake.js';
import { type Turn, type Workflow, situationOf } from './workflow.js';

/** Passes in one invocation: a step that is its own successor, or whose record changed, goes round again. */
const ROUNDS = 3;
/** A call with no answer may land for as long as its function can run; one that was answered, reads show soon. */
const LANDS_WITHIN_MINUTES = 3;
const SHOWN_WITHIN_SECONDS = 30;

/** The state machines retry this name fewer times than others: AWS said no, and will most likely say so again. */
class Refused extends Error {
  override name = 'Refused';
}

function forRetry(errors: unknown[]): unknown {
  const final = errors.every((error) => ['denied', 'refused', 'protected'].includes(classify(error)));
  return final ? new Refused(errorText(errors[0]), { cause: errors[0] }) : errors[0];
}

async function pass<S extends Item, M, O, A extends Action>(
  ctx: Context,
  workflow: Workflow<S, M, O, A>,
  step: string,
  subject: Subject<S, M>,
): Promise<{ route: Route; stored: StateRecord<M> }> {
  let stored = subject.record;
  let observed: O;
  try {
    observed = await workflow.observe(ctx, subject);
  } catch (error) {
    const books = noteFailed(stored.books, { step }, troubleOf(error));
    const memory = stored.memory && (workflow.afterFailedRead?.(stored.memory) ?? stored.memory);
    await saveRecord(ctx, stored, { ...contentOf(stored), books, memory }, stored.revisitAt);
    throw forRetry([error]);
  }

  const situation = situationOf(ctx, subject, observed);
  const change = (part: Partial<Content<M>>): void => void (situation.record = { ...situation.record, ...part });
  const store = async (part: Partial<Content<M>>, revisitAt?: number): Promise<void> => {
    const before = stored.memory;
    situation.record = stored = await saveRecord(ctx, stored, { ...contentOf(situation.record), ...part }, revisitAt);
    await workflow.saved?.(ctx, before, stored.memory);
  };
  const turn: Turn<S, M, O> = { ctx, situation, save: (part) => store(part), remember: (memory) => change({ memory }) };

  let plan = workflow.plan(situation);
  const mine = plan.actions.filter((action) => action.step === step);
  const errors: unknown[] = [];
  if (mine.length > 0) {
    const { books } = plan.content;
    const lingers = mine.some((action) => workflow.lingers?.(action));
    const lateBy = (ms: number): number | undefined =>
      lingers ? Math.max(books.lateUntil ?? 0, ctx.now() + ms) : books.lateUntil;
    // Written ahead, because a step that times out may run on, and can then record nothing.
    await store({ ...plan.content, books: { ...books, lateUntil: lateBy(LANDS_WITHIN_MINUTES * ctx.timing.minute) } });
    for (const action of mine) {
      try {
        await workflow.perform(action, turn);
        change({ books: noteDone(situation.record.books, action, ctx.now()) });
        ctx.log.info(action.summary, { key: keyText(stored), step });
      } catch (error) {
        if (error instanceof Withdrawn) await store({});
        if (error instanceof Outdated) throw error;
        errors.push(error);
        change({ books: noteFailed(situation.record.books, action, troubleOf(error)) });
        ctx.log.warn(`could not ${action.summary}`, { key: keyText(stored), step, error: errorText(error) });
      }
    }
    if (errors.every((error) => classify(error) !== 'unknown'))
      change({ books: { ...situation.record.books, lateUntil: lateBy(SHOWN_WITHIN_SECONDS * ctx.timing.second) } });
    if (errors.length > 0) {
      await store({});
      throw forRetry(errors);
    }
    situation.now = ctx.now();
    plan = workflow.plan(situation);
  }
  const route = routeOf(plan, ctx.now(), ctx.timing);
  await store(plan.content, route.revisitAt);
  const isCounted = !subject.brake || (await countTicket(ctx, stored, subject.brake));
  return { route: isCounted ? route : { next: OBSERVE }, stored };
}

/** Reads nothing from EC2 or IAM, which may be what failed. */
async function giveUp(ctx: Context, record: StateRecord, failed: string): Promise<Route> {
  const books = noteGivenUp(record.books, failed, ctx.now(), ctx.timing);
  const { setback } = books;
  if (failed !== OBSERVE || !setback) {
    await saveRecord(ctx, record, { ...contentOf(record), books });
    return { next: OBSERVE };
  }
  // No plan can be made, so say why; and what cannot be seen is not Ready.
  const phase = record.status.phase === 'Ready' ? 'Degraded' : record.status.phase;
  const status = { ...record.status, phase, reason: setback.reason, message: setback.message };
  await saveRecord(ctx, record, { ...contentOf(record), books, status }, setback.until);
  return { next: SETTLE };
}

async function settle(ctx: Context, run: Run): Promise<Outcome> {
  if (!run.unfinished && (await release(ctx, run, run.execution, run.wakes ?? 0))) return { run, next: DONE };
  if (!run.unfinished && !isSpent(run, ctx.now())) return { run, next: OBSERVE };
  // So many steps in so short a time is a loop, which a successor would only continue.
  if ((run.steps ?? 0) >= MAX_STEPS) await abandon(ctx, run, run.execution);
  else await wake(ctx, run, {}, run.execution);
  return { run, next: DONE };
}

async function runStep<S extends Item, M, O, A extends Action>(
  ctx: Context,
  workflow: Workflow<S, M, O, A>,
  input: StepInput,
): Promise<Outcome> {
  const { step } = input;
  const run = { ...input.run, startedAt: input.run.startedAt ?? ctx.now(), steps: (input.run.steps ?? 0) + 1 };
  if (step === SETTLE) return settle(ctx, run);
  const onward = (next: string, until?: number): Outcome => {
    if (next !== SETTLE && isSpent(run, until ?? ctx.now())) return { run: { ...run, unfinished: true }, next: SETTLE };
    return until === undefined ? { run, next } : { run, next, until: new Date(until).toISOString() };
  };
  const began = ctx.now();

  for (let round = 1; ; round++) {
    const subject = await readSubject<S, M>(ctx, run);
    if (subject.record.lease?.holder !== run.execution) return { run, next: DONE };
    run.wakes = subject.record.wakes;
    const mayRepeat = (): boolean => round < ROUNDS && ctx.now() - began < 10_000;
    try {
      if (step === GIVE_UP) return onward((await giveUp(ctx, subject.record, input.failed ?? OBSERVE)).next);
      const { route, stored } = await pass(ctx, workflow, step, subject);
      if (route.next === step && route.until === undefined && mayRepeat()) continue;
      const napping = route.until !== undefined && route.revisitAt !== undefined && !isSpent(run, route.until);
      return napping && !(await nap(ctx, stored)) ? onward(OBSERVE) : onward(route.next, route.until);
    } catch (error) {
      if (!(error instanceof Outdated && mayRepeat())) throw error;
    }
  }
}

export function stepHandler<S extends Item, M, O, A extends Action>(workflow: Workflow<S, M, O, A>): Handler {
  return (ctx, event) => runStep(ctx, workflow, event as StepInput);
}
