/** The gate, for a cluster: whether it may be taken down now, and what its purge may delete. */
import { mayEnd } from '../../../engine/plan/gate/index.js';
import { lastValidTerms } from '../../../engine/plan/gate/policy.js';
import { type Question, type Verdict, granted } from '../../../model/gate.js';
import { type Terms, expiryOf } from '../../../model/item.js';
import type { ClusterMemory } from '../memory.js';
import { type Cluster, alsoMatchProblems } from '../spec.js';

type ClusterQuestion = Question<Cluster, ClusterMemory>;

/** An item that was refused purges no more than the last one that was accepted. */
export function purgeOf({ record, settings }: ClusterQuestion, { purge: asked }: Terms): Cluster['purge'] {
  const { id = '', vetted, spared, refused } = record.memory ?? {};
  if (!asked || !settings.purge || !vetted || spared !== undefined) return false;
  const isSound = (purge: Cluster['purge']): boolean => alsoMatchProblems(purge, id).length === 0;
  const accepted = lastValidTerms(record, record.reconcileState).purge;
  return !refused && isSound(asked) ? asked : isSound(accepted) && accepted;
}

export function mayEndCluster(question: ClusterQuestion): Verdict {
  const { item, record } = question;
  const { id, claimed, ending } = record.memory ?? {};
  if (!claimed || id === undefined) return { holds: [] };
  return mayEnd(question, {
    resourceId: id,
    expiresAt: item.state === 'valid' ? expiryOf(item.spec) : undefined,
    actionOf: (_, terms) => (purgeOf(question, terms) && !ending?.outcome ? 'purge' : 'delete'),
  });
}

/** For tags that the item, as it is, does not want: those dropped from it, or all of them once it is to go. */
export function mayReturnTags(question: ClusterQuestion): boolean {
  const { item, paused } = question;
  const verdict = mayEndCluster(question);
  return verdict.request ? granted(verdict) !== undefined : !paused && (item.state === 'absent' || !item.paused);
}
