/** One row paces all launches, and counts machines against `maxMachines`. */
import { getRow, updateRow } from '../../aws/dynamodb.js';
import type { Context } from '../../store/context.js';
import { CONTROL_KEY } from '../../store/control.js';
import { stateTable } from '../../store/tables.js';

export const QUOTA_KEY = { kind: CONTROL_KEY.kind, name: 'muster:launches' };

/** RunInstances' bucket holds 5, and refills at 2 a second. */
export const LAUNCHES_PER_SECOND = 1.95;
const BURST = 3;
const ROUNDS = 5;

export interface Quota {
  nextSlot?: number;
  /** A crash can leave this too high, never too low; the sweep corrects it. */
  machines?: number;
  /** When a step last changed `machines`. Part of format 1, for any release that reads it. */
  countedAt?: number;
  /** How many times quota was ever taken. The difference between two reads is what was taken between them. */
  taken?: number;
  /** By how much the sweep found `machines` too high at `recountedAt`. A later sweep must confirm it. */
  excess?: number;
  recountedAt?: number;
}

export const readQuota = async (ctx: Context): Promise<Quota> => (await getRow(stateTable(ctx), QUOTA_KEY)) ?? {};

export const hasRoom = ({ settings }: Context, { machines = 0 }: Quota): boolean => machines < settings.maxMachines;

/** @returns when the machine may launch, or undefined if it needs quota and `maxMachines` is reached. */
export async function takeSlot(ctx: Context, needsQuota: boolean): Promise<number | undefined> {
  const interval = Math.max(1, Math.round(ctx.timing.second / LAUNCHES_PER_SECOND));
  for (let round = 0; round < ROUNDS; round++) {
    const now = ctx.now();
    const floor = now - (BURST - 1) * interval;
    const room = needsQuota ? ' AND (attribute_not_exists(#machines) OR #machines < :most)' : '';
    const oneMore: Record<string, number> = needsQuota ? { machines: 1, taken: 1 } : {};
    const counted = needsQuota ? { countedAt: now } : {};
    const values = { floor, most: ctx.settings.maxMachines };
    const queue = {
      add: { ...oneMore, nextSlot: interval },
      set: counted,
      when: `#nextSlot >= :floor${room}`,
      values,
    };
    const restart = {
      add: oneMore,
      set: { ...counted, nextSlot: floor + interval },
      when: `(attribute_not_exists(#nextSlot) OR #nextSlot < :floor)${room}`,
      values,
    };
    const row: Quota | undefined =
      (await updateRow(stateTable(ctx), QUOTA_KEY, queue)) ?? (await updateRow(stateTable(ctx), QUOTA_KEY, restart));
    if (row?.nextSlot !== undefined) return Math.max(now, row.nextSlot - interval);
    if (needsQuota && !hasRoom(ctx, await readQuota(ctx))) return undefined;
  }
  throw new Error(`No launch slot could be taken in ${ROUNDS} tries.`);
}

export async function returnQuota(ctx: Context): Promise<void> {
  // The id keeps the SDK's retry from counting twice.
  const id = ctx.randomId();
  const when = '#machines > :none AND (attribute_not_exists(#lastFreed) OR #lastFreed <> :id)';
  await updateRow(stateTable(ctx), QUOTA_KEY, {
    add: { machines: -1 },
    set: { lastFreed: id, countedAt: ctx.now() },
    when,
    values: { none: 0, id },
  });
}
