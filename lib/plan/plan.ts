/** What every kind's planner is given, and gives back. */
import type { BrakeState } from '../model/brake.js';
import type { Reading } from '../model/item.js';
import type { Place } from '../model/names.js';
import type { Content, StateRecord } from '../model/record.js';
import type { Settings } from '../model/settings.js';
import type { Timing } from '../model/timing.js';

/** One key, as the tables have it. */
export interface Subject<S, M> {
  item: Reading<S>;
  record: StateRecord<M>;
  /** The time just before the item was read. */
  readAt: number;
  /** The whole deployment is paused. */
  paused: boolean;
  /** The brake's row. It is not read in a deployment without a brake. */
  brake?: BrakeState;
}

export interface Situation<S, M, O> extends Subject<S, M> {
  observed: O;
  now: number;
  place: Place;
  settings: Settings;
  timing: Timing;
}

export interface Action {
  /** The workflow's state that performs it. */
  step: string;
  /** For people: `tag eni-1 with Name`. */
  summary: string;
  /** The track that is told how it went. */
  concern?: string;
}

export interface Wait {
  step: string;
  until: number;
}

/** Something that the reaper may end, if the sweep finds few enough of them. */
export interface Reapable {
  /** An instance's id, or `ITEM`. */
  id: string;
  /** Its grace period is over. */
  due: boolean;
}

export interface Plan<M, A extends Action = Action> {
  /** Stored before any action is performed. */
  content: Content<M>;
  actions: A[];
  wait?: Wait;
  reapable: Reapable[];
}

export type Planner<S, M, O, A extends Action = Action> = (situation: Situation<S, M, O>) => Plan<M, A>;

/** The first step of every workflow. It performs nothing. */
export const OBSERVE = 'Observe';
