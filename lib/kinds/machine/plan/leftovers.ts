/** Volumes that outlive their instance though the item did not ask for that, as an image or a template can make them. */
import type { StateRecord } from '../../../model/record.js';
import type { MachineMemory } from '../memory.js';
import { deviceSlot } from '../spec.js';
import { isTaggedFor } from './tags.js';
import type { InstanceScope, MachineScope } from './types.js';

/** Noted while the instance lives, since a terminated one shows no volumes. */
export function noteOutliving({ spec, tracked, view }: InstanceScope): void {
  const isAsked = (device: string): boolean =>
    (device === view.rootDevice
      ? spec.rootVolume
      : spec.volumes?.find((one) => deviceSlot(one.device) === deviceSlot(device))
    )?.deleteOnTermination === false;
  const ids = view.volumes
    .filter(
      ({ id, device, deleteOnTermination }) => !deleteOnTermination && tracked.parts?.includes(id) && !isAsked(device),
    )
    .map(({ id }) => id);
  tracked.outliving = ids.length > 0 && !tracked.adopted ? ids.sort() : undefined;
}

/** The volumes that may have been left behind. `isGone`: the instance that `record` tracks may have ended. */
export function leftoverIds(
  { findings, memory }: Pick<StateRecord, 'findings'> & { memory?: MachineMemory },
  isGone: boolean,
): string[] {
  const flagged = findings.filter(({ type }) => type === 'VolumeLeftBehind').map(({ resourceId }) => resourceId);
  return [...flagged, ...((isGone && memory?.instance?.outliving) || [])];
}

/** The finding lasts until the volume is deleted, is put to use, or loses the machine's tags. */
export function flagLeftovers({ builder, record, memory, observed, item, place }: MachineScope): void {
  const isGone = memory.departed?.includes(record.memory?.instance?.id ?? '') ?? false;
  for (const id of leftoverIds(record, isGone)) {
    const volume = observed.volumes.get(id);
    if (!volume || volume.state.startsWith('delet') || !isTaggedFor(volume.tags, place.deployment, record.name))
      continue;
    const isInUse = volume.attachments.some(({ instanceId }) => !memory.departed?.includes(instanceId));
    if (isInUse || (item.state === 'valid' && item.spec.volumes?.some(({ volumeId }) => volumeId === id))) continue;
    const message = `${id} (${volume.sizeGiB} GiB) has outlived its instance, and is still billed. Delete it, or take its muster: tags off to keep it.`;
    builder.flag({ type: 'VolumeLeftBehind', resourceId: id, action: 'none', message });
  }
}
