/** What a profile or a cluster that is to go shows until it can. */
import type { Item } from '../model/item.js';
import { someOf } from '../model/phrases.js';
import type { Draft } from './draft.js';
import { heldStatus } from './gate/heed.js';
import type { Action, Plan } from './plan.js';

/** The plan while the gate holds its deletion. */
export function standBy<S extends Item, M, O, A extends Action>(draft: Draft<S, M, O, A>): Plan<M, A> {
  draft.carry();
  return draft.finish(heldStatus(draft), draft.situation.record.memory);
}

export function awaitMachines<S extends Item, M, O, A extends Action>(draft: Draft<S, M, O, A>, names: string[]): void {
  const { now, timing } = draft.situation;
  const message = `It is deleted once no machine names it or uses it. Still to go: ${someOf(names)}.`;
  draft.troubles.push({ reason: 'WaitingForMachines', message });
  // A machine that never launched wakes nobody when it goes, and is most often deleted along with this item.
  const since = (draft.track('machines', 'gone').unmetSince ??= now);
  if (now < since + timing.minute) draft.poll(since, 5 * timing.second);
}
