/** P4: tags put on the user's resources come off again, and the user's own stay. */
import type { CallRecord } from '../../../lib/local/runtime.js';
import { fromTagList } from '../../../lib/model/tags.js';
import { STEP_TIMEOUT_MS } from '../../../lib/model/timing.js';
import { FOREIGN_KEY } from '../outsiders.js';
import { SHARED } from '../user-resources.js';
import type { Witness } from '../witness.js';
import { sharedPairs } from './desired.js';
import type { Outstanding } from './outstanding.js';

interface Provenance {
  /** `either`: both have set this very pair, and nothing can tell whose it is. */
  by: 'user' | 'muster' | 'either';
  at: number;
}

const resourcesOf = (call: CallRecord): string[] => (call.params.Resources as string[] | undefined) ?? [];
const isShared = (id: string): boolean => (SHARED as readonly string[]).includes(id);

export function watchBorrowed(witness: Witness): Outstanding {
  const { journal, timeline, world, steps } = witness;
  const provenance = new Map<string, Provenance>();
  const clusters = (): string[] => journal.names('Cluster');
  for (const id of SHARED)
    for (const key of Object.keys(world.account.tagsOf(id))) provenance.set(`${id} ${key}`, { by: 'user', at: 0 });

  function wasEverWanted(pair: string[]): boolean {
    const specs = clusters().flatMap((name) => journal.of('Cluster', name).flatMap(({ spec }) => spec ?? []));
    return specs.flatMap(sharedPairs).some((one) => one.join() === pair.join());
  }

  /**
   * Whether Muster's ledger lists the tag. It is read only to see whether Muster had set a tag that the user then sets
   * too.
   */
  function isInLedger(id: string, key: string, value: string): boolean {
    const entries = world.deployment.state.get(id, 'muster:ledger')?.entries as
      { key: string; value: string }[] | undefined;
    return entries?.some((entry) => entry.key === key && entry.value === value) ?? false;
  }

  function onUsersTag(id: string, key: string, value: string): void {
    const contested = wasEverWanted([id, key, value]) && (isInLedger(id, key, value) || witness.forgotAt > 0);
    provenance.set(`${id} ${key}`, { by: contested ? 'either' : 'user', at: Date.now() });
  }

  function onMustersTag(id: string, key: string, value: string): void {
    const had = timeline.previous.tags.get(id)?.[key];
    const earlier = had === undefined ? undefined : provenance.get(`${id} ${key}`);
    // CreateTags cannot be conditional, so Muster is excused for overwriting a tag that was set after its last read.
    const raced = earlier && earlier.at >= Math.min(...clusters().map((name) => steps.oldest(name))) - witness.staleMs;
    if (!wasEverWanted([id, key, value])) witness.violate('P4', `no cluster asked for ${key}=${value} on ${id}`);
    if (earlier && earlier.by !== 'muster' && had !== value && !raced)
      witness.violate('P4', `the user's ${key}=${had} on ${id} was overwritten with ${value}`);
    if (earlier?.by === 'user' && had === value && !raced) return;
    const by = earlier && earlier.by !== 'muster' && had === value ? 'either' : 'muster';
    provenance.set(`${id} ${key}`, { by, at: Date.now() });
  }

  function onMustersRemoval(id: string): void {
    for (const [key, value] of Object.entries(timeline.previous.tags.get(id) ?? {})) {
      const isUsers = isShared(id) ? provenance.get(`${id} ${key}`)?.by === 'user' : key === FOREIGN_KEY;
      if (isUsers && timeline.now.tags.get(id)?.[key] === undefined)
        witness.violate('P4', `the user's ${key}=${value} was taken off ${id}`);
    }
  }

  witness.on('write', (call) => {
    if (call.action === 'DeleteTags' && call.caller !== 'user') resourcesOf(call).forEach(onMustersRemoval);
    if (call.action !== 'CreateTags') return;
    for (const id of resourcesOf(call).filter(isShared)) {
      for (const [key, value] of Object.entries(fromTagList(call.params.Tags as [])))
        (call.caller === 'user' ? onUsersTag : onMustersTag)(id, key, value);
    }
  });

  /**
   * Whether the cluster may still have this tag: one that its item asks for, or, while it is paused, invalid or being
   * deleted, one that it ever asked for.
   */
  function mayKeep(name: string, pair: string[]): boolean {
    const { spec } = journal.latest('Cluster', name);
    const phase = world.status(name, 'Cluster')?.phase ?? 'Deleted';
    if (phase === 'Deleted') return false;
    const isReconciled = spec && !spec.paused && phase !== 'Deleting';
    const specs = isReconciled ? [spec] : journal.of('Cluster', name).flatMap((version) => version.spec ?? []);
    return specs.flatMap(sharedPairs).some((one) => one.join() === pair.join());
  }

  return () =>
    SHARED.flatMap((id) =>
      Object.entries(world.account.tagsOf(id)).flatMap(([key, value]) => {
        const { by, at = 0 } = provenance.get(`${id} ${key}`) ?? {};
        // The ledger is lost with the state table, so a tag that was set by then, or was about to be, may be left
        // behind.
        const forgotten = at <= witness.forgotAt + STEP_TIMEOUT_MS;
        if (by !== 'muster' || forgotten || clusters().some((name) => mayKeep(name, [id, key, value]))) return [];
        return [`P4: ${key}=${value} has not been taken off ${id}`];
      }),
    );
}
