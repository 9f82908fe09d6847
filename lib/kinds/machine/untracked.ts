/** Events about instances that no status names: new ones, past ones, orphans, and other people's. */
import { getRow } from '../../aws/dynamodb.js';
import { getInstances, getInterfaces } from '../../aws/ec2.js';
import type { Batch, Heard } from '../../engine/drift/batch.js';
import { type InstanceView, type InterfaceView, byId, isLive } from '../../model/observed.js';
import { TAG, tagValue } from '../../model/tags.js';
import type { Context } from '../../store/context.js';
import { orphanKey, setOrphanFindings } from '../../store/orphans.js';
import { readOthers } from '../../store/records.js';
import { stateTable } from '../../store/tables.js';
import type { MachineMemory } from './memory.js';
import { instanceFlags, isWatched, looksOurs, standingsOf } from './plan/orphans.js';
import type { Machine } from './spec.js';

/** An instance, with the events about it and about what is attached to it. */
export interface Mentioned extends Heard {
  id: string;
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
  const [machine] = await readOthers<Machine, MachineMemory>(ctx, name ? [{ kind: 'Machine', name }] : []);
  const tracked = machine?.record.memory?.instance;
  const trackedViews =
    tracked && tracked.id !== view.id && isLive(view) ? await getInstances(ctx.aws, [tracked.id]) : [];
  const standing = standingsOf(machine ? [machine] : [], ctx.place, byId(trackedViews))(view);
  if (machine && standing === 'accounted' && (isLive(view) || machine.record.findings.length > 0))
    batch.addWake(machine.record, heard, machine.record);
  const flags = instanceFlags(view, standing, ctx, interfaces);
  await setOrphanFindings(ctx, view.id, await getRow(stateTable(ctx), orphanKey(view.id)), flags, heard.actors);
}

export async function judgeUntracked(ctx: Context, untracked: Mentioned[], batch: Batch): Promise<void> {
  const all = untracked.flatMap(({ signals }) => signals);
  await batch.attempt(all, async () => {
    const views = byId(await getInstances(ctx.aws, byId(untracked).keys()));
    const watched = [...views.values()].filter((view) => isWatched(view, ctx.settings));
    const interfaceIds = watched.flatMap((view) => view.interfaces.map(({ id }) => id));
    const interfaces = byId(await getInterfaces(ctx.aws, interfaceIds));
    await batch.attemptEach(untracked, async (mentioned) => {
      const view = views.get(mentioned.id);
      if (view) await judge(ctx, view, interfaces, mentioned, batch);
    });
  });
}
