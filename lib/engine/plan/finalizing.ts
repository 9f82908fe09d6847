/** What a profile or a cluster that is to go shows until it can. */
import type { Spec } from '../../model/item.js';
import { someOf } from '../../model/phrases.js';
import type { PlanBuilder } from './builder.js';
import { heldStatus } from './gate/verdict.js';
import type { Action, Plan } from './types.js';

/** The plan while the gate holds its deletion. */
export function planHeld<S extends Spec, M, O, A extends Action>(builder: PlanBuilder<S, M, O, A>): Plan<M, A> {
  builder.carry();
  return builder.finish(heldStatus(builder), builder.input.record.memory);
}

export function awaitDependents<S extends Spec, M, O, A extends Action>(
  builder: PlanBuilder<S, M, O, A>,
  names: string[],
): void {
  const { now, timing } = builder.input;
  const message = `It is deleted once no machine names it or uses it. Still to go: ${someOf(names)}.`;
  builder.troubles.push({ reason: 'WaitingForMachines', message });
  // A dependent that never used this item wakes nobody when it goes. It is often deleted with this one, so poll.
  const since = (builder.checkState('machines', 'gone').unmetSince ??= now);
  if (now < since + timing.minute) builder.poll(since, 5 * timing.second);
}
