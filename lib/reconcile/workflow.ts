/** What a kind supplies to the step runner and to the sweep. */
import type { InstanceView, InterfaceView, ProfileView, VolumeView } from '../model/observed.js';
import type { Content } from '../model/record.js';
import type { Item } from '../model/item.js';
import type { Action, Planner, Situation, Subject } from '../plan/plan.js';
import type { Context } from './context.js';

/** What an action may use while it is performed. */
export interface Turn<S, M, O> {
  ctx: Context;
  /** Its record is as last stored or remembered. After the actions, the planner runs again on it and on `observed`. */
  situation: Situation<S, M, O>;
  /** Stores this now, ahead of a call that must not be forgotten. */
  save(change: Partial<Content<M>>): Promise<void>;
  /** Stores this with the step's result, also if the action then throws. */
  remember(memory: M): void;
}

export interface Workflow<S extends Item, M, O, A extends Action> {
  /** Reads, and never writes. It throws rather than give a partial answer. */
  observe(ctx: Context, subject: Subject<S, M>): Promise<O>;
  plan: Planner<S, M, O, A>;
  perform(action: A, turn: Turn<S, M, O>): Promise<void>;
  /** The action sets something that Muster must take off again once it is no longer wanted. */
  lingers?(action: A): boolean;
  /** What to remember when `observe` has failed. */
  afterFailedRead?(memory: M): M;
  /** Runs at most once after each change of the stored memory. */
  saved?(ctx: Context, before: M | undefined, after: M | undefined): Promise<void>;
}

/** All that one sweep has listed. */
export interface Listing {
  instances: Map<string, InstanceView>;
  interfaces: Map<string, InterfaceView>;
  volumes: Map<string, VolumeView>;
  /** By name in lower case, without tags. */
  profiles: Map<string, ProfileView>;
  /** Every item and record, by `keyText`. */
  subjects: Map<string, Subject<Item, unknown>>;
  /** The state table's rows that belong to no item. */
  privateRows: Record<string, unknown>[];
  /** This sweep's share of `all`: at most `most`, and others the next time. */
  rotate<T>(all: T[], most: number): T[];
}

/** A kind as the sweep sees it. Kept apart from its `Workflow`, so that the sweep's bundle holds no writes. */
export interface Surveyor<S extends Item, M, O> {
  plan: Planner<S, M, O>;
  /** Reads what the listing lacks, in a few calls however many the subjects, and gives each one's observation. */
  survey(
    ctx: Context,
    listing: Listing,
    subjects: Subject<S, M>[],
  ): Promise<(subject: Subject<S, M>) => O | Promise<O>>;
}

export function situationOf<S, M, O>(ctx: Context, subject: Subject<S, M>, observed: O): Situation<S, M, O> {
  return { ...subject, observed, now: ctx.now(), place: ctx.place, settings: ctx.settings, timing: ctx.timing };
}
