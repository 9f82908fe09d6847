/** The last reads before a call that destroys something. */
import type { Item } from '../model/item.js';
import { SECOND_MS } from '../model/timing.js';
import type { Situation, Subject } from '../plan/plan.js';
import { Outdated, readSubject } from './records.js';
import { type Turn, situationOf } from './workflow.js';

/** Reads that took longer have waited or been retried, and what they show may be out of date. */
export const FRESH_MS = 5 * SECOND_MS;

/** The call was not sent, since the last reads did not bear out the plan. The step plans again. */
export class Withdrawn extends Outdated {
  override name = 'Withdrawn';
}

const hashOf = ({ item }: Subject<unknown, unknown>): string | undefined =>
  item.state === 'absent' ? undefined : item.hash;

/**
 * Reads the tables again, and asks `allows`. The caller then sends its call at once, and only once.
 * @param observe reads anything else that `allows` needs. It goes first, so that the user's word is the freshest.
 * @throws Withdrawn
 */
export async function confirm<S extends Item, M, O>(
  { ctx, situation }: Turn<S, M, O>,
  allows: (fresh: Situation<S, M, O>) => boolean,
  observe?: () => Promise<Partial<O>>,
): Promise<void> {
  const began = ctx.now();
  const observed = { ...situation.observed, ...(await observe?.()) };
  const subject = await readSubject<S, M>(ctx, situation.record);
  // Whatever was checked or prepared for the call was so for the item and the record that the plan was made from.
  const isSame = hashOf(subject) === hashOf(situation) && subject.record.rev === situation.record.rev;
  if (!isSame || !allows(situationOf(ctx, subject, observed))) throw new Withdrawn('The tables no longer ask for it.');
  if (ctx.now() - began > FRESH_MS) throw new Withdrawn('The last reads were too slow to act on.');
}
