/** The events that one change of a state table row stands for. */
import { DRIFT_DETECTED, DRIFT_RESOLVED, EVENT_VERSION, type MusterEvent, STATUS_CHANGED } from '../../model/events.js';
import { type StateRecord, publicRecord } from '../../model/record.js';
import type { Finding } from '../../model/status.js';

const onlyIn = (these: Finding[] = [], those: Finding[] = []): Finding[] =>
  these.filter((one) => !those.some(({ findingId }) => findingId === one.findingId));

export function eventsOf(
  before: StateRecord | undefined,
  after: StateRecord | undefined,
  deployment: string,
): MusterEvent[] {
  const common = { version: EVENT_VERSION, deployment } as const;
  const events: MusterEvent[] = [];
  for (const finding of onlyIn(after?.findings, before?.findings))
    events.push({ 'detail-type': DRIFT_DETECTED, detail: { ...common, ...finding } });
  for (const finding of onlyIn(before?.findings, after?.findings))
    events.push({ 'detail-type': DRIFT_RESOLVED, detail: { ...common, ...finding } });
  if (after?.sequence !== undefined && after.sequence !== before?.sequence) {
    const previousPhase = before?.sequence === undefined ? undefined : before.status.phase;
    events.push({
      'detail-type': STATUS_CHANGED,
      detail: { ...common, ...publicRecord(after), previousPhase, sequence: after.sequence },
    });
  }
  return events;
}
