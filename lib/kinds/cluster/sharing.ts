/** Adds and removes tags on shared resources. Each write is stored in the ledger before it is sent to EC2. */
import { singleAttempt } from '../../aws/connection.js';
import { addTagsOnce, removePairs } from '../../aws/ec2-shared.js';
import { classify } from '../../aws/errors.js';
import { confirm } from '../../engine/confirm.js';
import { wake } from '../../engine/wake.js';
import type { Tags } from '../../model/tags.js';
import type { Context } from '../../store/context.js';
import { beginSend, dueAt, endReturn, endSend, isOurs, join, keptBy, withdraw } from './ledger.js';
import type { ClusterContext } from './owned.js';
import { mayReturnTags } from './plan/gate.js';
import { changeLedger } from './rows.js';

export async function joinLedger(ctx: Context, cluster: string, resourceId: string, tags: Tags): Promise<void> {
  await changeLedger(ctx, resourceId, (before) => join(before, cluster, tags));
}

export async function addSharedTags(ctx: Context, cluster: string, resourceId: string, asked: Tags): Promise<void> {
  const send = { id: ctx.randomId(), at: ctx.now(), cluster, tags: asked };
  const entries = await changeLedger(ctx, resourceId, (before) => beginSend(before, send, ctx.timing));
  const allowed = entries.filter(({ sending }) => sending?.some(({ id }) => id === send.id));
  if (allowed.length === 0) return;
  const tags = Object.fromEntries(allowed.map(({ key, value }) => [key, value]));
  const record = (addedAt?: number): Promise<unknown> =>
    changeLedger(ctx, resourceId, (before) => endSend(before, { ...send, tags }, addedAt));
  try {
    await addTagsOnce(ctx.aws, resourceId, tags);
  } catch (error) {
    // A tag that EC2 refused is not Muster's, should the user now set it by hand.
    if (classify(error) !== 'unknown') await record();
    throw error;
  }
  await record(ctx.now());
}

/** Withdraws from all tags but `wanted`, takes off those that no cluster wants, and drops expired entries. */
export async function returnSharedTags(step: ClusterContext, resourceId: string, wanted: Tags): Promise<void> {
  const { ctx } = step;
  const cluster = step.input.record.name;
  const entries = await changeLedger(ctx, resourceId, (before) => withdraw(before, cluster, wanted));
  const due = keptBy(entries, cluster, wanted).filter((entry) => dueAt(entry, ctx.timing) <= ctx.now());
  if (due.length === 0) return;
  const ours = due.filter(isOurs);
  if (ours.length > 0) await confirm(step, mayReturnTags);
  const found = await removePairs(singleAttempt(ctx.aws), resourceId, ours);
  const now = ctx.now();
  const after = await changeLedger(ctx, resourceId, (before) => endReturn(before, due, found, now, ctx.timing));

  // No event tells of Muster's own writes, and a cluster may have joined meanwhile or be waiting for the key.
  const affected = after.filter(({ key }) => ours.some((entry) => entry.key === key));
  for (const name of new Set(affected.flatMap(({ clusters }) => clusters))) {
    if (name !== cluster) await wake(ctx, { kind: 'Cluster', name });
  }
}
