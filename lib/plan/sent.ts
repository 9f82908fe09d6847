import type { ClusterMemory } from '../model/cluster-memory.js';
import { type MachineMemory, mayHaveBeenSent } from '../model/machine-memory.js';
import type { StateRecord } from '../model/record.js';

/** A call to end what the record holds may have reached AWS. */
export function hasBegun({ kind, memory = {} }: StateRecord): boolean {
  if (kind === 'Machine') return mayHaveBeenSent((memory as MachineMemory).ending);
  const { purging, outcome } = (memory as ClusterMemory).ending ?? {};
  return purging !== undefined || outcome !== undefined;
}
