/** From the instances, interfaces and volumes that events name, to the machines that track them. */
import { getRow, queryIndex } from '../../aws/dynamodb.js';
import { getInterfaces, getVolumes } from '../../aws/ec2.js';
import { actorsOf } from '../../engine/drift/actors.js';
import { type Batch, Mentions } from '../../engine/drift/batch.js';
import type { Signal } from '../../engine/drift/signals.js';
import { INSTANCE_INDEX } from '../../model/names.js';
import type { StateRecord } from '../../model/record.js';
import type { Context } from '../../store/context.js';
import { readableRecord } from '../../store/readable.js';
import { stateTable } from '../../store/tables.js';
import type { MachineMemory } from './memory.js';
import { type Mentioned, judgeUntracked } from './untracked.js';

async function instancesMentioned({ aws }: Context, mentions: Mentions, batch: Batch): Promise<Mentioned[]> {
  const mentioned = new Map<string, Mentioned>();
  const add = (id: string | undefined, resourceId: string): void => {
    if (!id) return;
    const signals = mentions.of(resourceId);
    const entry = mentioned.get(id) ?? { id, signals: [], actors: [] };
    // An interface's groups are its instance's attribute, and their finding names the instance.
    const onInstance = signals.filter(({ call }) => call === 'ModifyNetworkInterfaceAttribute');
    entry.signals.push(...signals);
    entry.actors.push(...actorsOf(signals, resourceId), ...actorsOf(onInstance, id));
    mentioned.set(id, entry);
  };
  // An event that attaches or detaches something names the instance too.
  for (const id of mentions.ids(/^i-/)) add(id, id);
  const [interfaceIds, volumeIds] = [mentions.ids(/^eni-/), mentions.ids(/^vol-/)];
  for (const id of [...interfaceIds, ...volumeIds]) {
    for (const { ids, call } of mentions.of(id))
      if (call === 'DetachVolume' || call === 'AttachNetworkInterface') add(ids.find(isInstanceId), id);
  }
  await batch.attempt(mentions.of(...interfaceIds), async () => {
    for (const { id, instanceId } of await getInterfaces(aws, interfaceIds)) add(instanceId, id);
  });
  await batch.attempt(mentions.of(...volumeIds), async () => {
    for (const { id, attachments } of await getVolumes(aws, volumeIds))
      for (const { instanceId } of attachments) add(instanceId, id);
  });
  return [...mentioned.values()];
}

const isInstanceId = (id: string): boolean => id.startsWith('i-');

/** EC2 also reports state changes that Muster caused. A running execution that polls for one needs no wake. */
function isNews({ state }: Signal, { status, memory, lease }: StateRecord<MachineMemory>): boolean {
  if (state === undefined) return true;
  if (state === status.power) return false;
  const awaited = state === 'terminated' ? memory?.ending !== undefined : state === 'running' && !memory?.instance?.ran;
  return !(awaited && lease?.state === 'working');
}

export async function followEc2Events(ctx: Context, signals: Signal[], batch: Batch): Promise<void> {
  const mentions = new Mentions(signals);
  const untracked: Mentioned[] = [];
  await batch.attemptEach(await instancesMentioned(ctx, mentions, batch), async (mentioned) => {
    const [key] = await queryIndex(stateTable(ctx), INSTANCE_INDEX, 'instanceId', mentioned.id);
    const row = key && (await getRow(stateTable(ctx), key));
    if (!row) return void untracked.push(mentioned);
    const record = readableRecord<MachineMemory>(row);
    if (mentioned.signals.some((signal) => isNews(signal, record))) batch.addWake(record, mentioned, record);
  });
  await judgeUntracked(ctx, untracked, batch);
}
