import type { Ticket } from './brake.js';
import type { Spec, Terms } from './item.js';
import type { Resource } from './record.js';
import type { Settings } from './settings.js';
import type { Timing } from './timing.js';

export interface Conditions {
  now: number;
  settings: Settings;
  timing: Timing;
}

/** The item, the record, the pause and the brake, as just read. */
export type Question<S = Spec, M = unknown> = Resource<S, M> & Conditions;

export type Policy = 'delete' | 'retain';

/** `delete` is for what is neither an instance nor a purge, and so is of no concern to the brake. */
export type EndAction = 'terminate' | 'release' | 'delete' | 'purge';

/** What a record has to lose, in its kind's words. */
export interface Stake {
  resourceId: string;
  /** When it expires, by its own item or by another's. */
  expiresAt?: number;
  /** The digest of a `replaceToken` that has not done its work. */
  replaceToken?: string;
  /** It has adopted an instance, which makes `retain` its default. */
  adopter?: boolean;
  actionOf(policy: Policy, terms: Terms): EndAction;
}

/**
 * `orphaned`: the item is absent, and the stream has not reported its removal. `duplicate`: an instance from a launch
 * that was given up. `untracked`: an instance that no record accounts for, and that someone has named to `muster reap`.
 */
export type Cause = 'removed' | 'orphaned' | 'expired' | 'replaced' | 'duplicate' | 'untracked';

/** An end that the desired table asks for. */
export interface Request {
  /** Differs between one removal, expiry or token and the next. */
  id: string;
  cause: Cause;
  policy: Policy;
  terms: Terms;
  action: EndAction;
  resourceId: string;
  /** A mistaken script could have caused it, as it could not an expiry that came in its own time. */
  sudden: boolean;
}

export interface Hold {
  /**
   * `pause`: the deployment's. `stream`: its report of a removal may be on its way. `reaper`: it needs a permit.
   * `delay`, `approval`: the brake's. `instance`: the instance contradicts the record, or may yet be wanted.
   */
  by: 'pause' | 'itemPause' | 'stream' | 'reaper' | 'delay' | 'approval' | 'instance';
  message: string;
  /** When it may end by itself. */
  until?: number;
}

export interface Verdict {
  /** Absent if the table asks for no end. */
  request?: Request;
  /** All that holds the request, the weightiest first. */
  holds: Hold[];
  /** To be kept on the record. */
  ticket?: Ticket;
}

/** The request, if it may be carried out now. */
export const granted = ({ request, holds }: Verdict): Request | undefined => (holds.length === 0 ? request : undefined);
