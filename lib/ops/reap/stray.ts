/** Terminates an instance that no record accounts for. No workflow does that, so the command asks the gate itself. */
import { singleAttempt } from '../../aws/connection.js';
import { setTags, terminateInstance } from '../../aws/ec2-writes.js';
import { getInstances } from '../../aws/ec2.js';
import { classify, troubleOf } from '../../aws/errors.js';
import type { MachineMemory } from '../../model/machine-memory.js';
import type { Machine } from '../../model/machine.js';
import { TAG } from '../../model/tags.js';
import { SECOND_MS } from '../../model/timing.js';
import { granted } from '../../plan/gate/types.js';
import { mayEndInstance } from '../../plan/machine/gate.js';
import { showsTags } from '../../plan/machine/witness.js';
import type { Context } from '../../reconcile/context.js';
import { FRESH_MS } from '../../reconcile/gate.js';
import { confirmTags } from '../../reconcile/machine/sightings.js';
import { readSubject } from '../../reconcile/records.js';
import { situationOf } from '../../reconcile/workflow.js';
import { sleepFor } from '../../teardown/scope.js';
import type { Decision } from './decide.js';

type Order = Extract<Decision, { do: 'terminate' }>;

const TRIES = 3;

/** @returns whether the reads were quick and whole enough to act on. @throws if the gate says no. */
async function askGate(ctx: Context, { instanceId, machine }: Order): Promise<boolean> {
  // One that is no machine's is judged as that of a machine with neither item nor record.
  const key = machine ?? { kind: 'Machine', name: `:${instanceId}` };
  const held = (await readSubject<Machine, MachineMemory>(ctx, key)).record.memory?.instance;
  const began = ctx.now();
  const views = await getInstances(ctx.aws, [instanceId, held?.id ?? instanceId]);
  const instances = await Promise.all(views.map((view) => confirmTags(ctx, view, key.name)));
  const subject = await readSubject<Machine, MachineMemory>(ctx, key);
  const view = instances.find(({ id }) => id === instanceId);
  const verdict = view && mayEndInstance(situationOf(ctx, subject, { instances, clusters: new Map() }), view, true);
  if (verdict && granted(verdict)?.cause === 'stray') return showsTags(view) && ctx.now() - began <= FRESH_MS;
  const why = verdict?.holds[0]?.message ?? 'It has been released, taken by a machine or ended meanwhile.';
  throw new Error(`${instanceId} is left as it is. ${why}`);
}

export async function terminateStray(ctx: Context, order: Order): Promise<void> {
  const { aws, place } = ctx;
  if (order.restoreTag) {
    await askGate(ctx, order);
    // The user's own policy may, like Muster's, allow it only for what has the deployment's tag.
    await setTags(aws, order.instanceId, { [TAG.deployment]: place.deployment });
  }
  for (let tries = 1; tries <= TRIES; tries++) {
    if (tries > 1) await sleepFor(tries * SECOND_MS);
    if (!(await askGate(ctx, order))) continue;
    try {
      return await terminateInstance(singleAttempt(aws), order.instanceId);
    } catch (cause) {
      if (classify(cause) === 'protected') throw new Error(troubleOf(cause).message, { cause });
      if (classify(cause) !== 'throttled' || tries === TRIES) throw cause;
    }
  }
  throw new Error(`${order.instanceId} is left as it is: EC2 answered too slowly, or without its tags. Try again.`);
}
