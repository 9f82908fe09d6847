/** Putting a cluster's tags on the user's resources, and keeping them there. */
import { REPAIRS_BEFORE_CONFLICT, ensure } from '../../../engine/plan/check.js';
import { digest } from '../../../model/digest.js';
import { someOf } from '../../../model/phrases.js';
import { quote } from '../../../model/problems.js';
import { type Tags, missingTags, tagValue } from '../../../model/tags.js';
import { type Entry, entryFor, hasJoined, isOurs, rivalOf } from '../ledger.js';
import type { Absence } from '../memory.js';
import { about } from './troubles.js';
import type { ClusterBuilder } from './types.js';

/**
 * CreateTags overwrites, and a read may be stale. So a key that could be the user's is written only after every look
 * for this long has found it absent.
 */
const CONFIRM_SECONDS = 10;
const LOOK_SECONDS = 3;

const pairsText = (tags: Tags): string => someOf(Object.entries(tags).map(([key, value]) => quote(`${key}=${value}`)));

interface Gaps {
  absent: Tags;
  /** Sentences about keys that have, or are to have, another value. */
  conflicts: string[];
  /** A key still shows an old value that Muster is taking off. */
  passing: boolean;
}

/** Until this time, a stale read may still show a tag that Muster has taken off. */
const fadesAt = (builder: ClusterBuilder, entry: Entry | undefined): number =>
  (entry?.returnedAt ?? -Infinity) + builder.input.timing.minute;

function gapsOf(builder: ClusterBuilder, resourceId: string, wanted: Tags, entries: Entry[]): Gaps {
  const { observed, record, readAt } = builder.input;
  const actual = observed.network.tags.get(resourceId) ?? {};
  const isPassing = (entry: Entry): boolean =>
    entry.clusters.every((name) => name === record.name) &&
    (entry.returnedAt === undefined ? isOurs(entry) : readAt < fadesAt(builder, entry));
  const absent: [string, string][] = [];
  const conflicts: string[] = [];
  let passing = false;
  for (const [key, value] of Object.entries(missingTags(wanted, actual))) {
    const found = tagValue(actual, key);
    const entry = entryFor(entries, key, found);
    const rival = rivalOf(entries, record.name, key, value);
    const conflict = `${quote(key)} on ${resourceId} cannot be ${quote(value)}`;
    if (rival) conflicts.push(`${conflict}: the Cluster ${someOf(rival.clusters)} wants ${quote(rival.value)}.`);
    else if (found === undefined) absent.push([key, value]);
    else if (entry && isPassing(entry)) passing = true;
    else conflicts.push(`${conflict}: it is ${quote(found)}, and Muster never overwrites a value.`);
  }
  return { absent: Object.fromEntries(absent), conflicts, passing };
}

function reportMissing(builder: ClusterBuilder, resourceId: string, wanted: Tags): void {
  const { now, timing, place } = builder.input;
  const message = `${resourceId} does not exist in ${place.region}; correct it, or take it out of shared.`;
  const id = `tags ${resourceId}`;
  ensure(builder, {
    id,
    desired: wanted,
    met: false,
    blocked: { reason: 'ResourceMissing', message },
    drift: { type: 'SharedTagMissing', resourceId, message },
  });
  // EC2 may not show a new resource yet, so poll for a minute. After that, the sweep is soon enough.
  const since = builder.reconcileState.checks[id]?.unmetSince ?? now;
  if (now < since + timing.minute) builder.poll(since, LOOK_SECONDS * timing.second);
}

function ensureSharedTags(builder: ClusterBuilder, resourceId: string, wanted: Tags): Absence | undefined {
  const { observed, record, readAt, timing } = builder.input;
  const before = record.memory?.absences?.[resourceId];
  const entries = observed.ledger.get(resourceId) ?? [];
  const joined = hasJoined(entries, record.name, wanted);
  if (!joined) {
    const summary = `note in the ledger that ${resourceId} is to have ${pairsText(wanted)}`;
    const fix = { step: 'Borrow', summary, resourceId, tags: wanted } as const;
    ensure(builder, { id: `borrow ${resourceId}`, desired: wanted, met: false, fix });
  }
  if (observed.network.missing.has(resourceId)) {
    reportMissing(builder, resourceId, wanted);
    return undefined;
  }

  const { absent, conflicts, passing } = gapsOf(builder, resourceId, wanted, entries);
  if (conflicts.length > 0) {
    const message = someOf(conflicts, 3, ' ');
    builder.troubles.push({ reason: 'TagConflict', message });
    builder.flag({ type: 'SharedTagMissing', resourceId, about: 'conflict', action: 'none', message });
  }

  const pairs = Object.entries(absent);
  const allOurs = pairs.every(([key, value]) => entryFor(entries.filter(isOurs), key, value));
  // A conflict is remembered too, so that one read without the user's value does not get it overwritten.
  const wary = conflicts.length > 0 || (pairs.length > 0 && (!allOurs || before !== undefined));
  const keys = digest(Object.keys(absent).sort(), 8);
  const absence = wary ? { keys, since: before?.keys === keys ? before.since : readAt } : undefined;
  const confirmed = !absence || readAt >= absence.since + CONFIRM_SECONDS * timing.second;
  const summary = `tag ${resourceId} with ${pairsText(pairs.length > 0 ? absent : wanted)}`;
  // A paused plan needs the action, to say what it is not doing.
  const mayTag = builder.paused || (pairs.length > 0 && joined && confirmed);
  ensure(builder, {
    id: `tags ${resourceId}`,
    desired: wanted,
    met: pairs.length === 0 && !passing,
    fix: mayTag ? { step: 'Tag', summary, resourceId, tags: absent } : undefined,
    goal: summary,
    slow: mayTag ? undefined : { every: LOOK_SECONDS * timing.second },
    drift: { type: 'SharedTagMissing', resourceId, message: `${resourceId} has lost the tag ${pairsText(absent)}.` },
  });
  // A tool that removes the tag at once never lets it be seen. Repeated successful writes show that it was there.
  const checkState = builder.reconcileState.checks[`tags ${resourceId}`]!;
  if ((checkState.tries ?? 0) >= REPAIRS_BEFORE_CONFLICT - 1) checkState.seen = true;

  for (const [key, value] of Object.entries(wanted)) {
    const lookAt = fadesAt(builder, entryFor(entries, key, value));
    if (readAt < lookAt) builder.waitUntil(lookAt);
  }
  return absence;
}

/** @returns the absences to remember. */
export function ensureShared(builder: ClusterBuilder, shared: Map<string, Tags>): Record<string, Absence> {
  const absences: Record<string, Absence> = {};
  for (const [resourceId, wanted] of shared) {
    const absence = about(builder, resourceId, () => ensureSharedTags(builder, resourceId, wanted));
    if (absence) absences[resourceId] = absence;
  }
  return absences;
}
