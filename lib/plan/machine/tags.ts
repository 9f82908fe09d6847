/** Tags on the instance, and on the interfaces and volumes that came with it. */
import type { Held } from '../../model/machine-memory.js';
import { type Machine, deviceSlot } from '../../model/machine.js';
import type { InstanceView } from '../../model/observed.js';
import { quote } from '../../model/problems.js';
import { TAG, type Tags, missingTags, ownerTags, tagValue } from '../../model/tags.js';
import { keep } from '../concern.js';
import type { Tending, Work } from './types.js';
import { inheritedTags, launchTags } from './wishes.js';
import { hasStaleMark } from './witness.js';

export const tagsOfPart = ({ observed }: Work, id: string): Tags | undefined =>
  (observed.interfaces.get(id) ?? observed.volumes.get(id))?.tags ?? observed.partTags?.get(id);

/** The attached interfaces and volumes that are Muster's to tag. The first full sight settles which they are. */
export function partsOf(work: Work, held: Held, view: InstanceView, spec?: Machine): string[] {
  const attached = [...view.interfaces, ...view.volumes].map(({ id }) => id);
  const borrowed = new Set(spec?.volumes?.map(({ volumeId }) => volumeId));
  const isTagged = (id: string): boolean => tagValue(tagsOfPart(work, id) ?? {}, TAG.machine) === work.record.name;
  const parts =
    held.parts ??
    [
      ...view.interfaces.filter(
        ({ id, index, deleteOnTermination }) =>
          index === 0 || (index < held.interfaceCount && deleteOnTermination) || isTagged(id),
      ),
      ...view.volumes.filter(
        ({ id, device }) => device === view.rootDevice || held.devices.includes(deviceSlot(device)) || isTagged(id),
      ),
    ].map(({ id }) => id);
  const inFull =
    view.volumes.length > held.devices.length &&
    view.interfaces.length >= held.interfaceCount &&
    attached.every((id) => tagsOfPart(work, id));
  if (inFull) held.parts = parts;
  return parts.filter((id) => attached.includes(id) && !borrowed.has(id));
}

const listed = (keys: string[]): string =>
  keys
    .slice(0, 8)
    .map((key) => (/^[\w:/.-]+$/.test(key) ? key : quote(key)))
    .join(', ') + (keys.length > 8 ? ` and ${keys.length - 8} more` : '');

/** @returns the keys that it asked to set, or undefined if the resource is as wished. */
function keepTagsOf(
  { draft, held }: Tending,
  id: string,
  actual: Tags | undefined,
  wanted: Tags,
  dropped: string[],
): string[] | undefined {
  const concern = { id: `tags:${id}`, wish: wanted, goal: `see the tags of ${id}` };
  if (!actual) {
    keep(draft, { ...concern, met: false });
    return [];
  }
  const { seen, tries } = draft.track(concern.id, wanted);
  // A stale read may predate a tag that Muster set, so a dropped key is removed once even if it is not shown.
  const remove = dropped.filter(
    (key) => tagValue(actual, key) !== undefined || (!seen && !tries && held.tagKeys.includes(key)),
  );
  const set = missingTags(wanted, actual);
  const keys = Object.keys(set);
  const summary = [
    keys.length > 0 && `tag ${id} with ${listed(keys)}`,
    remove.length > 0 && `take ${listed(remove)} off ${id}`,
  ];
  const isInterface = id.startsWith('eni-');
  const met = keep(draft, {
    ...concern,
    goal: undefined,
    met: keys.length + remove.length === 0,
    fix: {
      step: id === held.id ? 'Update' : 'TagInterfaces',
      do: 'tag',
      summary: summary.filter(Boolean).join(' and '),
      resourceId: id,
      set,
      remove,
    },
    drift: {
      type: isInterface ? 'UntaggedInterface' : 'TagDrift',
      resourceId: id,
      message: `${id} has lost, or has other values for, the tags ${listed([...keys, ...remove])}.`,
      always: isInterface && held.bare,
    },
  });
  return met ? undefined : keys;
}

/** Someone else's interface is never changed. One with no tags at all can be traced to nobody, so it is flagged. */
function flagStrangers({ draft, observed, view }: Tending, parts: string[]): void {
  for (const { id } of view.interfaces) {
    const one = observed.interfaces.get(id);
    if (!one || parts.includes(id) || one.requesterManaged || Object.keys(one.tags).length > 0) continue;
    draft.flag({
      type: 'UntaggedInterface',
      resourceId: id,
      action: 'none',
      message: `Someone attached ${id} to ${view.id}, and it has no tags. Muster leaves it alone.`,
    });
  }
}

export function keepTags(tending: Tending): void {
  const { draft, spec, held, view, place } = tending;
  const inherited = inheritedTags(tending, held.cluster?.name);
  const owner = ownerTags(place.deployment, spec.name, held.cluster?.id);
  // An adopted instance keeps its own Name, and its volumes and interfaces their own tags.
  const wanted = held.adopted
    ? { ...inherited, ...spec.tags, ...owner, [TAG.adopted]: held.id }
    : launchTags(tending, spec, held.cluster);
  if (inherited) held.inheritedKeys = Object.keys(inherited).length > 0 ? Object.keys(inherited).sort() : undefined;
  const unsure = inherited ? [] : (held.inheritedKeys ?? []);
  // The default Name must not overwrite one from a cluster whose item cannot be read.
  if (unsure.includes('Name') && tagValue(spec.tags ?? {}, 'Name') === undefined) delete wanted.Name;
  const dropped = held.tagKeys.filter((key) => tagValue(wanted, key) === undefined && !unsure.includes(key));
  const stale = hasStaleMark(held);
  const marks = [...(held.adopted && !held.ready ? [TAG.adoptable] : []), ...(stale ? [TAG.released] : [])];

  const parts = partsOf(tending, held, view, spec);
  const asked = [
    ...parts.map((id) =>
      keepTagsOf(
        tending,
        id,
        tagsOfPart(tending, id),
        held.adopted ? owner : wanted,
        held.adopted ? marks : [...dropped, ...marks],
      ),
    ),
    keepTagsOf(tending, view.id, view.tags, wanted, [...dropped, ...marks]),
  ];
  flagStrangers(tending, parts);
  // Once it has been seen without a mark, any later one is a user's.
  if (stale && asked.every((keys) => keys === undefined)) held.staleMark = held.adopted ? undefined : false;

  // A key is remembered before it is set, and forgotten only once it is seen gone everywhere.
  const setting = draft.paused
    ? []
    : asked.flatMap((keys) => keys ?? []).filter((key) => tagValue({ ...inherited, ...spec.tags }, key) !== undefined);
  const kept =
    dropped.length > 0 && asked.every((keys) => keys === undefined) && draft.mayForget()
      ? held.tagKeys.filter((key) => !dropped.includes(key))
      : held.tagKeys;
  held.tagKeys = [...new Set([...kept, ...setting])].sort();
}
