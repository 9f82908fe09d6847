/** How the books that every kind keeps follow edits, attempts and failures. */
import { type Item, termsOf } from '../model/item.js';
import type { Books, Setback, Track } from '../model/record.js';
import type { Trouble } from '../model/status.js';
import { SECOND_MS, type Timing, backoff } from '../model/timing.js';
import type { Action, Subject } from './plan.js';

const mapTracks = (books: Books, change: (track: Track) => Track): Books['tracks'] =>
  Object.fromEntries(Object.entries(books.tracks).map(([id, track]) => [id, change(track)]));

/** @returns the books brought up to the item, and whether an edit or `muster retry` has ended every pause. */
export function openBooks(
  { item, record, readAt }: Subject<Item, unknown>,
  now: number,
): { books: Books; fresh: boolean } {
  const books = { ...record.books };
  let fresh = (record.retryAt ?? 0) > (books.retriedAt ?? 0);
  books.retriedAt = record.retryAt;
  if (record.restoredAt !== books.restoredAt) {
    Object.assign(books, { restoredAt: record.restoredAt, unconfirmed: true, permitted: undefined });
  }
  if (item.state === 'absent') {
    fresh ||= books.absentSince === undefined;
    books.absentSince ??= now;
  } else {
    const edited = item.hash !== books.itemHash || books.absentSince !== undefined;
    const removedBy = record.removal ? record.removal.at + SECOND_MS : 0;
    const putBack = removedBy <= readAt && removedBy > (books.itemSince ?? 0);
    if (edited || putBack) books.itemSince = readAt;
    if (item.state === 'valid' && (edited || books.unconfirmed)) books.termsSince = readAt;
    if (item.state === 'valid') Object.assign(books, { terms: termsOf(item.spec), unconfirmed: undefined });
    Object.assign(books, { itemHash: item.hash, itemPaused: item.paused || undefined });
    Object.assign(books, { absentSince: undefined, permitted: undefined });
    fresh ||= edited;
  }
  if (!fresh) return { books, fresh };
  const tracks = mapTracks(books, ({ want, seen }) => ({ want, seen }));
  return { books: { ...books, tracks, setback: undefined }, fresh };
}

export function noteDone(books: Books, { concern }: Action, now: number): Books {
  const track = concern === undefined ? undefined : books.tracks[concern];
  if (concern === undefined || !track) return books;
  const tried = { ...track, tries: (track.tries ?? 0) + 1, triedAt: now, setback: undefined };
  return { ...books, tracks: { ...books.tracks, [concern]: tried } };
}

export function noteFailed(books: Books, { step, concern }: Omit<Action, 'summary'>, trouble: Trouble): Books {
  const after = (before?: Setback): Setback => ({
    ...trouble,
    step,
    failures: before?.step === step ? before.failures : 0,
  });
  const track = concern === undefined ? undefined : books.tracks[concern];
  if (concern === undefined || !track) return { ...books, setback: after(books.setback) };
  return { ...books, tracks: { ...books.tracks, [concern]: { ...track, setback: after(track.setback) } } };
}

/** A step's retries are spent: what it failed at is put off, for longer each time, and the rest goes on. */
export function noteGivenUp(books: Books, step: string, now: number, timing: Timing): Books {
  const isOpen = (setback?: Setback): setback is Setback => setback?.step === step && setback.until === undefined;
  const putOff = (setback: Setback): Setback => {
    const failures = setback.failures + 1;
    return { ...setback, failures, until: now + backoff(failures, timing.minute, 2, 15 * timing.minute) };
  };
  const tracks = mapTracks(books, (track) =>
    isOpen(track.setback) ? { ...track, setback: putOff(track.setback) } : track,
  );
  if (isOpen(books.setback)) return { ...books, tracks, setback: putOff(books.setback) };
  if (Object.values(books.tracks).some((track) => isOpen(track.setback))) return { ...books, tracks };
  const message = `The step ${step} timed out or crashed each time; its function's log has the cause.`;
  const { setback } = noteFailed(books, { step }, { reason: 'AwsError', message });
  return { ...books, setback: putOff(setback!) };
}
