/** Both tables whole, read consistently: for a deletion that must know who still depends on what. */
import { scanRows } from '../aws/dynamodb.js';
import type { Plain } from '../model/attributes.js';
import { type Item, readItem } from '../model/item.js';
import { isKind, keyOfRow } from '../model/names.js';
import { KEPT_KIND, emptyRecord, isPrivateKind, keyText, parseRecord } from '../model/record.js';
import type { Entrant } from '../plan/dependants.js';
import type { Subject } from '../plan/plan.js';
import { BRAKE_KEY, parseBrake } from './brake.js';
import type { Context } from './context.js';
import { controlIn, findRow } from './control.js';
import { desiredTable, stateTable } from './tables.js';

export interface Census {
  subjects: Subject<Item, unknown>[];
  privateRows: Plain[];
}

export async function takeCensus(ctx: Pick<Context, 'aws' | 'place' | 'settings' | 'now'>): Promise<Census> {
  const readAt = ctx.now();
  const entrants = new Map<string, Entrant>();
  const privateRows: Plain[] = [];
  // Items first: a machine is an item before it is a claim, so one that is launching is in one scan or the other.
  for await (const row of scanRows(desiredTable(ctx))) {
    const key = keyOfRow(row);
    if (isKind(key.kind)) entrants.set(keyText(key), { item: readItem(row, ctx.settings), record: emptyRecord(key) });
  }
  for await (const row of scanRows(stateTable(ctx))) {
    const key = keyOfRow(row);
    if (isPrivateKind(key.kind) && key.kind !== KEPT_KIND) privateRows.push(row);
    if (!isKind(key.kind)) continue;
    const item = entrants.get(keyText(key))?.item ?? { state: 'absent' };
    entrants.set(keyText(key), { item, record: parseRecord(row) });
  }
  const common = { readAt, paused: controlIn(privateRows).paused, brake: parseBrake(findRow(privateRows, BRAKE_KEY)) };
  return { subjects: [...entrants.values()].map((entrant) => ({ ...entrant, ...common })), privateRows };
}
