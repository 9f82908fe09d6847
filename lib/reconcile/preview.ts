/** What the workflow would do about an item, were it applied: the same reads and the same planner, and no write. */
import type { Plain } from '../model/attributes.js';
import { type Item, readItem } from '../model/item.js';
import type { MachineMemory } from '../model/machine-memory.js';
import type { Machine } from '../model/machine.js';
import { keyOfRow } from '../model/names.js';
import type { Finding, Status } from '../model/status.js';
import { isLive } from '../model/observed.js';
import { planMachine } from '../plan/machine/index.js';
import { holdExisting } from '../plan/machine/memory.js';
import type { MachineSituation } from '../plan/machine/types.js';
import { adoptionOf, newReplaceToken } from '../plan/machine/wishes.js';
import type { Action, Plan, Subject } from '../plan/plan.js';
import { clusterWorkflow } from './cluster/index.js';
import type { Context } from './context.js';
import { observeMachine } from './machine/observe.js';
import { type SuccessorPreview, previewSuccessor } from './machine/preflight.js';
import { profileWorkflow } from './profile/index.js';
import { readSubject } from './records.js';
import { unknownKindContent } from './unknown-kind.js';
import { type Workflow, situationOf } from './workflow.js';

export interface Preview {
  status: Status;
  changes: string[];
  findings: Finding[];
  /** For a machine whose instance is to be replaced by a launch. */
  replacement?: SuccessorPreview;
}

const previewOf = ({ content: { status, findings }, actions }: Plan<unknown>): Preview => ({
  status,
  findings,
  changes: actions.map(({ summary }) => summary),
});

async function previewWith<S extends Item, M, O, A extends Action>(
  ctx: Context,
  workflow: Workflow<S, M, O, A>,
  any: Subject<Item, unknown>,
): Promise<Preview> {
  const subject = any as Subject<S, M>;
  return previewOf(workflow.plan(situationOf(ctx, subject, await workflow.observe(ctx, subject))));
}

/** Also for a replacement that is waiting, as under a pause: its faults are best put right before it goes. */
async function previewReplacement(
  ctx: Context,
  situation: MachineSituation,
  memory: MachineMemory,
): Promise<SuccessorPreview | undefined> {
  const { item, observed } = situation;
  if (item.state !== 'valid' || adoptionOf(item.spec, memory)) return undefined;
  const asked = memory.ending ? memory.ending.cause === 'replaced' : newReplaceToken(item.spec, memory) !== undefined;
  const old = observed.instances?.find(({ id }) => id === memory.instance?.id);
  return asked && old && isLive(old) ? previewSuccessor(ctx, situation, item.spec) : undefined;
}

/** Skips the queue, and looks past an adoption to what would then be done to the instance. */
async function previewMachine(ctx: Context, subject: Subject<Machine, MachineMemory>): Promise<Preview> {
  const situationWith = async (memory: MachineMemory) => {
    const assumed = { ...subject, record: { ...subject.record, memory } };
    return situationOf(ctx, assumed, await observeMachine(ctx, assumed));
  };
  const situation = await situationWith({ ...subject.record.memory, slotAt: subject.readAt });
  const plan = planMachine(situation);
  const preview = previewOf(plan);
  const memory = plan.content.memory ?? {};
  const adoption = plan.actions.find((action) => action.do === 'adopt');
  if (adoption) {
    holdExisting(memory, adoption.held, adoption.spec);
    const adopted = previewOf(planMachine(await situationWith(memory)));
    return { ...adopted, changes: [...preview.changes, ...adopted.changes] };
  }
  const { phase, reason } = preview.status;
  const follows =
    memory.ending?.cause === 'replaced' ||
    (phase === 'Pending' &&
      (reason === 'WaitingForCluster' || reason === 'WaitingForProfile' || reason === 'WaitingForRole'));
  const adopt = subject.item.state === 'valid' ? adoptionOf(subject.item.spec, memory) : undefined;
  if (follows) preview.changes.push(adopt ? `adopt ${adopt}` : 'launch an instance');
  return { ...preview, replacement: await previewReplacement(ctx, situation, memory) };
}

export async function preview(ctx: Context, plain: Plain): Promise<Preview> {
  const key = keyOfRow(plain);
  const subject = { ...(await readSubject(ctx, key)), item: readItem(plain, ctx.settings) };
  if (key.kind === 'Machine') return previewMachine(ctx, subject as Subject<Machine, MachineMemory>);
  if (key.kind === 'InstanceProfile') return previewWith(ctx, profileWorkflow, subject);
  if (key.kind === 'Cluster') return previewWith(ctx, clusterWorkflow, subject);
  return { status: (unknownKindContent(subject) ?? subject.record).status, changes: [], findings: [] };
}
