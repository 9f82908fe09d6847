import { CALLS_AT_ONCE, changeToPut } from '../../client/changes.js';
import { mapInBatches } from '../../model/lists.js';
import { openWithManifest, warn } from '../deployment.js';
import { keptReplacementWarning } from '../kept-replacement.js';
import type { Session } from '../session.js';
import type { WaitFlags } from '../waiting.js';
import { writeAndWait } from '../writing.js';

export async function run(_: string[], options: WaitFlags & { file: string[] }, session: Session): Promise<number> {
  const deployment = await openWithManifest(session, options.file);
  const { ctx, items, tables } = deployment;
  const changes = await mapInBatches(items, CALLS_AT_ONCE, async (item) => {
    const change = await changeToPut(tables.desired, item);
    const warning = await keptReplacementWarning(ctx, item, change);
    if (warning) warn(session, warning);
    return change;
  });
  return writeAndWait(session, deployment, changes, 'ready', options);
}
