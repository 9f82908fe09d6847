/** Volumes that the launch made, and the user's own volumes and address. */
import { ensure } from '../../../engine/plan/check.js';
import { canonical } from '../../../model/digest.js';
import type { InstanceView } from '../../../model/observed.js';
import type { Trouble } from '../../../model/status.js';
import { type Disk, type Machine, deviceSlot } from '../spec.js';
import { plainVolumeKey } from './desired.js';
import { noteOutliving } from './leftovers.js';
import { ensureSetting, settingDrift } from './settings.js';
import type { InstanceScope } from './types.js';

type Attached = InstanceView['volumes'][number];

function ensureDeleteOnTermination(scope: InstanceScope, attached: Attached, desired: boolean | undefined): void {
  const { id, device, deleteOnTermination } = attached;
  const operation = { do: 'setDeleteOnTermination', instanceId: scope.view.id, device, on: desired ?? false } as const;
  ensureSetting(scope, id, `deleteOnTermination (${device})`, desired, deleteOnTermination, operation);
}

/**
 * The devices whose volumes would be deleted with the instance though the item says that they stay.
 * One edit can both ask for that and end the instance, so the flag must be set just before terminating.
 */
export function endangeredDevices({ rootVolume, volumes = [] }: Machine, view: InstanceView): string[] {
  const mustSurvive = ({ id, device }: Attached): boolean =>
    (device === view.rootDevice && rootVolume?.deleteOnTermination === false) ||
    volumes.some(
      (one) =>
        one.volumeId === id || (one.deleteOnTermination === false && deviceSlot(one.device) === deviceSlot(device)),
    );
  return view.volumes.filter((one) => one.deleteOnTermination && mustSurvive(one)).map(({ device }) => device);
}

/** An instance that Muster just ended or released may still show as the holder. For one window, that is no conflict. */
const isLettingGo = ({ memory, tracked, now, timing }: InstanceScope, holder: string): boolean =>
  (memory.departed?.includes(holder) ?? false) && now - tracked.since < timing.window;

function ensureDisk(scope: InstanceScope, attribute: string, attached: Attached, disk: Disk): void {
  const { builder, tracked, observed, pending, now, timing } = scope;
  const volume = observed.volumes.get(attached.id);
  if (!volume) return builder.carryCheck(`disk:${attached.id}`);
  const shrinks = (disk.sizeGiB ?? Infinity) < volume.sizeGiB;
  // An account or an image can force encryption on a launch that asked for none, and would on the next one too.
  const forced =
    volume.encrypted && tracked.fixed[plainVolumeKey(attribute === 'volumes' ? attached.device : undefined)];
  if (shrinks || ((disk.encrypted ?? volume.encrypted) !== volume.encrypted && !forced)) pending.add(attribute);
  const desired = {
    sizeGiB: shrinks ? undefined : disk.sizeGiB,
    type: disk.type,
    iops: disk.iops,
    throughput: disk.throughput,
  };
  const differing = (['sizeGiB', 'type', 'iops', 'throughput'] as const).filter(
    (name) => (desired[name] ?? volume[name]) !== volume[name],
  );
  const id = `disk:${volume.id}`;
  const summary = `change ${volume.id} to ${canonical(desired)}`;
  // EC2 refuses a change while one is under way, and allows only four a day.
  const justAsked = now - (builder.checkState(id, desired).triedAt ?? -Infinity) < timing.window;
  ensure(builder, {
    id,
    desired,
    met: differing.length === 0,
    goal: summary,
    fix: justAsked ? undefined : { step: 'Update', do: 'modifyVolume', summary, volumeId: volume.id, disk: desired },
    drift: settingDrift(volume.id, `${volume.id} has another ${differing.join(' and ')} than ${attribute} asks for.`),
    slow: { every: 15 * timing.second },
  });
  ensureDeleteOnTermination(scope, attached, disk.deleteOnTermination);
}

