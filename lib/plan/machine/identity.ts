/** Which instance is this machine's, and when it is lost or no longer its own. */
import { clusterIdOf } from '../../model/cluster.js';
import { type Birth, type Held, type Membership, mayHaveBeenSent } from '../../model/machine-memory.js';
import { type Machine, SSM_PREFIX, deviceSlot } from '../../model/machine.js';
import { sameIamName } from '../../model/names.js';
import { type InstanceView, isLive } from '../../model/observed.js';
import { TAG, tagValue } from '../../model/tags.js';
import { granted } from '../gate/types.js';
import { askGate, isRecoverable } from './gate.js';
import { callOff, holdExisting, noteDeath, noteDeparted } from './memory.js';
import type { Work } from './types.js';
import { giveUp, noteMiss } from './window.js';
import { birthOf } from './wishes.js';
import { type Sighting, isAdopted, isReleased, whyDisowned } from './witness.js';

export function lossMessage(id: string, view: InstanceView | undefined): string {
  if (!view) return `EC2 has not shown ${id} for a whole settling window.`;
  return `${id} was terminated${view.stateReason ? `: ${view.stateReason.message}` : ''}.`;
}

/** It never ran, and nobody asked for its end: the launch failed. */
export const isStillborn = (held: Held, view: InstanceView | undefined): boolean =>
  !held.ran && view?.stateReason?.code !== 'Client.UserInitiatedShutdown';

function forget(work: Work, held: Held, view: InstanceView | undefined): void {
  const { memory, now, timing } = work;
  if (view) noteDeparted(memory, held.id);
  else giveUp(work, held.token);
  // With nothing sent and no cause left, its end was not Muster's doing.
  if (memory.ending && !mayHaveBeenSent(memory.ending) && !askGate(work).request) callOff(memory);
  memory.instance = undefined;
  if (memory.ending) return;
  const message = work.disowned ?? lossMessage(held.id, view);
  const stillborn = !work.disowned && isStillborn(held, view);
  if (!stillborn) Object.assign(memory, { lost: { id: held.id, message }, replacing: undefined });
  if (stillborn || now - held.since < timing.window) noteDeath(memory, message, !stillborn, now, timing);
  else memory.deaths = undefined;
}

/** Sets `work.disowned` if the instance contradicts the record. @returns whether that is certain. */
function isDisowned(work: Work, held: Held, view: Sighting): boolean {
  const { draft, memory, place, record, readAt, timing } = work;
  const why = whyDisowned(view, held, { deployment: place.deployment, name: record.name });
  const isOwnRelease = memory.ending?.policy === 'retain' && isReleased(view) && granted(askGate(work, view));
  if (why === undefined || isOwnRelease) return false;
  work.disowned = `${why}, so this machine lets go of it.`;
  // A read may predate an adoption, or a write of tags.
  const isNew = held.adopted && readAt < held.since + timing.minute;
  if (view.confirmed && !isNew && draft.mayForget()) return true;
  draft.poll((draft.track('disowned', held.id).unmetSince ??= work.now), 10 * timing.second);
  return false;
}

/**
 * A known instance is gone when it is seen terminated, when successful reads have missed it for a whole window, or when
 * its tags show that it has been handed on.
 * @returns the instance, if it is still held and in sight.
 */
export function followInstance(work: Work): InstanceView | undefined {
  const { memory, observed } = work;
  const held = memory.instance;
  if (!held || !observed.instances) return undefined;
  const view = observed.instances.find(({ id }) => id === held.id);
  if (view) Object.assign(held, { missingSince: undefined, missedAt: undefined });
  const isGone = view
    ? view.state === 'terminated' || (isLive(view) && isDisowned(work, held, view))
    : noteMiss(work, held);
  if (isGone) {
    forget(work, held, view);
    return undefined;
  }
  if (view && isLive(view) && view.state !== 'pending') {
    held.ran = true;
    Object.assign(memory, { lost: undefined, stall: undefined, replacing: undefined });
  }
  return view;
}

/** Live instances that are this machine's though its record does not hold them, newest first. */
export function unrecorded({ observed, record, memory, place }: Work): InstanceView[] {
  return (observed.instances ?? [])
    .filter((view) => isRecoverable(view, { ...record, memory }, place))
    .sort((a, b) => b.launchedAt - a.launchedAt || (a.id < b.id ? -1 : 1));
}

/** A volume or an interface that the item names and the instance lacks is one that only a new instance can have. */
function asShown(birth: Birth, { volumes, interfaces }: InstanceView): Birth {
  // A new instance shows its volumes a little late.
  const isAttached = (slot: string): boolean =>
    volumes.length === 0 || volumes.some(({ device }) => deviceSlot(device) === slot);
  const shown = { ...birth, devices: birth.devices.filter(isAttached) };
  if (interfaces.length === 0 || interfaces.length >= birth.interfaceCount) return shown;
  const { networkInterfaces: _lacking, ...fixed } = birth.fixed;
  return { ...shown, fixed, interfaceCount: interfaces.length };
}

/** An instance that Muster did not see launched is taken to be as the item describes it, where EC2 cannot say. */
export function heldOf(
  work: Work,
  spec: Machine,
  view: InstanceView,
  cluster: Membership | undefined,
  adopted: boolean,
): Held {
  const birth = asShown(birthOf(work, spec, cluster), view);
  const held = { ...birth, id: view.id, since: work.now };
  if (adopted) return { ...held, adopted, tagKeys: [], profile: undefined };
  return {
    ...held,
    token: view.token,
    profile: sameIamName(view.profile?.name, birth.profile) ? birth.profile : undefined,
  };
}

/** @returns the instance, if there was one to take back. */
export function takeBack(work: Work, spec: Machine): InstanceView | undefined {
  const [view] = unrecorded(work);
  if (!view) return undefined;
  let cluster: Membership | undefined;
  if (spec.cluster) {
    const { item, status } = work.observed.clusters.get(spec.cluster) ?? {};
    const declared = clusterIdOf(item?.state === 'valid' ? item.spec : { name: spec.cluster }, work.place);
    const tagged = tagValue(view.tags, TAG.cluster);
    const id = status?.clusterId ?? declared;
    // Another cluster's tag, or none beside Muster's own, means that the edit of `cluster` awaits replacement.
    if (tagged === id || (tagged === undefined && tagValue(view.tags, TAG.deployment) === undefined))
      cluster = { name: spec.cluster, id };
  }
  holdExisting(work.memory, heldOf(work, spec, view, cluster, isAdopted(view)), spec);
  if (spec.imageId?.startsWith(SSM_PREFIX)) work.memory.image = { source: spec.imageId, id: view.imageId };
  work.draft.books.itemSince = work.readAt;
  return followInstance(work);
}
