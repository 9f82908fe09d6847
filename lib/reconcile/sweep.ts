/** Finds all that events would have told of, and more. It reads EC2 and IAM, and leaves every change to the workflows. */
import { updateRow } from '../aws/dynamodb.js';
import type { MachineMemory } from '../model/machine-memory.js';
import { isKind } from '../model/names.js';
import { type Hints, type StateRecord, keyText } from '../model/record.js';
import { PHASES } from '../model/status.js';
import { MINUTE_MS } from '../model/timing.js';
import { judgeReaping } from '../plan/reaper.js';
import { tidyBrake } from './brake-upkeep.js';
import type { Context } from './context.js';
import { CONTROL_KEY, alignPause } from './control.js';
import { each } from './each.js';
import { SEATS_KEY, correctSeats } from './machine/seats.js';
import { type Comparison, compareAll } from './sweep/compare.js';
import { flagStrays } from './sweep/flag-strays.js';
import { type Survey, listEverything } from './sweep/listing.js';
import { stateTable } from './tables.js';
import { reportUnknownKind, unknownKindContent } from './unknown-kind.js';
import { wake } from './wake.js';

/** Within the function's timeout. What is left still differs at the next sweep. */
const WAKING_MS = 3 * MINUTE_MS;

/** Stores the sweep and the reaper's count together, so that of two sweeps at once only one gives leave to reap. */
async function countSweep(
  ctx: Context,
  { control }: Survey,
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

const recordsOf = ({ listing }: Survey): StateRecord[] => [...listing.subjects.values()].map(({ record }) => record);

function measure(ctx: Context, survey: Survey): void {
  const records = recordsOf(survey);
  const phases = records.filter(({ kind }) => kind === 'Machine').map(({ status }) => status.phase);
  // CloudWatch bills each metric, and these would be most of the cost at rest.
  const counted = ctx.settings.dashboard || ctx.settings.phaseMetrics ? PHASES.filter((one) => one !== 'Deleted') : [];
  for (const phase of counted) ctx.metric(`Machines${phase}`, phases.filter((one) => one === phase).length);
  // The silent-sweep alarm counts the samples of this one.
  ctx.metric('MachinesNotReady', phases.filter((phase) => phase !== 'Ready' && phase !== 'Deleted').length);
  const holders = [...records, ...survey.listing.privateRows];
  ctx.metric('OpenFindings', holders.flatMap(({ findings }) => findings ?? []).length);
}

async function countSeats(ctx: Context, { listing, broken, startedAt }: Survey): Promise<void> {
  if (broken.size > 0) return;
  const seated = [...listing.subjects.values()].filter(
    ({ record }) => record.kind === 'Machine' && (record.memory as MachineMemory | undefined)?.seat,
  );
  await correctSeats(
    ctx,
    listing.privateRows.find(({ name }) => name === SEATS_KEY.name) ?? {},
    seated.length,
    startedAt,
  );
}

export async function sweep(ctx: Context): Promise<{ woken: number }> {
  const survey = await listEverything(ctx);
  const comparison = await compareAll(ctx, survey);
  const { permits, halt } = await countSweep(ctx, survey, comparison);

  // The earliest first: launch slots fall due in order.
  const due = [
    ...new Set([...permits.keys(), ...comparison.due.sort((a, b) => (a.revisitAt ?? 0) - (b.revisitAt ?? 0))]),
  ];
  const odd = [...survey.listing.subjects.values()].filter(
    (subject) =>
      !isKind(subject.record.kind) && !survey.broken.has(keyText(subject.record)) && unknownKindContent(subject),
  );
  const chores = new Map<string, () => Promise<unknown>>([
    ['strays', () => flagStrays(ctx, survey, halt)],
    ['pause', () => alignPause(ctx, survey.listing.privateRows)],
    ['brake', () => tidyBrake(ctx, survey.brake, recordsOf(survey), survey.startedAt)],
    ['seats', () => countSeats(ctx, survey)],
    ...due.map(
      (record) =>
        [
          keyText(record),
          () => wake(ctx, record, { ...comparison.hints.get(record), ...permits.get(record) }),
        ] as const,
    ),
    ...odd.map(({ record }) => [keyText(record), () => reportUnknownKind(ctx, record)] as const),
  ]);
  const undone = await each(chores, async ([, chore]) => ctx.now() < survey.startedAt + WAKING_MS && chore());

  const failures = [...comparison.failures, ...undone.map(({ entry: [key], error }) => ({ key, error }))];
  for (const { key, error } of failures) ctx.log.error('the sweep passed over this', { key, error });
  if (failures[0])
    throw new Error(`The sweep passed over ${failures.length}, such as ${failures[0].key}.`, {
      cause: failures[0].error,
    });
  // Only a whole sweep is measured: the alarm on a silent sweep then covers one that keeps failing, too.
  measure(ctx, survey);
  return { woken: due.length };
}
