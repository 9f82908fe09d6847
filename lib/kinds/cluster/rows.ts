/** The state table's rows that clusters share: the ledger, a row for each resource, and who holds each cluster id. */
import { deleteRow, getRow, getRows, putRow } from '../../aws/dynamodb.js';
import type { Plain } from '../../model/attributes.js';
import { same } from '../../model/digest.js';
import { batchesOf } from '../../model/lists.js';
import type { Key } from '../../model/names.js';
import type { Context } from '../../store/context.js';
import { stateTable } from '../../store/tables.js';
import type { Entry } from './ledger.js';
import type { ClusterObserved } from './plan/types.js';

export const LEDGER_KIND = 'muster:ledger';
export const CLUSTER_ID_KIND = 'muster:cluster-id';

const ROWS_PER_CALL = 100;
const ROUNDS = 25;
const SHARED_ID = /^(subnet|sg|rtb|vpc)-[0-9a-f]{8,17}$/;

export type SharedRows = Pick<ClusterObserved, 'holders' | 'ledger'>;

const entriesOf = (row: Plain | undefined): Entry[] => (row?.entries ?? []) as Entry[];

/** Rows of other kinds are passed over. */
export function parseSharedRows(rows: (Plain | undefined)[]): SharedRows {
  const parsed: SharedRows = { holders: new Map(), ledger: new Map() };
  for (const row of rows) {
    if (row?.kind === LEDGER_KIND) parsed.ledger.set(row.name as string, entriesOf(row));
    if (row?.kind === CLUSTER_ID_KIND) parsed.holders.set(row.name as string, row.holder as string);
  }
  return parsed;
}

export async function readSharedRows(
  ctx: Context,
  resourceIds: string[],
  clusterIds: string[] = [],
): Promise<SharedRows> {
  const keys = [
    ...resourceIds.map((name) => ({ kind: LEDGER_KIND, name })),
    ...clusterIds.map((name) => ({ kind: CLUSTER_ID_KIND, name })),
  ];
  const rows: (Plain | undefined)[] = [];
  for (const batch of batchesOf(keys, ROWS_PER_CALL)) {
    rows.push(...(await getRows(batch.map((key) => [stateTable(ctx), key]))));
  }
  return parseSharedRows(rows);
}

/** The clusters that want a tag on any of these. An id of a type that cannot be shared costs no read. */
export async function clustersSharing(
  ctx: Context,
  resourceIds: Iterable<string>,
): Promise<{ resourceId: string; key: Key }[]> {
  const { ledger } = await readSharedRows(
    ctx,
    [...new Set(resourceIds)].filter((id) => SHARED_ID.test(id)),
  );
  return [...ledger].flatMap(([resourceId, entries]) =>
    [...new Set(entries.flatMap(({ clusters }) => clusters))].map((name) => ({
      resourceId,
      key: { kind: 'Cluster', name },
    })),
  );
}

/**
 * Applies `change` to a resource's entries as they are now. Other clusters' executions write the same row, and a
 * write's reply may be lost, so `change` may be run again, also on its own result.
 * @returns the entries afterwards.
 */
export async function changeLedger(
  ctx: Context,
  resourceId: string,
  change: (entries: Entry[]) => Entry[],
): Promise<Entry[]> {
  const table = stateTable(ctx);
  const key = { kind: LEDGER_KIND, name: resourceId };
  for (let round = 0; round < ROUNDS; round++) {
    const row = await getRow(table, key);
    const entries = change(entriesOf(row));
    if (same(entries, entriesOf(row))) return entries;
    const unchanged = row ? { when: '#rev = :rev', values: { rev: row.rev } } : { when: 'attribute_not_exists(#rev)' };
    const written =
      entries.length === 0
        ? await deleteRow(table, key, unchanged)
        : await putRow(table, { ...key, entries, rev: ctx.randomId() }, unchanged);
    if (written) return entries;
  }
  throw new Error(`The ledger of ${resourceId} was changed by others ${ROUNDS} times during one write.`);
}

/** Does nothing if another cluster holds it. */
export async function claimId(ctx: Context, clusterId: string, holder: string): Promise<void> {
  await putRow(
    stateTable(ctx),
    { kind: CLUSTER_ID_KIND, name: clusterId, holder },
    { when: 'attribute_not_exists(#holder)' },
  );
}

export async function freeId(ctx: Context, clusterId: string, holder: string): Promise<void> {
  await deleteRow(
    stateTable(ctx),
    { kind: CLUSTER_ID_KIND, name: clusterId },
    { when: '#holder = :holder', values: { holder } },
  );
}
