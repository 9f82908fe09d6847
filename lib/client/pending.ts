/** What Muster is about to end or is holding, and approving it. The two tables are all that is read. */
import { mapInBatches } from '../model/lists.js';
import type { Item } from '../model/item.js';
import type { Key, Place } from '../model/names.js';
import { someOf } from '../model/phrases.js';
import { keyText } from '../model/record.js';
import { LENIENT, type Settings } from '../model/settings.js';
import type { OpenDeployment } from '../ops/context.js';
import type { Conditions } from '../plan/gate/types.js';
import { type PendingEnding, pendingEndings } from '../plan/pending.js';
import type { Subject } from '../plan/plan.js';
import { approveTicket } from '../reconcile/brake.js';
import { takeCensus } from '../reconcile/census.js';
import { CALLS_AT_ONCE } from './changes.js';
import { readRows } from './entries.js';
import { MusterError } from './errors.js';

/** Every item and record, with what the gate needs to judge them. */
export interface Snapshot extends Conditions {
  place: Place;
  subjects: Subject<Item, unknown>[];
}

/** For a brake whose numbers are not known. With this limit, only the brake's own row can say that it is engaged. */
const UNKNOWN_BRAKE = { maxPerHour: Infinity, delaySeconds: 60 };

export async function readSnapshot({ ctx, control }: OpenDeployment): Promise<Snapshot> {
  const stored: Settings = control.settings ?? { ...ctx.settings, ...LENIENT };
  const { subjects } = await takeCensus({ ...ctx, settings: stored });
  // The stored settings lag a deploy by up to one sweep. A ticket shows that there is a brake all the same.
  const brake = stored.brake ?? (subjects.some(({ record }) => record.books.ticket) ? UNKNOWN_BRAKE : undefined);
  return { subjects, settings: { ...stored, brake }, place: ctx.place, timing: ctx.timing, now: ctx.now() };
}

export async function listPending(deployment: OpenDeployment): Promise<PendingEnding[]> {
  const snapshot = await readSnapshot(deployment);
  return pendingEndings(snapshot.subjects, snapshot);
}

export const notHeld = (names: string[]): MusterError =>
  new MusterError('Refused', `Not awaiting approval: ${someOf(names, 20)}. Nothing was changed.`);

/**
 * Lets go exactly these endings: a ticket names one, so a later ending of the same item stays held.
 * @returns those that were approved. The others were called off, or gave way to another, since they were listed.
 * @throws MusterError `Refused`, before any write, if one did not await approval when it was listed.
 */
export async function approveEndings(
  { ctx, tables }: OpenDeployment,
  endings: PendingEnding[],
): Promise<PendingEnding[]> {
  const unheld = endings.filter(({ ticket }) => ticket === undefined);
  if (unheld.length > 0) throw notHeld(unheld.map(keyText));
  const approved = await mapInBatches(endings, CALLS_AT_ONCE, async (ending) => {
    const key: Key = { kind: ending.kind, name: ending.name };
    const [rows] = await readRows(tables, [key]);
    const ticket = rows?.record?.books.ticket?.id;
    return ticket !== undefined && ticket === ending.ticket && approveTicket(ctx, key, ticket);
  });
  return endings.filter((_, index) => approved[index]);
}
