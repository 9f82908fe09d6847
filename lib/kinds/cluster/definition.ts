/** The Cluster kind's entry in the registry. */
import type { Definition } from '../../model/kind.js';
import type { StateRecord } from '../../model/record.js';
import type { ClusterMemory } from './memory.js';
import { clusterPermissions } from './permissions.js';
import { mayEndCluster } from './plan/gate.js';
import { type Cluster, clusterProblems, clusterSchema } from './spec.js';

const admitsMachines = (record?: StateRecord): boolean =>
  record?.status.phase === 'Ready' || record?.status.phase === 'Degraded';

export const cluster: Definition<Cluster, ClusterMemory, 'cluster'> = {
  kind: 'Cluster',
  workflow: 'cluster',
  purpose: "Keeps one cluster's id and shared tags, and takes the cluster down.",
  schema: clusterSchema,
  problems: clusterProblems,
  terms: ({ purge }) => ({ purge }),
  references: [{ attribute: 'clusterId', kind: 'ClusterId' }],
  affects({ before, after }) {
    if (after?.sequence === undefined) return [];
    const edited = before?.reconcileState.itemHash !== after.reconcileState.itemHash;
    return edited || admitsMachines(before) !== admitsMachines(after) ? [{ target: after }] : [];
  },
  holds: ({ item }) => (item.state === 'valid' ? (item.spec.shared ?? []) : []),
  mayEnd: mayEndCluster,
  hasBegun: ({ ending }) => ending?.purging !== undefined || ending?.outcome !== undefined,
  steps: {
    Claim: { does: "Takes the cluster's id, unless another Cluster holds it." },
    Vet: { does: 'Searches the account for earlier use of an id that the user gave.' },
    Borrow: { does: 'Writes in the ledger which tags the cluster wants.' },
    Tag: { does: 'Puts missing tags on shared resources.' },
    Return: { does: 'Leaves the ledger, and takes off the tags that Muster added and no cluster wants.' },
    Purge: { does: "One pass of the teardown loop over what carries the cluster's tags.", wait: 'WaitForPurge' },
    Report: { does: "Lists what still carries the cluster's tags." },
    Release: { does: "Frees the cluster's id." },
  },
  permissions: clusterPermissions,
};
