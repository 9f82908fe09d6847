/** Whose terms govern a deletion, and the policy that they come to. Nothing else works either out. */
import { same } from '../../../model/digest.js';
import type { Conditions, Policy } from '../../../model/gate.js';
import type { Terms } from '../../../model/item.js';
import type { ReconcileState, Removal, StateRecord } from '../../../model/record.js';
import { SECOND_MS } from '../../../model/timing.js';

/** @param adopter it has adopted an instance, whatever the item says by now. */
export const policyOf = (terms: Terms, adopter = false): Policy =>
  terms.deletionPolicy ?? (terms.adopts || adopter ? 'retain' : 'delete');

/**
 * The terms of the last valid item. The stream may tell of one that no workflow read, but its times are whole seconds
 * and its records can be lost, so its word is taken only where that destroys less.
 */
export function lastValidTerms({ spared }: StateRecord, reconcileState: ReconcileState, adopter?: boolean): Terms {
  const { terms = {}, termsSince = 0 } = reconcileState;
  if (!spared || spared.at + SECOND_MS <= termsSince) return terms;
  const isGentler = policyOf(spared.terms, adopter) === 'retain' || (terms.purge && !spared.terms.purge);
  return isGentler ? spared.terms : terms;
}

/** The removal on the record, if it can only be that of the last item seen, or of a later one. */
export function ownRemoval(
  { removal }: StateRecord,
  reconcileState: ReconcileState,
  { now, timing }: Omit<Conditions, 'settings'>,
): Removal | undefined {
  const { itemSince = 0, absentSince = now, terms } = reconcileState;
  if (!removal || removal.at + SECOND_MS <= itemSince) return undefined;
  // The stream's times are whole seconds. Within one, harsher terms may be an older item's: let the stream catch up.
  const doubtful =
    removal.at < itemSince &&
    removal.terms &&
    removal.terms.deletionPolicy !== 'retain' &&
    !same(removal.terms, terms ?? removal.terms);
  return doubtful && now < absentSince + timing.grace ? undefined : removal;
}
