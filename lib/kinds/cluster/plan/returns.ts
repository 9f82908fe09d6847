/** Plans the removal of shared tags that a cluster no longer wants, from the ledger alone: EC2's reads may be stale. */
import { ensure } from '../../../engine/plan/check.js';
import type { Tags } from '../../../model/tags.js';
import { type Entry, dueAt, keptBy, outgrown } from '../ledger.js';
import { about } from './troubles.js';
import type { ClusterBuilder } from './types.js';

/** Past this many, resources that the ledger no longer ties to the cluster are forgotten. */
const MOST_BORROWED = 300;

/** @returns whether every tag that it does not want has been returned. */
export function returnTags(builder: ClusterBuilder, shared: Map<string, Tags> = new Map()): boolean {
  const { observed, record, now, timing } = builder.input;
  let done = true;
  for (const resourceId of record.memory?.borrowed ?? []) {
    const entries = observed.ledger.get(resourceId) ?? [];
    const wanted = shared.get(resourceId) ?? {};
    const kept = keptBy(entries, record.name, wanted);
    const due = Math.min(...kept.map((entry) => dueAt(entry, timing)));
    const action = { step: 'Return', resourceId, wanted } as const;
    if (outgrown(entries, record.name, wanted).length > 0 || kept.some(({ returnedAt }) => returnedAt === undefined)) {
      const fix = { ...action, summary: `return the tags that it no longer wants on ${resourceId}` };
      about(builder, resourceId, () =>
        ensure(builder, { id: `return ${resourceId}`, desired: wanted, met: false, fix }),
      );
      done = false;
    } else if (due > now) builder.waitUntil(due);
    else builder.act({ ...action, summary: `close the ledger's entries for tags returned from ${resourceId}` });
  }
  return done;
}

/** What to remember as `borrowed`. Former ones stay, because a timed-out step may yet write the cluster into a row. */
export function borrowedWith(builder: ClusterBuilder, shared: Map<string, Tags>): string[] {
  const { observed, record } = builder.input;
  const all = [...new Set([...(record.memory?.borrowed ?? []), ...shared.keys()])];
  const namesIt = ({ clusters, keeper }: Entry): boolean => [keeper, ...clusters].includes(record.name);
  const excess = all.length - MOST_BORROWED;
  return all.filter((id, index) => index >= excess || shared.has(id) || observed.ledger.get(id)?.some(namesIt));
}
