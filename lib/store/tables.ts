/** A deployment's two tables. */
import { type Table, getRows } from '../aws/dynamodb.js';
import type { Plain } from '../model/attributes.js';
import { batchesOf } from '../model/lists.js';
import { type Key, desiredTableName, stateTableName } from '../model/names.js';
import type { Context } from './context.js';

export type Deployment = Pick<Context, 'aws' | 'place'>;

/** DynamoDB's limit for one BatchGetItem. */
const ROWS_PER_READ = 100;

export const desiredTable = ({ aws, place }: Deployment): Table => ({ aws, name: desiredTableName(place.deployment) });
export const stateTable = ({ aws, place }: Deployment): Table => ({ aws, name: stateTableName(place.deployment) });

/** Any number of the state table's rows, in the order asked. */
export async function getStateRows(ctx: Deployment, keys: Key[]): Promise<(Plain | undefined)[]> {
  const rows: (Plain | undefined)[] = [];
  for (const some of batchesOf(keys, ROWS_PER_READ))
    rows.push(...(await getRows(some.map((key) => [stateTable(ctx), key]))));
  return rows;
}
