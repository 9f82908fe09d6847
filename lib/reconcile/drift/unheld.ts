/** Events about instances that no status names: new ones, past ones, strays, and other people's. */
import { getRow } from '../../aws/dynamodb.js';
import { getInstances, getInterfaces } from '../../aws/ec2.js';
import { readItem } from '../../model/item.js';
import type { MachineMemory } from '../../model/machine-memory.js';
import type { Machine } from '../../model/machine.js';
import { type InstanceView, type InterfaceView, byId, isLive } from '../../model/observed.js';
import { TAG, tagValue } from '../../model/tags.js';
import { type Account, accountant, instanceFlags, isWatched, looksOurs } from '../../plan/strays.js';
import type { Context } from '../context.js';
import { readableRecord } from '../readable.js';
import { setStray, strayKey } from '../strays.js';
import { desiredTable, stateTable } from '../tables.js';
import type { Batch, Heard } from './batch.js';

/** An instance, and what was heard of it and of what is attached to it. */
export interface Concerned extends Heard {
  id: string;
}

async function readMachine(ctx: Context, name: string): Promise<Account> {
  const key = { kind: 'Machine', name };
  const [item, row] = await Promise.all([getRow(desiredTable(ctx), key), getRow(stateTable(ctx), key)]);
  return { item: readItem<Machine>(item, ctx.settings), record: readableRecord<MachineMemory>(row ?? key) };
}

/** The machine whose tag an instance carries may have launched it, or be about to take it back. */
async function judge(
  ctx: Context,
  view: InstanceView,
  interfaces: Map<string, InterfaceView>,
  heard: Heard,
  batch: Batch,
): Promise<void> {
  const ours = looksOurs(view, ctx.place);
  const name = ours ? tagValue(view.tags, TAG.machine) : undefined;
  // Without its machine's tag only the sweep, which has every name, can tell whose its token is.
  if (ours && isLive(view) && !name) return;
  const machine = name ? await readMachine(ctx, name) : undefined;
  const held = machine?.record.memory?.instance;
  const heldViews = held && held.id !== view.id && isLive(view) ? await getInstances(ctx.aws, [held.id]) : [];
  const standing = accountant(machine ? [machine] : [], ctx.place, byId(heldViews))(view);
  if (machine && standing === 'accounted' && (isLive(view) || machine.record.findings.length > 0))
    batch.addWake(machine.record, heard, machine.record);
  const flags = instanceFlags(view, standing, ctx, interfaces);
  await setStray(ctx, view.id, await getRow(stateTable(ctx), strayKey(view.id)), flags, heard.actors);
}

export async function judgeUnheld(ctx: Context, unheld: Concerned[], batch: Batch): Promise<void> {
  const all = unheld.flatMap(({ signals }) => signals);
  await batch.attempt(all, async () => {
    const views = byId(await getInstances(ctx.aws, byId(unheld).keys()));
    const watched = [...views.values()].filter((view) => isWatched(view, ctx.settings));
    const interfaceIds = watched.flatMap((view) => view.interfaces.map(({ id }) => id));
    const interfaces = byId(await getInterfaces(ctx.aws, interfaceIds));
    await batch.attemptEach(unheld, async (concerned) => {
      const view = views.get(concerned.id);
      if (view) await judge(ctx, view, interfaces, concerned, batch);
    });
  });
}
