/** Carries out changes to the desired table, and says exactly which were made. */
import type { Table } from '../aws/dynamodb.js';
import { type ItemChange, type WriteOutcome, commit, writeBatches, writesAnything } from '../client/changes.js';
import type { OpenDeployment } from '../client/deployment.js';
import { MusterError } from '../client/errors.js';
import type { Goal } from '../client/wait.js';
import type { Key } from '../model/names.js';
import { keyText } from '../model/record.js';
import { warnIfPaused } from './deployment.js';
import { failureText } from './failure.js';
import type { Session } from './session.js';
import { type Style, count, styled } from './text.js';
import { withoutItem } from './views.js';
import { type WaitFlags, reportWaited, watch } from './waiting.js';

interface Written extends Key {
  outcome: WriteOutcome | 'failed' | 'unconfirmed' | 'skipped';
  error?: string;
}

const STYLES: Record<Written['outcome'], Style> = {
  created: 'green',
  updated: 'yellow',
  deleted: 'red',
  unchanged: 'dim',
  absent: 'dim',
  failed: 'red',
  unconfirmed: 'red',
  skipped: 'yellow',
};

async function attempt(table: Table, change: ItemChange): Promise<Written> {
  try {
    return { ...change.key, outcome: await commit(table, change) };
  } catch (error) {
    const unconfirmed = error instanceof MusterError && error.code === 'Unconfirmed';
    return { ...change.key, outcome: unconfirmed ? 'unconfirmed' : 'failed', error: failureText(error) };
  }
}

const skip = (change: ItemChange): Written => ({
  ...change.key,
  outcome: writesAnything(change) ? 'skipped' : change.outcome,
});

/** After a batch with a failure, the later batches are skipped. */
async function writeAll(session: Session, table: Table, changes: ItemChange[]): Promise<Written[]> {
  const results: Written[] = [];
  let stopped = false;
  for (const batch of writeBatches(changes)) {
    const written: Written[] = stopped ? batch.map(skip) : await Promise.all(batch.map((one) => attempt(table, one)));
    stopped ||= written.some(({ error }) => error !== undefined);
    results.push(...written);
    for (const one of session.json ? [] : written)
      session.print(`${keyText(one)} `, styled(STYLES[one.outcome], one.outcome));
  }
  return results;
}

function reportPartial(session: Session, results: Written[]): void {
  for (const cause of new Set(results.flatMap(({ error }) => error ?? [])))
    session.note(styled('red', 'error: '), cause);
  const having = (...outcomes: Written['outcome'][]): number =>
    results.filter((one) => outcomes.includes(one.outcome)).length;
  const unconfirmed = having('unconfirmed') > 0 ? `, ${having('unconfirmed')} unconfirmed` : '';
  const tally = `${count(having('created', 'updated', 'deleted'), 'change')} made, ${having('failed', 'skipped')} not made`;
  session.note(`${tally}${unconfirmed}.`);
}

/** @returns the exit code. */
export async function writeAndWait(
  session: Session,
  deployment: OpenDeployment,
  changes: ItemChange[],
  goal: Goal,
  flags: WaitFlags,
): Promise<number> {
  const { tables } = deployment;
  const results = await writeAll(session, tables.desired, changes);
  warnIfPaused(session, deployment);
  const failed = results.some(({ error }) => error !== undefined);
  if (failed) reportPartial(session, results);
  let printed: object[] = results;
  try {
    if (failed || !flags.wait) return failed ? 1 : 0;
    const waited = await watch(
      session,
      tables,
      changes.map(({ key }) => key),
      goal,
      flags.timeout,
    );
    const byKey = new Map(waited.map((one) => [keyText(one.entry), one]));
    printed = results.map((result) => {
      const { entry, error } = byKey.get(keyText(result))!;
      return { ...result, ...withoutItem(entry), error: error?.message };
    });
    return reportWaited(session, waited);
  } finally {
    // What was written is told even if the wait breaks off.
    if (session.json) session.printJson(printed);
  }
}
