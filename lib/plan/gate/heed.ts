/** Writes the gate's verdict into a plan: the status, the findings, the waits and the brake's ticket. */
import type { Item } from '../../model/item.js';
import { ITEM } from '../../model/record.js';
import type { FindingType, Reason, Status } from '../../model/status.js';
import type { Draft } from '../draft.js';
import type { Flag } from '../findings.js';
import type { Action } from '../plan.js';
import { type Hold, type Request, type Stake, type Verdict, granted } from './types.js';

type AnyDraft = Pick<
  Draft<Item, unknown, unknown, Action>,
  'situation' | 'books' | 'paused' | 'troubles' | 'underWay' | 'reapable' | 'flag' | 'waitUntil'
>;

const REASONS: Partial<Record<Hold['by'], Reason>> = {
  pause: 'Paused',
  itemPause: 'Paused',
  reaper: 'ItemMissing',
  approval: 'AwaitingApproval',
  instance: 'InstanceDisowned',
};

const WHAT_HAPPENED: Partial<Record<Request['cause'], string>> = {
  expired: 'It has expired',
  replaced: 'Its replacement is due',
};

/** Flags something that needs a permit. The sweep gives one after the grace period, if the hourly cap allows. */
export function offerToReaper(draft: AnyDraft, id: string, flag: Omit<Flag, 'action'>): void {
  const { now, settings, timing } = draft.situation;
  const { since } = draft.flag({ ...flag, action: settings.reaper.mode === 'reap' ? 'reap' : 'none' });
  if (!draft.paused) draft.reapable.push({ id, due: now >= Date.parse(since) + timing.grace });
}

/** The brake tells an expiry that came in its own time from one that was edited into the past by this. */
export function noteExpiry({ books, situation }: AnyDraft, { expiresAt = Infinity }: Pick<Stake, 'expiresAt'>): void {
  if (expiresAt <= situation.readAt) return;
  books.expiresAt = situation.settings.brake && expiresAt < Infinity ? expiresAt : undefined;
}

/**
 * @param orphanType the finding for an item that is absent with no removal seen.
 * @returns the request, if it may be carried out.
 */
export function heed(draft: AnyDraft, verdict: Verdict, orphanType: FindingType): Request | undefined {
  const { request, holds, ticket } = verdict;
  draft.books.ticket = ticket;
  if (!request) return undefined;
  const { cause, action, resourceId } = request;
  const isHeldBy = (...what: Hold['by'][]): boolean => holds.some(({ by }) => what.includes(by));
  draft.paused ||= isHeldBy('itemPause');
  if (cause === 'orphaned' && !isHeldBy('stream', 'reaper')) draft.books.permitted = true;

  for (const { by, message, until } of holds) {
    const reason = REASONS[by];
    if (until !== undefined) draft.waitUntil(until);
    if (by === 'delay') draft.underWay.push(`${action} ${resourceId}, after the brake's delay`);
    if (by === 'stream') draft.reapable.push({ id: ITEM, due: false });
    if (by === 'reaper') {
      const flag = { type: orphanType, resourceId, message };
      if (draft.books.unconfirmed) draft.flag({ ...flag, action: 'none' });
      else offerToReaper(draft, ITEM, flag);
    }
    // What only the reaper could end is not held by a pause yet.
    if (!reason || (reason === 'Paused' && isHeldBy('stream', 'reaper'))) continue;
    draft.troubles.push({
      reason,
      message: reason === 'Paused' ? `${WHAT_HAPPENED[cause] ?? 'The item was deleted'}. ${message}` : message,
    });
  }
  return granted(verdict);
}

/** The status of something whose deletion the gate holds. A trouble, if there is one, gives the reason. */
export function heldStatus({ situation, troubles, underWay }: AnyDraft): Status {
  const { status } = situation.record;
  if (underWay[0] || troubles[0]?.reason === 'AwaitingApproval')
    return { ...status, phase: 'Deleting', reason: 'Updating', message: `Muster is about to ${underWay[0]}.` };
  return { ...status, phase: troubles.length > 0 && status.phase !== 'Deleting' ? 'Degraded' : status.phase };
}
