import { CALLS_AT_ONCE, changeToDelete } from '../../client/changes.js';
import { dryRunDelete } from '../../client/dry-run.js';
import { findRows } from '../../client/entries.js';
import { MusterError } from '../../client/errors.js';
import { readPendingInput } from '../../client/pending.js';
import type { Tables } from '../../client/tables.js';
import { KINDS } from '../../kinds/index.js';
import { mapInBatches } from '../../model/lists.js';
import type { Key } from '../../model/names.js';
import { keyText } from '../../model/record.js';
import { open, warn } from '../deployment.js';
import { printDryRun } from '../endings.js';
import { keysOf, kindOf } from '../keys.js';
import { readManifest } from '../manifest/index.js';
import type { Session } from '../session.js';
import type { WaitFlags } from '../waiting.js';
import { writeAndWait } from '../writing.js';

interface Options extends WaitFlags {
  dryRun?: boolean;
  file?: string[];
  exactKind?: boolean;
  ignoreNotFound?: boolean;
}

async function keysToDelete(args: string[], { file, exactKind }: Options, session: Session): Promise<Key[]> {
  if (!file) return keysOf(args, exactKind ? (word) => word : kindOf);
  if (args.length > 0) throw new Error('Give either -f or a kind and names, not both.');
  return (await readManifest(file, session)).map(({ item }) => item);
}

/** A name that neither table knows is probably mistyped. One that was deleted lately is a repeat, and passes. */
async function refuseUnknown(tables: Tables, keys: Key[]): Promise<void> {
  const found = await mapInBatches(keys, CALLS_AT_ONCE, (key) => findRows(tables, key));
  const unknown = keys.filter((_, index) => !found[index]).map(keyText);
  if (unknown.length > 0) throw new MusterError('NotFound', `Not found: ${unknown.join(', ')}. Nothing was deleted.`);
}

export async function run(args: string[], options: Options, session: Session): Promise<number> {
  const keys = KINDS.inOrderOfNeed((await keysToDelete(args, options, session)).toReversed()).toReversed();
  const deployment = await open(session);
  const { tables } = deployment;
  if (!options.file && !options.ignoreNotFound) await refuseUnknown(tables, keys);
  if (options.dryRun) return printDryRun(session, dryRunDelete(await readPendingInput(deployment), keys));
  const changes = await mapInBatches(keys, CALLS_AT_ONCE, (key) => changeToDelete(tables.desired, key));
  for (const { key } of changes.filter(({ before }) => before?.paused?.BOOL)) {
    warn(session, `${keyText(key)} is paused, so what it made stays. Put it back without paused, then delete it.`);
  }
  return writeAndWait(session, deployment, changes, 'deleted', options);
}
