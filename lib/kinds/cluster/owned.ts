/** Searches of the whole account for what carries a cluster's tags. They change nothing. */
import type { ActionContext } from '../../engine/controller.js';
import { someOf } from '../../model/phrases.js';
import { STEP_TIMEOUT_MS, backoff } from '../../model/timing.js';
import type { Context } from '../../store/context.js';
import {
  type FailedListing,
  type Named,
  type Reach,
  type Survey,
  clusterSelector,
  survey,
} from '../../teardown/index.js';
import type { ClusterMemory } from './memory.js';
import type { ClusterObserved } from './plan/types.js';
import type { Cluster } from './spec.js';

export type ClusterContext = ActionContext<Cluster, ClusterMemory, ClusterObserved>;

const SEARCHES = 3;
/** About three minutes of tries. Giving up turns purge off for good, but the cluster's machines wait meanwhile. */
const VET_OUTAGES = 8;
/** More names than this would crowd the record. */
const MOST_UNSEEN_BUCKETS = 200;
/** Leaves a step time for one slow call, and to store its result. */
const SEARCH_MS = (STEP_TIMEOUT_MS * 2) / 3;

export const reachOf = (ctx: Context): Reach => ({
  connection: ctx.aws,
  deadline: ctx.now() + SEARCH_MS,
  second: ctx.timing.second,
  now: () => ctx.now(),
});

/** An action runs only after its plan is stored, so the memory exists. */
export const memoryOf = ({ input }: ClusterContext): ClusterMemory => input.record.memory!;

const label = ({ type, id }: Named): string => (type === 'other' ? id : `${type} ${id}`);

export const labels = (resources: Named[]): string => someOf(resources.map(label), 12);

function unlisted(failed: FailedListing[]): string {
  const causes = failed.map(({ type, why }) => `${type} (${why})`);
  return someOf(causes, 2);
}

/** After a transient failure to list, throws so that the step is retried, up to `SEARCHES` tries in all. */
async function search(step: ClusterContext, clusterId: string): Promise<Survey> {
  const { matches, failedListings } = await survey({ ...reachOf(step.ctx), match: clusterSelector(clusterId) });
  const memory = memoryOf(step);
  const failedSearches = (memory.failedSearches ?? 0) + 1;
  const again = failedListings.some(({ transient, id }) => transient && !id) && failedSearches < SEARCHES;
  step.remember({ ...memory, failedSearches: again ? failedSearches : undefined });
  if (again) throw new Error(`Could not list ${unlisted(failedListings)}.`);
  return { matches: matches.filter(({ going }) => !going), failedListings };
}

function whySpared(clusterId: string, { matches, failedListings }: Survey): string | undefined {
  // The tagging API goes on listing what an earlier cluster of this id has purged.
  const users = matches.filter(({ type }) => type !== 'other');
  if (users.length > 0)
    return `It is never purged, because the id ${clusterId} was in use before it: ${labels(users)}.`;
  // Many accounts have a bucket whose own policy hides its tags, and a purge leaves such a bucket alone.
  const unseen = failedListings.filter(({ type, transient }) => type !== 'other' && (type !== 'bucket' || transient));
  if (unseen.length === 0) return undefined;
  return `It is never purged, because Muster could not tell whether the id ${clusterId} was in use before it: it could not list ${unlisted(unseen)}.`;
}

/** Decides, once, whether what carries an id that the user gave can be taken to be this cluster's. */
export async function vetId(step: ClusterContext, clusterId: string): Promise<void> {
  const { ctx } = step;
  const found = await survey({ ...reachOf(ctx), match: clusterSelector(clusterId) });
  const { vetting, ...memory } = memoryOf(step);
  const buckets = found.failedListings.flatMap(({ id, transient }) => (id && transient ? [id] : []));
  const unseenBuckets = buckets.length > 0 && buckets.length <= MOST_UNSEEN_BUCKETS ? buckets : undefined;
  const failedListings = found.failedListings.filter(({ id = '' }) => !unseenBuckets?.includes(id));

  const passing = failedListings.filter(({ type, transient }) => transient && type !== 'other');
  const outages = (vetting?.outages ?? 0) + (passing.some(({ throttled }) => !throttled) ? 1 : 0);
  if (passing.length > 0 && outages < VET_OUTAGES) {
    const tries = (vetting?.tries ?? 0) + 1;
    const nextAt = ctx.now() + backoff(tries, 2 * ctx.timing.second, 2, ctx.timing.minute);
    step.remember({ ...memory, vetting: { tries, outages, nextAt, why: unlisted(passing) } });
    return;
  }
  const spared = whySpared(clusterId, { matches: found.matches.filter(({ going }) => !going), failedListings });
  step.remember({ ...memory, vetted: true, spared, unseenBuckets });
}

export async function reportLeftovers(step: ClusterContext, clusterId: string): Promise<void> {
  const { matches, failedListings } = await search(step, clusterId);
  const sentences = [
    ...(matches.length > 0 ? [`Still tagged for it: ${labels(matches)}.`] : []),
    ...(failedListings.length > 0 ? [`Muster could not list ${unlisted(failedListings)}.`] : []),
  ];
  const cure = `To see what is left, run muster destroy --cluster ${clusterId}.`;
  const left = sentences.length > 0 ? [cure, ...sentences].join(' ') : undefined;
  const memory = memoryOf(step);
  step.remember({ ...memory, ending: { ...memory.ending!, outcome: { left } } });
}
