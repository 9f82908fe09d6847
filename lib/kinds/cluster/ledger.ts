/**
 * The ledger of tags on users' resources, and every change that can be made to it. One row of the state table holds a
 * resource's entries. This is a stored format: add optional fields, and rename none.
 */
import { same } from '../../model/digest.js';
import { type Tags, tagValue } from '../../model/tags.js';
import type { Timing } from '../../model/timing.js';

/** One tag, key and value, that a cluster wants or wanted. */
export interface Entry {
  key: string;
  value: string;
  /** By name. */
  clusters: string[];
  /** When EC2 last took the tag from Muster. With neither this nor `sending`, a tag that is there is the user's. */
  addedAt?: number;
  /** CreateTags calls, written ahead, whose answers have not been recorded. Each may have landed, or may yet. */
  sending?: { id: string; at: number }[];
  /** Once no cluster wants it: the last one that did, which takes the tag off and later drops the entry. */
  keeper?: string;
  returnedAt?: number;
}

export const isOurs = ({ addedAt, sending = [] }: Entry): boolean => addedAt !== undefined || sending.length > 0;

const isAmong = (tags: Tags, { key, value }: Entry): boolean => tagValue(tags, key) === value;

export const entryFor = (entries: Entry[], key: string, value: string | undefined): Entry | undefined =>
  entries.find((entry) => entry.key === key && entry.value === value);

export const hasJoined = (entries: Entry[], cluster: string, tags: Tags): boolean =>
  Object.entries(tags).every(([key, value]) => entryFor(entries, key, value)?.clusters.includes(cluster));

/** Another cluster's entry for the same key with a different value, if Muster set that value. */
export const rivalOf = (entries: Entry[], cluster: string, key: string, value: string): Entry | undefined =>
  entries.find(
    (entry) =>
      entry.key === key && entry.value !== value && isOurs(entry) && entry.clusters.some((name) => name !== cluster),
  );

/** An unwanted value still occupies a key that `cluster` wants. Its keeper may never remove it, so `cluster` does. */
const isInTheWay = ({ key, keeper, returnedAt }: Entry, cluster: string, wanted: Tags): boolean =>
  (keeper ?? cluster) !== cluster && returnedAt === undefined && tagValue(wanted, key) !== undefined;

/** Entries that the cluster does not want and must return: those that list it, and those in its way. */
export const outgrown = (entries: Entry[], cluster: string, wanted: Tags): Entry[] =>
  entries.filter(
    (entry) => (entry.clusters.includes(cluster) || isInTheWay(entry, cluster, wanted)) && !isAmong(wanted, entry),
  );

/** Entries that no cluster wants and that this one must clean up. If it wants one again, it joins it instead. */
export const keptBy = (entries: Entry[], cluster: string, wanted: Tags): Entry[] =>
  entries.filter((entry) => entry.keeper === cluster && !isAmong(wanted, entry));

/** When an emptied entry's keeper must next act on it. */
export const dueAt = ({ returnedAt }: Entry, timing: Timing): number =>
  returnedAt === undefined ? 0 : returnedAt + timing.window;

function withEntriesFor(entries: Entry[], tags: Tags, keeper?: string): Entry[] {
  const lacking = Object.entries(tags).filter(([key, value]) => !entryFor(entries, key, value));
  return [...entries, ...lacking.map(([key, value]) => ({ key, value, clusters: [], keeper }))];
}

export function join(entries: Entry[], cluster: string, tags: Tags): Entry[] {
  return withEntriesFor(entries, tags).map((entry) =>
    isAmong(tags, entry)
      ? { ...entry, clusters: [...new Set([...entry.clusters, cluster])], keeper: undefined }
      : entry,
  );
}

/** Takes the cluster off all but `wanted`. An entry for a tag of the user's goes with its last cluster. */
export function withdraw(entries: Entry[], cluster: string, wanted: Tags): Entry[] {
  const left = outgrown(entries, cluster, wanted);
  return entries.flatMap((entry) => {
    if (!left.includes(entry)) return [entry];
    const clusters = entry.clusters.filter((name) => name !== cluster);
    if (clusters.length > 0) return [{ ...entry, clusters }];
    return isOurs(entry) ? [{ ...entry, clusters, keeper: cluster, returnedAt: undefined }] : [];
  });
}

/** Turns sends older than the settling window into `addedAt`: by then they have landed, if they ever will. */
function aged(entry: Entry, now: number, timing: Timing): Entry {
  const old = entry.sending?.find(({ at }) => at + timing.window <= now);
  const sending = entry.sending?.filter(({ at }) => at + timing.window > now);
  return { ...entry, sending, addedAt: entry.addedAt ?? old?.at };
}

export interface Send {
  id: string;
  at: number;
  cluster: string;
  tags: Tags;
}

/** Notes the call on those of its tags that the cluster still wants, and that no rival has claimed meanwhile. */
export function beginSend(entries: Entry[], { id, at, cluster, tags }: Send, timing: Timing): Entry[] {
  return entries.map((entry) => {
    if (!isAmong(tags, entry) || !entry.clusters.includes(cluster)) return entry;
    if (rivalOf(entries, cluster, entry.key, entry.value)) return entry;
    const { sending = [], ...rest } = aged(entry, at, timing);
    return { ...rest, sending: [...sending.filter((send) => send.id !== id), { id, at }] };
  });
}

/** Records EC2's answer. A tag that lands after its last cluster has gone gets a keeper, to take it off again. */
export function endSend(entries: Entry[], { id, cluster, tags }: Send, addedAt: number | undefined): Entry[] {
  return (addedAt === undefined ? entries : withEntriesFor(entries, tags, cluster)).map((entry) => {
    if (!isAmong(tags, entry)) return entry;
    const sending = entry.sending?.filter((send) => send.id !== id);
    return { ...entry, sending, ...(addedAt !== undefined && { addedAt, returnedAt: undefined }) };
  });
}

/**
 * Records that the tags of `returned` were taken off, for those that have not changed since they were read. An entry
 * stays for a window, and is then returned again and dropped. It stays Muster's through that window only if the tag
 * could still appear by Muster's doing, so that one which the user sets meanwhile is otherwise safe.
 * @param found false if EC2 did not know the resource, which it also says of a very new one.
 */
export function endReturn(entries: Entry[], returned: Entry[], found: boolean, now: number, timing: Timing): Entry[] {
  return entries.flatMap((entry) => {
    if (!returned.some((one) => same(one, entry))) return [entry];
    if (entry.returnedAt !== undefined) return [];
    const { addedAt, ...rest } = aged(entry, now, timing);
    const inDoubt = !found || (addedAt !== undefined && now < addedAt + timing.minute);
    return [{ ...rest, addedAt: inDoubt ? addedAt : undefined, returnedAt: now }];
  });
}