function ensureOwnVolume(scope: InstanceScope, volumeId: string, device: string, occupant: Attached | undefined): void {
  const { builder, observed, view, pending, timing } = scope;
  const volume = observed.volumes.get(volumeId);
  const attached = view.volumes.find(({ id }) => id === volumeId);
  // Muster detaches nothing from a running machine.
  if (attached ? attached !== occupant : occupant) pending.add('volumes');
  if (occupant && !attached) return;
  const elsewhere = volume?.attachments.find(
    ({ instanceId, state }) => instanceId !== view.id && state !== 'detached' && !isLettingGo(scope, instanceId),
  );
  let blocked: Trouble | undefined;
  if (!volume) blocked = { reason: 'ResourceMissing', message: `The volume ${volumeId} does not exist.` };
  else if (volume.zone !== view.zone)
    blocked = {
      reason: 'ResourceMissing',
      message: `The volume ${volumeId} is in ${volume.zone}, and ${view.id} in ${view.zone}; replace the machine in a subnet of the volume's zone.`,
    };
  else if (elsewhere)
    blocked = {
      reason: 'ResourceInUse',
      message: `The volume ${volumeId} is attached to ${elsewhere.instanceId}; unmount and detach it there.`,
    };
  const summary = `attach ${volumeId} to ${view.id} as ${device}`;
  ensure(builder, {
    id: `volume:${volumeId}`,
    desired: device,
    met: volume?.attachments.some(({ instanceId, state }) => instanceId === view.id && state === 'attached') ?? false,
    blocked,
    goal: summary,
    fix:
      volume?.state === 'available'
        ? { step: 'Update', do: 'attachVolume', summary, instanceId: view.id, volumeId, device }
        : undefined,
    drift: settingDrift(volumeId, `${volumeId} is no longer attached to ${view.id}.`),
    slow: { every: 5 * timing.second },
  });
  if (attached) ensureDeleteOnTermination(scope, attached, false);
}

export function ensureVolumes(scope: InstanceScope): void {
  const { builder, spec, tracked, view, pending } = scope;
  noteOutliving(scope);
  const root = view.volumes.find(({ device }) => device === view.rootDevice);
  if (root && spec.rootVolume) ensureDisk(scope, 'rootVolume', root, spec.rootVolume);
  for (const { device, volumeId, ...disk } of spec.volumes ?? []) {
    const attached = view.volumes.find((one) => deviceSlot(one.device) === deviceSlot(device));
    if (volumeId) ensureOwnVolume(scope, volumeId, device, attached);
    // An image or a template may have supplied a volume that the item names only now.
    else if (!tracked.devices.includes(deviceSlot(device)) && !(attached && tracked.parts?.includes(attached.id)))
      pending.add('volumes');
    else {
      const own = attached && (tracked.parts?.includes(attached.id) ?? true) ? attached : undefined;
      const message = attached
        ? `${view.id} has ${attached.id} at ${device}, which lacks the machine's tags, or the item's size or encryption. To keep it, give that device only volumeId: ${attached.id} in the item.`
        : `${view.id} no longer has its volume at ${device}; attach it again, or a restored copy with the same tags.`;
      // A new instance shows its volumes a little late.
      const blocked = tracked.parts || tracked.adopted ? ({ reason: 'ResourceMissing', message } as const) : undefined;
      ensure(builder, {
        id: `device:${device}`,
        desired: null,
        met: own !== undefined,
        blocked,
        drift: settingDrift(view.id, message),
      });
      if (own) ensureDisk(scope, 'volumes', own, disk);
    }
  }
}

/** @returns the address, once it is on the instance. */
export function ensureAddress(scope: InstanceScope): string | undefined {
  const { builder, observed, spec, view } = scope;
  const allocationId = spec.elasticIp;
  const primary = view.interfaces.find(({ index }) => index === 0);
  if (!allocationId || !primary) return undefined;
  const address = observed.addresses.get(allocationId);
  const holder = address?.associationId && (address.instanceId ?? address.interfaceId);
  let blocked: Trouble | undefined;
  if (!address) blocked = { reason: 'ResourceMissing', message: `The address ${allocationId} does not exist.` };
  // Taking it would cut someone off, and two machines that name it would fight.
  else if (holder && !isLettingGo(scope, holder))
    blocked = {
      reason: 'ResourceInUse',
      message: `The address ${allocationId} is associated with ${holder}; disassociate it there.`,
    };
  const summary = `associate ${allocationId} with ${view.id}`;
  const displaces = observed.interfaces.get(primary.id)?.address;
  const met = ensure(builder, {
    id: 'elasticIp',
    desired: allocationId,
    met: address?.interfaceId === primary.id,
    blocked,
    goal: summary,
    fix: holder
      ? undefined
      : {
          step: 'Update',
          do: 'associateAddress',
          summary,
          interfaceId: primary.id,
          allocationId,
          displaces: displaces?.allocationId === allocationId ? undefined : displaces?.associationId,
        },
    drift: settingDrift(allocationId, `${allocationId} is no longer associated with ${view.id}.`),
  });
  return met ? address?.publicIp : undefined;
}
