import { requireRows } from '../../client/entries.js';
import { wake } from '../../engine/wake.js';
import { keyText } from '../../model/record.js';
import { open, warnIfPaused } from '../deployment.js';
import { keyOf } from '../keys.js';
import type { Session } from '../session.js';

export async function run(args: string[], _: object, session: Session): Promise<number> {
  const key = keyOf(args);
  const deployment = await open(session);
  const { ctx, tables } = deployment;
  // A wake would make a record for a mistyped name.
  await requireRows(tables, key);
  await wake(ctx, key, { retryAt: ctx.now() });
  warnIfPaused(session, deployment);
  if (session.json) session.printJson({ ...key, outcome: 'retrying' });
  else session.print(`${keyText(key)} is being tried again`);
  return 0;
}
