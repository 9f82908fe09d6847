/** What a put, a delete or a replacement would write. Each reads the stored item and writes nothing. */
import { randomUUID } from 'node:crypto';
import type { Table } from '../aws/dynamodb.js';
import { type Attributes, type Plain, fromAttributes, toAttributes } from '../model/attributes.js';
import { type Item, problemsMessage, readItem, termsOf } from '../model/item.js';
import { batchesOf, groupBy } from '../model/lists.js';
import type { Machine } from '../model/machine.js';
import { KINDS, type Key } from '../model/names.js';
import type { Problem } from '../model/problems.js';
import { keyText } from '../model/record.js';
import type { Settings } from '../model/settings.js';
import { policyOf } from '../plan/gate/policy.js';
import { MusterError, notFound } from './errors.js';
import { limitProblems } from './limits.js';
import { type Write, readStored, sameItem, writeStored } from './stored.js';

export type Outcome = 'created' | 'updated' | 'unchanged' | 'deleted' | 'absent';

export interface Change extends Write {
  outcome: Outcome;
  /** Changes of different stages are never written at the same time. */
  stage?: number;
}

export const CALLS_AT_ONCE = 25;

/** Marks a `replaceToken` that `replace` wrote, and that no manifest has. */
export const OWN_TOKEN_PREFIX = 'muster-replace-';

const invalid = (key: Key, problems: Problem[]): MusterError =>
  new MusterError('Invalid', `${keyText(key)} is invalid: ${problemsMessage(problems)}`);

/** The item as it would be read back: no nulls, and dates as text. @throws MusterError `Invalid`. */
export function checkedItem(item: Item): Item {
  const key = { kind: String(item.kind), name: String(item.name).slice(0, 64) };
  const overLimit = limitProblems(item);
  if (overLimit.length > 0) throw invalid(key, overLimit);
  const plain = fromAttributes(toAttributes(item));
  const reading = readItem(plain);
  if (reading.state === 'invalid') throw invalid(key, reading.problems);
  return plain as Item;
}

/** No manifest has the token of a `replace`. Dropping it would count as a change, and call off a replacement that is due. */
function keepingOwnToken(item: Item, before: Attributes | undefined): Plain {
  const replaceToken = before?.replaceToken?.S;
  return item.kind === 'Machine' && replaceToken?.startsWith(OWN_TOKEN_PREFIX) ? { replaceToken, ...item } : item;
}

/** `item` must have been checked. */
export async function changeToPut(table: Table, item: Item): Promise<Change> {
  const key = { kind: item.kind, name: item.name };
  const before = await readStored(table, key);
  const after = toAttributes(keepingOwnToken(item, before));
  return { key, before, after, outcome: !before ? 'created' : sameItem(before, after) ? 'unchanged' : 'updated' };
}

export async function changeToDelete(table: Table, { kind, name }: Key): Promise<Change> {
  const before = await readStored(table, { kind, name });
  return { key: { kind, name }, before, outcome: before ? 'deleted' : 'absent' };
}

/** Refuses a replacement that would be held: it would go off later, when nobody expects it. */
export async function changeToReplace(table: Table, name: string, settings?: Settings): Promise<Change> {
  const key = { kind: 'Machine', name };
  const before = await readStored(table, key);
  const reading = readItem<Machine>(before && fromAttributes(before), settings);
  if (reading.state === 'absent') throw notFound(key);
  if (reading.state === 'invalid') throw invalid(key, reading.problems);
  const { paused, terminationProtection } = reading.spec;
  const terminates = policyOf(termsOf(reading.spec)) === 'delete';
  const obstacle = paused ? 'paused' : terminationProtection && terminates && 'terminationProtection';
  if (obstacle) throw new MusterError('Refused', `${keyText(key)} has ${obstacle}: true. Set it to false first.`);
  const after = { ...before, replaceToken: { S: `${OWN_TOKEN_PREFIX}${randomUUID()}` } };
  return { key, before, after, outcome: 'updated' };
}

/** What others depend on comes first: clusters, profiles, machines. */
export function inOrderOfNeed<K extends Key>(keys: K[]): K[] {
  const rank = ({ kind }: Key): number => (KINDS as readonly string[]).indexOf(kind);
  return keys.toSorted((a, b) => rank(b) - rank(a));
}

/** What may be written at the same time: one kind after another, so that no machine is written if its cluster could not be. */
export const writeBatches = (changes: Change[]): Change[][] =>
  groupBy(changes, ({ stage, key }) => [stage, key.kind]).flatMap((group) => batchesOf(group, CALLS_AT_ONCE));

export const writesAnything = ({ outcome }: Change): boolean => outcome !== 'unchanged' && outcome !== 'absent';

export async function commit(table: Table, change: Change): Promise<Outcome> {
  if (writesAnything(change)) await writeStored(table, change);
  return change.outcome;
}
