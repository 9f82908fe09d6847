/** Turns a batch of EventBridge events into wakes, and into findings about orphans. */
import type { SQSEvent } from 'aws-lambda';
import { getRow } from '../../aws/dynamodb.js';
import { stateMachineArn } from '../../model/names.js';
import type { Context } from '../../store/context.js';
import { abandon } from '../../store/records.js';
import { type BatchResult, failedAt } from '../../store/stream.js';
import { stateTable } from '../../store/tables.js';
import { wake } from '../wake.js';
import { Batch, type Listener } from './batch.js';
import { type Signal, isFrom, parseJson, signalOf } from './signals.js';

/** Each id costs a read. Events that would take a batch past this are left to the sweep, the largest first. */
export const IDS_PER_BATCH = 1000;

/** A failed execution still holds its lease, so start another. After a second failure, wait for the sweep. */
async function replaceExecution(
  ctx: Context,
  { execution, stateMachineArn: arn, ...key }: NonNullable<Signal['ended']>,
): Promise<void> {
  const workflow = ctx.kinds.get(key.kind)?.workflow;
  if (!workflow || arn !== stateMachineArn(ctx.place, workflow)) return;
  const row = await getRow(stateTable(ctx), key);
  if ((row?.lease as { holder?: string } | undefined)?.holder !== execution) return;
  const now = ctx.now();
  if (now - Number(row?.failedAt ?? 0) < ctx.timing.sweep) await abandon(ctx, key, execution);
  else await wake(ctx, key, { failedAt: now }, execution);
}

function affordable(ctx: Context, signals: Signal[]): Signal[] {
  let ids = 0;
  const bySize = signals.toSorted((a, b) => a.ids.length - b.ids.length);
  const dropped = new Set(bySize.filter((signal) => (ids += signal.ids.length) > IDS_PER_BATCH));
  if (dropped.size > 0) ctx.log.info('left some large events to the sweep', { events: dropped.size });
  return signals.filter((signal) => !dropped.has(signal));
}

export async function drift(listeners: Listener[], ctx: Context, event: unknown): Promise<BatchResult> {
  const messages = (event as SQSEvent).Records.flatMap(({ messageId, body }) => {
    const envelope = parseJson(body);
    const signal = isFrom(envelope, ctx.place) ? signalOf(envelope) : undefined;
    return signal ? [{ messageId, signal }] : [];
  });
  const all = messages.map(({ signal }) => signal);
  const signals = affordable(ctx, all);
  const batch = new Batch(ctx);
  await Promise.all(listeners.map((listen) => listen(ctx, signals, batch)));
  await batch.wakeAll();
  const executions = signals.flatMap((signal) => (signal.ended ? [{ ended: signal.ended, signals: [signal] }] : []));
  await batch.attemptEach(executions, ({ ended }) => replaceExecution(ctx, ended));
  return failedAt(messages.filter(({ signal }) => batch.failed.has(signal)).map(({ messageId }) => messageId));
}
