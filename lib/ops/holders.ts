/** Which machine an instance belongs to. */
import type { MachineMemory } from '../model/machine-memory.js';
import type { Machine } from '../model/machine.js';
import type { Place } from '../model/names.js';
import type { InstanceView } from '../model/observed.js';
import { TAG, tagValue } from '../model/tags.js';
import type { Entrant } from '../plan/dependants.js';
import { couldTakeBack, isRecoverable } from '../plan/machine/gate.js';
import { isMarkedReleased } from '../plan/machine/witness.js';
import type { Subject } from '../plan/plan.js';

export type MachineEntrant = Subject<Machine, MachineMemory>;

export const INSTANCE_ID = /^i-([0-9a-f]{8}|[0-9a-f]{17})$/;

export const machinesIn = (entrants: Iterable<Entrant>): MachineEntrant[] =>
  [...entrants].filter(({ record }) => record.kind === 'Machine') as MachineEntrant[];

export const holds = ({ instance, claim }: MachineMemory = {}, { id, token }: InstanceView): boolean =>
  instance?.id === id || (token !== undefined && claim?.token === token);

/** The instances that decide whether a machine could take one of `views` back: those that it holds instead. */
export const rivalIds = (machines: MachineEntrant[], views: InstanceView[], place: Place): string[] =>
  machines.flatMap(({ record }) =>
    views.some((view) => isRecoverable(view, record, place)) ? (record.memory?.instance?.id ?? []) : [],
  );

/**
 * The machine whose record holds the instance, or that could take it back.
 * @param instances by id: those of `rivalIds` that EC2 shows.
 */
export const holderOf = (
  machines: MachineEntrant[],
  view: InstanceView,
  place: Place,
  instances: ReadonlyMap<string, InstanceView>,
): MachineEntrant | undefined =>
  machines.find(({ record }) => holds(record.memory, view)) ??
  machines.find((one) => couldTakeBack(view, one, instances.get(one.record.memory?.instance?.id ?? ''), place));

/** The deployment that its tag names, if that is not this one. */
export function otherDeploymentOf(view: InstanceView, { deployment }: Place): string | undefined {
  const tagged = isMarkedReleased(view) ? undefined : tagValue(view.tags, TAG.deployment);
  return tagged === deployment ? undefined : tagged;
}
