/** All that Muster is about to end or is holding. It asks the gate, from the tables alone. */
import type { ClusterMemory } from '../model/cluster-memory.js';
import type { Cluster } from '../model/cluster.js';
import { type Item, type Reading, termsOf } from '../model/item.js';
import type { MachineMemory } from '../model/machine-memory.js';
import type { Machine } from '../model/machine.js';
import type { Key, Place } from '../model/names.js';
import { keyText } from '../model/record.js';
import type { Reason } from '../model/status.js';
import { SECOND_MS } from '../model/timing.js';
import { mayEndCluster } from './cluster/gate.js';
import type { Cause, Conditions, EndAction, Hold, Question, Verdict } from './gate/types.js';
import { mayEndInstance } from './machine/gate.js';
import type { Subject } from './plan.js';
import { mayEndProfile } from './profile.js';
import { hasBegun } from './sent.js';

export interface PendingEnding extends Key {
  cause: Exclude<Cause, 'stray'>;
  action: EndAction;
  /** An instance's id (or the token of a launch whose instance is not known yet), a cluster's id, or a profile's name. */
  resourceId: string;
  /** Absent if nothing holds it. `obstacle`: something that its status names, such as a denial or a missing image. */
  heldBy?: Hold['by'] | 'obstacle';
  message?: string;
  /** It counts towards the brake's `maxPerHour`. */
  counted: boolean;
  /** A call may have reached AWS, so it may be too late to call it off. */
  sent: boolean;
  /** Set while it awaits approval, also if something else holds it too. An approval names this. */
  ticket?: string;
}

type AnySubject = Subject<Item, unknown>;

/** Reasons that tell of the ending itself, or of an item that it is not about. */
const UNREMARKABLE = new Set<Reason | undefined>([
  undefined,
  'Paused',
  'AwaitingApproval',
  'ItemMissing',
  'Replacing',
  'Expired',
  'Updating',
  'PendingReplacement',
]);

/** The subject as it would be once its item is deleted and the stream has said so. */
export function asIfRemoved(subject: AnySubject, now: number): AnySubject {
  const { item, record } = subject;
  if (item.state === 'absent') return subject;
  const terms = item.state === 'valid' ? termsOf(item.spec) : undefined;
  const at = Math.max(now, (record.books.itemSince ?? 0) + SECOND_MS);
  return { ...subject, item: { state: 'absent' }, record: { ...record, removal: { at, paused: item.paused, terms } } };
}

function verdictOn(question: Question & { place: Place }, clusters: Map<string, { item: Reading<Cluster> }>): Verdict {
  const { record } = question;
  if (record.kind === 'Cluster') return mayEndCluster(question as Question<Cluster, ClusterMemory>);
  if (record.kind === 'InstanceProfile') return record.memory ? mayEndProfile(question) : { holds: [] };
  const machine = question as Question<Machine, MachineMemory> & { place: Place };
  return mayEndInstance({ ...machine, observed: { clusters } });
}

function endingOf({ item, record, brake }: AnySubject, { request, holds, ticket }: Verdict): PendingEnding[] {
  if (!request || request.cause === 'stray') return [];
  const { kind, name, status, describes, books } = record;
  const isCurrent = item.state === 'absent' ? books.absentSince !== undefined : describes === item.hash;
  const obstacle = isCurrent && !UNREMARKABLE.has(status.reason) ? { by: 'obstacle' as const, ...status } : undefined;
  const hold = holds[0] ?? obstacle;
  // A ticket that no workflow has stored yet will get another id.
  const isApprovable =
    holds.some(({ by }) => by === 'approval') && ticket?.id === books.ticket?.id && !brake?.unreadable;
  const { cause, action, resourceId, sudden } = request;
  const counted = sudden && (action === 'terminate' || action === 'purge');
  const held = { heldBy: hold?.by, message: hold?.message, ticket: isApprovable ? ticket?.id : undefined };
  return [{ kind, name, cause, action, resourceId, counted, sent: hasBegun(record), ...held }];
}

/** Only a read of EC2 can show a duplicate, so these come from the findings. */
function duplicatesOf({ record: { kind, name, findings }, paused }: AnySubject): PendingEnding[] {
  const end = { kind, name, cause: 'duplicate', action: 'terminate', counted: false, sent: false } as const;
  return findings
    .filter(({ type }) => type === 'DuplicateInstance')
    .map(({ resourceId, message }) => ({ ...end, resourceId, message, heldBy: paused ? 'pause' : 'reaper' }));
}

/** By kind and name. `subjects` must include the clusters, whose expiry is their machines' too. */
export function pendingEndings(subjects: AnySubject[], conditions: Conditions & { place: Place }): PendingEnding[] {
  const clusters = new Map(
    subjects
      .filter(({ record }) => record.kind === 'Cluster')
      .map(({ item, record }) => [record.name, { item: item as Reading<Cluster> }]),
  );
  return subjects
    .flatMap((subject) => [
      ...endingOf(subject, verdictOn({ ...subject, ...conditions }, clusters)),
      ...duplicatesOf(subject),
    ])
    .sort((a, b) => keyText(a).localeCompare(keyText(b), 'en', { numeric: true }));
}
