/** The last reads before a call that destroys something. */
import type { Spec } from '../model/item.js';
import type { Resource } from '../model/record.js';
import { SECOND_MS } from '../model/timing.js';
import { Outdated, readResource } from '../store/records.js';
import { type ActionContext, planInputOf } from './controller.js';
import type { PlanInput } from './plan/types.js';

/** Reads that took longer have waited or been retried, and what they show may be out of date. */
export const FRESH_MS = 5 * SECOND_MS;

/** The call was not sent, since the last reads did not bear out the plan. The step plans again. */
export class Withdrawn extends Outdated {
  override name = 'Withdrawn';
}

const hashOf = ({ item }: Resource<unknown, unknown>): string | undefined =>
  item.state === 'absent' ? undefined : item.hash;

/**
 * Reads the tables again, and asks `allows`. The caller then sends its call at once, and only once.
 * @param observe reads anything else that `allows` needs. It goes first, so that the item is the freshest read.
 * @throws Withdrawn
 */
export async function confirm<S extends Spec, M, O>(
  { ctx, input }: ActionContext<S, M, O>,
  allows: (fresh: PlanInput<S, M, O>) => boolean,
  observe?: () => Promise<Partial<O>>,
): Promise<void> {
  const began = ctx.now();
  const observed = { ...input.observed, ...(await observe?.()) };
  const resource = await readResource<S, M>(ctx, input.record);
  // The call was prepared for the item and the record that the plan saw, so any change to either withdraws it.
  const isSame = hashOf(resource) === hashOf(input) && resource.record.rev === input.record.rev;
  if (!isSame || !allows(planInputOf(ctx, resource, observed))) throw new Withdrawn('The tables no longer ask for it.');
  if (ctx.now() - began > FRESH_MS) throw new Withdrawn('The last reads were too slow to act on.');
}
