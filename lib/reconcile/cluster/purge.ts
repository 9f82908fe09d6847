/** One pass of the teardown loop, as a step of a Cluster's deletion. */
import type { ClusterEnding } from '../../model/cluster-memory.js';
import type { MachineMemory } from '../../model/machine-memory.js';
import { profilePath } from '../../model/names.js';
import { someOf } from '../../model/phrases.js';
import { quote } from '../../model/problems.js';
import { TAG, tagValue } from '../../model/tags.js';
import { backoff } from '../../model/timing.js';
import type { Entrant } from '../../plan/dependants.js';
import type { ClusterAction } from '../../plan/cluster/types.js';
import { mayEndCluster } from '../../plan/cluster/gate.js';
import { granted } from '../../plan/gate/types.js';
import { type Match, type PassReport, clusterSelector, judge, teardownPass, whatBlocks } from '../../teardown/index.js';
import { OutOfTime } from '../../teardown/scope.js';
import { type Census, takeCensus } from '../census.js';
import type { Context } from '../context.js';
import { Withdrawn, confirm } from '../gate.js';
import { parseSharedRows } from './ledger.js';
import { type ClusterTurn, labels, memoryOf, reachOf } from './owned.js';

const BLOCKERS_NAMED = 50;
const BLOCKER_CHARACTERS = 400;

/** What an item or its record still needs. */
function heldBy({ item, record }: Entrant): (string | undefined)[] {
  const spec = item.state === 'valid' ? item.spec : undefined;
  if (spec?.kind === 'Cluster') return spec.shared ?? [];
  if (record.kind === 'InstanceProfile') return record.status.phase === 'Deleted' ? [] : [record.name];
  if (record.kind !== 'Machine') return [];
  const { instance } = (record.memory ?? {}) as MachineMemory;
  const given = spec?.kind === 'Machine' ? [spec.elasticIp, ...(spec.volumes ?? []).map((one) => one.volumeId)] : [];
  return [instance?.id, ...(instance?.parts ?? []), ...given];
}

function spareList({ subjects, privateRows }: Census, borrowed: string[]): Map<string, string> {
  const spare = new Map<string, string>();
  for (const entrant of subjects) {
    const { kind, name } = entrant.record;
    for (const id of heldBy(entrant)) if (id !== undefined) spare.set(id, `is held by the ${kind} ${name}`);
  }
  for (const id of [...borrowed, ...parseSharedRows(privateRows).ledger.keys()]) spare.set(id, 'was lent as shared');
  return spare;
}

/** Another deployment may use the same id; and a machine whose record was lost has not been given up. */
function whyOwned({ tags, path }: Match, { place }: Context, machines: Set<string | undefined>): string | undefined {
  const deployment = tagValue(tags, TAG.deployment);
  const elsewhere = path?.startsWith('/muster/') && path !== profilePath(place);
  if (deployment === undefined) return undefined;
  if (deployment !== place.deployment || elsewhere) return `belongs to another deployment, ${quote(deployment)}`;
  const machine = tagValue(tags, TAG.machine);
  return machines.has(machine) ? `belongs to the Machine ${machine}` : undefined;
}

/** Asks the gate before each write. Once it says no, the pass ends as its deadline would end it. */
function watchdog(turn: ClusterTurn): { check(): Promise<void>; stopped(): boolean } {
  const { cause } = memoryOf(turn).ending!;
  let stopped = false;
  return {
    stopped: () => stopped,
    async check() {
      if (stopped) throw new OutOfTime();
      await confirm(turn, (fresh) => {
        const request = granted(mayEndCluster(fresh));
        // Another removal is another item's, which may ask for less.
        return request?.action === 'purge' && (fresh.item.state !== 'absent' || request.id === cause);
      }).catch((error: unknown) => {
        stopped = true;
        throw error instanceof Withdrawn ? new OutOfTime() : error;
      });
    },
  };
}

function afterPass(ending: ClusterEnding, report: PassReport, { timing }: Context, now: number): ClusterEnding {
  const { blocked, progress } = ending.purging ?? {};
  const verdict = judge(report, progress, now, timing.second);
  if (verdict.state === 'finished') {
    const left = report.kept.length > 0 ? `The purge kept, as data or as others': ${labels(report.kept)}.` : undefined;
    return { ...ending, purging: undefined, outcome: { left } };
  }
  if (verdict.state === 'working') {
    return { ...ending, purging: { progress: verdict.progress, nextAt: now + verdict.pauseMs, blocked } };
  }
  const count = (blocked?.count ?? 0) + 1;
  const blockers = whatBlocks(report).map((one) => one.slice(0, BLOCKER_CHARACTERS));
  const message = `The purge is blocked: ${someOf(blockers, BLOCKERS_NAMED, '; ')}.`;
  const nextAt = now + backoff(count, 2 * timing.minute, 2, 60 * timing.minute);
  return { ...ending, purging: { nextAt, blocked: { count, message } } };
}

export async function purgeOnce(turn: ClusterTurn, action: Extract<ClusterAction, { step: 'Purge' }>): Promise<void> {
  const { ctx } = turn;
  const memory = memoryOf(turn);
  const reach = reachOf(ctx);
  const census = await takeCensus(ctx);
  const living = census.subjects.filter(
    ({ item, record }) => record.kind === 'Machine' && item.state !== 'absent' && record.status.phase !== 'Deleted',
  );
  const machines = new Set(living.map(({ record }) => record.name));
  const guard = watchdog(turn);
  try {
    const report = await teardownPass({
      ...reach,
      selector: clusterSelector(action.clusterId, action.alsoMatch),
      data: action.data,
      spare: spareList(census, memory.borrowed),
      owned(matches) {
        const owned = new Map<string, string>();
        for (const match of matches) {
          const why = whyOwned(match, ctx, machines);
          if (why) owned.set(match.id, why);
        }
        return Promise.resolve(owned);
      },
      beforeWrite: () => guard.check(),
      onProgress: ({ type, id }) => ctx.log.info(`purged ${type} ${id}`, { clusterId: action.clusterId }),
    });
    if (!guard.stopped()) turn.remember({ ...memory, ending: afterPass(memory.ending!, report, ctx, ctx.now()) });
  } catch (error) {
    if (!guard.stopped()) throw error;
  }
}
