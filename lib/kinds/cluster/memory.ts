/** What a Cluster's record remembers. This is a stored format: add optional fields, and rename none. */
import type { Finalization } from '../../model/record.js';
import type { Progress } from '../../teardown/progress.js';

/** A purge between its passes. */
export interface Purging {
  /** The teardown loop's own. */
  progress?: Progress;
  nextAt: number;
  /** How many tries in a row have ended blocked, and what blocked the last. */
  blocked?: { count: number; message: string };
}

export interface ClusterEnding extends Finalization {
  purging?: Purging;
  /** The purge, or the search for what is left, is over. `left` says what stays, if anything does. */
  outcome?: { left?: string };
}

/** The keys that a shared resource lacked at each look since then. */
export interface Absence {
  keys: string;
  since: number;
}

export interface ClusterMemory {
  /** Written ahead of its claim. */
  id?: string;
  /** The id is held, and fixed until the cluster is deleted. */
  claimed?: true;
  /** It is known whether the id was in use before. `spared` then says why it is never purged, if so. */
  vetted?: true;
  spared?: string;
  /** Searches of the account in a row that could not list everything. */
  failedSearches?: number;
  /** It has been Ready. */
  ready?: true;
  /** The last item was well formed, and was refused all the same. */
  refused?: true;
  /** Resources whose row of the ledger may name it. They are written ahead, and outlive its deletion. */
  borrowed: string[];
  /** By resource, where one read is not enough to act on. */
  absences?: Record<string, Absence>;
  ending?: ClusterEnding;
}
