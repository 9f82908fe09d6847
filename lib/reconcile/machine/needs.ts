/** What must be read for one machine. The workflow and the sweep ask the same questions, and answer them differently. */
import { type MachineMemory, usesOf } from '../../model/machine-memory.js';
import type { Machine } from '../../model/machine.js';
import type { Subject } from '../../plan/plan.js';

export type MachineSubject = Subject<Machine, MachineMemory>;

export const specOf = ({ item }: MachineSubject): Machine | undefined =>
  item.state === 'valid' ? item.spec : undefined;

export function clusterNames(subject: MachineSubject): string[] {
  const spec = specOf(subject);
  return spec
    ? [...new Set([spec.cluster, usesOf(subject.record.memory).cluster])].filter((name) => name !== undefined)
    : [];
}

export const needsProtection = (subject: MachineSubject): boolean =>
  subject.record.memory?.ending?.refused === true || specOf(subject)?.terminationProtection !== undefined;
