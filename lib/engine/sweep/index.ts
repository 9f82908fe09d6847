/** The periodic sweep: finds drift that no event reported. It only reads EC2 and IAM; workflows make the changes. */
import { updateRow } from '../../aws/dynamodb.js';
import { forEachSettled } from '../../model/lists.js';
import { type Hints, type StateRecord, keyText } from '../../model/record.js';
import { MINUTE_MS } from '../../model/timing.js';
import type { Context } from '../../store/context.js';
import { CONTROL_KEY, alignPause } from '../../store/control.js';
import { stateTable } from '../../store/tables.js';
import { tidyBrake } from '../brake-upkeep.js';
import { type Listing, type Surveyors, resourcesOf } from '../controller.js';
import { judgeReaping } from '../plan/reaper.js';
import { reportUnknownKind, unknownKindContent } from '../unknown-kind.js';
import { wake } from '../wake.js';
import { type Comparison, compareAll } from './compare.js';
import { listEverything } from './listing.js';
import { flagOrphans } from './orphans.js';

/** Within the function's timeout. What is left still differs at the next sweep. */
const WAKING_MS = 3 * MINUTE_MS;

/** Stores the sweep's number with the reaper's count, so that of two concurrent sweeps only one issues permits. */
async function countSweep(
  ctx: Context,
  { control }: Listing,
  { reapable, unjudged }: Comparison,
): Promise<{ permits: Map<StateRecord, Hints>; halt?: string }> {
  const now = ctx.now();
  const all = reapable.flatMap(({ candidates }) => candidates);
  const records = [...reapable.map(({ record }) => record), ...unjudged];
  const flagged = records.some(({ findings }) => findings.some(({ action }) => action === 'reap'));
  // A count that is short because a read failed must not slip under the cap.
  const candidates = { count: all.length + unjudged.length, due: all.filter(({ due }) => due).length, flagged };
  const { allowed, halt, reaped, haltedAt } = judgeReaping(control, candidates, ctx.settings, now, ctx.timing);
  const counted = await updateRow(stateTable(ctx), CONTROL_KEY, {
    set: { lastSweepAt: now, settings: ctx.settings, sweeps: control.sweeps + 1, reaped, haltedAt },
    when: 'attribute_not_exists(#sweeps) OR #sweeps = :sweeps',
    values: { sweeps: control.sweeps },
  });
  const permits = new Map<StateRecord, Hints>();
  for (const { record, candidates } of allowed && counted ? reapable : []) {
    const ids = candidates.filter(({ due }) => due).map(({ id }) => id);
    if (ids.length > 0) permits.set(record, { permit: { ids, at: now } });
  }
  return { permits, halt };
}

export async function sweep(surveyors: Surveyors, ctx: Context): Promise<{ woken: number }> {
  const listing = await listEverything(ctx);
  const records = [...listing.resources.values()].map(({ record }) => record);
  const comparison = await compareAll(ctx, surveyors, listing);
  const { permits, halt } = await countSweep(ctx, listing, comparison);

  // Earliest first, since waking may run out of time, and `revisitAt` can be a place in a queue.
  const due = [
    ...new Set([...permits.keys(), ...comparison.due.sort((a, b) => (a.revisitAt ?? 0) - (b.revisitAt ?? 0))]),
  ];
  const ofUnknownKind = [...listing.resources.values()].filter(
    (resource) =>
      !ctx.kinds.has(resource.record.kind) &&
      !listing.broken.has(keyText(resource.record)) &&
      unknownKindContent(resource),
  );
  const chores = new Map<string, () => Promise<unknown>>([
    ['orphans', () => flagOrphans(ctx, surveyors, listing, halt)],
    ['pause', () => alignPause(ctx, listing.privateRows)],
    ['brake', () => tidyBrake(ctx, listing.brake, records, listing.startedAt)],
    ...Object.entries(surveyors).map(
      ([kind, one]) => [kind, async () => one.tidy?.(ctx, listing, resourcesOf(listing, kind))] as const,
    ),
    ...due.map(
      (record) =>
        [
          keyText(record),
          () => wake(ctx, record, { ...comparison.hints.get(record), ...permits.get(record) }),
        ] as const,
    ),
    ...ofUnknownKind.map(({ record }) => [keyText(record), () => reportUnknownKind(ctx, record)] as const),
  ]);
  const undone = await forEachSettled(
    chores,
    async ([, chore]) => ctx.now() < listing.startedAt + WAKING_MS && chore(),
  );

  const failures = [...comparison.failures, ...undone.map(({ entry: [key], error }) => ({ key, error }))];
  for (const { key, error } of failures) ctx.log.error('the sweep passed over this', { key, error });
  if (failures[0])
    throw new Error(`The sweep passed over ${failures.length}, such as ${failures[0].key}.`, {
      cause: failures[0].error,
    });
  // Only a whole sweep is measured: the alarm on a silent sweep then covers one that keeps failing, too.
  for (const [kind, surveyor] of Object.entries(surveyors)) surveyor.measure?.(ctx, resourcesOf(listing, kind));
  ctx.metric('OpenFindings', [...records, ...listing.privateRows].flatMap(({ findings }) => findings ?? []).length);
  return { woken: due.length };
}
