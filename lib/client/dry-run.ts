/** What a delete, a replacement or a resume would end: the gate, asked about tables that are changed only in memory. */
import { fromAttributes } from '../model/attributes.js';
import type { BrakeState } from '../model/brake.js';
import { readItem } from '../model/item.js';
import type { Key } from '../model/names.js';
import { keyText } from '../model/record.js';
import { isEngaged } from '../plan/gate/brake.js';
import { type PendingEnding, asIfRemoved, pendingEndings } from '../plan/pending.js';
import type { Change } from './changes.js';
import type { Snapshot } from './pending.js';

export interface DryRun {
  endings: PendingEnding[];
  /** `none`: the deployment has no brake. `engaged`: it already is. `engages`: it would be. */
  brake: 'none' | 'clear' | 'engages' | 'engaged';
}

type Subjects = Snapshot['subjects'];

const WOULD_ENGAGE = 'The brake would engage, and hold it until muster approve.';

const unpaused = (subjects: Subjects): Subjects => subjects.map((subject) => ({ ...subject, paused: false }));

function brakeAfter(snapshot: Snapshot, subjects: Subjects): DryRun['brake'] {
  if (!snapshot.settings.brake) return 'none';
  const brake: BrakeState = subjects[0]?.brake ?? { entries: new Map() };
  if (brake.unreadable || isEngaged(brake, snapshot)) return 'engaged';
  const entries = new Map(brake.entries);
  // The brake counts during a pause too, but an ending shows only its first hold, which would be the pause.
  const waiting = pendingEndings(unpaused(subjects), snapshot).filter(({ heldBy }) => heldBy === 'delay');
  const alreadyCounted = new Set([...entries.values()].filter(({ wentAt }) => wentAt === undefined).map(keyText));
  for (const { kind, name } of waiting.filter((ending) => !alreadyCounted.has(keyText(ending)))) {
    entries.set(keyText({ kind, name }), { kind, name, countedAt: snapshot.now });
  }
  return isEngaged({ entries }, snapshot) ? 'engages' : 'clear';
}

/** @param keys only their endings are listed; without it, all are. */
function dryRun(snapshot: Snapshot, subjects: Subjects, keys?: Set<string>): DryRun {
  const brake = brakeAfter(snapshot, subjects);
  const endings = pendingEndings(subjects, snapshot)
    .filter((ending) => keys?.has(keyText(ending)) ?? true)
    .map((ending): PendingEnding =>
      brake === 'engages' && ending.heldBy === 'delay'
        ? { ...ending, heldBy: 'approval', message: WOULD_ENGAGE }
        : ending,
    );
  return { endings, brake };
}

export function dryRunDelete(snapshot: Snapshot, keys: Key[]): DryRun {
  const removed = new Set(keys.map(keyText));
  const subjects = snapshot.subjects.map((subject) =>
    removed.has(keyText(subject.record)) ? asIfRemoved(subject, snapshot.now) : subject,
  );
  return dryRun(snapshot, subjects, removed);
}

export function dryRunPut(snapshot: Snapshot, { key, after = {} }: Change): DryRun {
  const item = readItem(fromAttributes(after), snapshot.settings);
  const subjects = snapshot.subjects.map((subject) =>
    keyText(subject.record) === keyText(key) ? { ...subject, item } : subject,
  );
  return dryRun(snapshot, subjects, new Set([keyText(key)]));
}

export const dryRunResume = (snapshot: Snapshot): DryRun => dryRun(snapshot, unpaused(snapshot.subjects));
