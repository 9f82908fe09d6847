import { listPending } from '../../client/pending.js';
import { open, warnIfPaused } from '../deployment.js';
import { printEndings } from '../endings.js';
import type { Session } from '../session.js';

export async function run(_args: string[], _options: object, session: Session): Promise<number> {
  const deployment = await open(session);
  const endings = await listPending(deployment);
  warnIfPaused(session, deployment);
  if (session.json) session.printJson(endings);
  else if (endings.length > 0) printEndings(session, endings);
  else session.note('Nothing is about to end, and nothing is held.');
  return 0;
}
