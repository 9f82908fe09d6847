import { cancelReplace } from '../../client/cancel-replace.js';
import { changeToReplace } from '../../client/changes.js';
import { dryRunPut } from '../../client/dry-run.js';
import { MusterError } from '../../client/errors.js';
import { readPendingInput } from '../../client/pending.js';
import type { Tables } from '../../client/tables.js';
import type { Key } from '../../model/names.js';
import { keyText } from '../../model/record.js';
import { open, warn } from '../deployment.js';
import { printDryRun } from '../endings.js';
import { keyOf } from '../keys.js';
import type { Session } from '../session.js';
import type { WaitFlags } from '../waiting.js';
import { writeAndWait } from '../writing.js';

interface Options extends WaitFlags {
  cancel?: boolean;
  dryRun?: boolean;
}

async function cancel(session: Session, tables: Tables, key: Key): Promise<number> {
  const cancelled = await cancelReplace(tables, key.name);
  if (session.json) session.printJson({ ...key, outcome: 'cancelled', ...cancelled });
  else session.print(`The replacement of ${keyText(key)} is called off.`);
  if (cancelled.mayReturn) {
    const cure = 'Take it out there too: the next apply would bring it back, and the replacement with it.';
    warn(session, `That replaceToken came from a manifest or a program. ${cure}`);
  }
  return 0;
}

export async function run([word = '']: string[], options: Options, session: Session): Promise<number> {
  const { kind, name } = keyOf(word.includes('/') ? [word] : ['machine', word]);
  if (kind !== 'Machine') throw new Error('Only a machine can be replaced.');
  const deployment = await open(session);
  const { tables, control } = deployment;
  if (options.cancel) return cancel(session, tables, { kind, name });
  if (control.paused) throw new MusterError('Refused', 'The deployment is paused. Run `muster resume` first.');
  const change = await changeToReplace(tables.desired, name, control.settings);
  if (options.dryRun) return printDryRun(session, dryRunPut(await readPendingInput(deployment), change));
  return writeAndWait(session, deployment, [change], 'ready', options);
}
