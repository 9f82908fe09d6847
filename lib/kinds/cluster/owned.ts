/** Searches of the whole account for what carries a cluster's tags. They change nothing. */
import type { ActionContext } from '../../engine/controller.js';
import { someOf } from '../../model/phrases.js';
import { STEP_TIMEOUT_MS } from '../../model/timing.js';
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
  const again = failedListings.some(({ transient }) => transient) && failedSearches < SEARCHES;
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
  const spared = whySpared(clusterId, await search(step, clusterId));
  step.remember({ ...memoryOf(step), vetted: true, spared });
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
