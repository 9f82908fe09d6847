/** A status shows one trouble, and a cluster may have one on each of its shared resources. */
import { someOf } from '../../../model/phrases.js';
import type { ClusterBuilder } from './types.js';

const TROUBLES_SHOWN = 8;

/** Runs `plan`, and makes each trouble that it finds name the resource, as AWS's errors do not. */
export function about<T>(builder: ClusterBuilder, resourceId: string, plan: () => T): T {
  const from = builder.troubles.length;
  const result = plan();
  for (const { reason, message } of builder.troubles.splice(from)) {
    builder.troubles.push({ reason, message: message.includes(resourceId) ? message : `${resourceId}: ${message}` });
  }
  return result;
}

/** Puts all the messages under the first one's reason. */
export function gatherTroubles({ troubles }: ClusterBuilder): void {
  const [first] = troubles;
  if (!first) return;
  // `Updating` says only that a check is slow, which adds nothing to the trouble that holds it up.
  const causes = troubles.filter(({ reason }) => reason !== 'Updating' || first.reason === 'Updating');
  const sentences = causes.map(({ message }) => (message.endsWith('.') ? message : `${message}.`));
  troubles.unshift({ reason: first.reason, message: someOf([...new Set(sentences)], TROUBLES_SHOWN, ' ') });
}
