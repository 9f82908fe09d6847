/** Tells when an expired machine can be planned without IAM, so that an outage there does not keep it running. */
import { planInputOf } from '../../engine/controller.js';
import type { Context } from '../../store/context.js';
import { type MachineResource, specOf } from './needs.js';
import { hasExpired } from './plan/desired.js';
import { planMachine } from './plan/index.js';
import type { MachineObserved } from './plan/types.js';

export function isExpired(resource: MachineResource, observed: MachineObserved): boolean {
  const spec = specOf(resource);
  const { record, readAt } = resource;
  return spec !== undefined && hasExpired({ memory: record.memory ?? {}, observed, readAt }, spec);
}

/**
 * Whether it has expired, and is ending or gone. While the gate holds its ending, its profile is still looked after.
 * @param observed all but the profile.
 */
export function endsByExpiry(ctx: Context, resource: MachineResource, observed: MachineObserved): boolean {
  if (!isExpired(resource, observed)) return false;
  const { memory, status } = planMachine(planInputOf(ctx, resource, observed)).content;
  return memory?.ending !== undefined || status.phase === 'Deleted';
}
