/** Which items refer to what. The question is rare, so a scan answers it, with no index. */
import { allRows } from '../aws/dynamodb.js';
import type { Reference } from '../model/kind.js';
import { distinct } from '../model/lists.js';
import { type Key, keyOfRow } from '../model/names.js';
import type { Context } from './context.js';
import { desiredTable } from './tables.js';

export interface Referrer extends Key {
  references: Reference[];
  paused: boolean;
}

export async function scanReferrers(ctx: Context): Promise<Referrer[]> {
  const attributes = ctx.kinds.all.flatMap(({ references }) => references.map(({ attribute }) => attribute));
  const rows = await allRows(desiredTable(ctx), { only: distinct(['kind', 'name', 'paused', ...attributes]) });
  return rows
    .filter(({ kind }) => ctx.kinds.has(kind))
    .map((row) => ({
      ...keyOfRow(row),
      references: ctx.kinds.references(row, ctx.place),
      paused: row.paused === true,
    }));
}
