/** The reads that show whether a replacement's launch could work, made while the old instance can still be kept. */
import { classify, errorText } from '../../aws/errors.js';
import { type Machine, asList } from '../../model/machine.js';
import type { InstanceView } from '../../model/observed.js';
import type { Trouble } from '../../model/status.js';
import type { MachineSituation } from '../../plan/machine/types.js';
import type { Context } from '../context.js';
import { readSources } from './sources.js';

/**
 * @returns what holds the replacement of `old`, if anything does.
 * @throws a failure that may pass, such as throttling.
 */
export async function successorObstacle(
  ctx: Context,
  situation: MachineSituation,
  spec: Machine,
  _old: InstanceView,
  _policy: 'delete' | 'retain',
): Promise<Trouble | undefined> {
  const choice = { spec, type: asList(spec.instanceType)[0], subnetId: asList(spec.subnetId)[0] };
  try {
    const sources = await readSources(ctx, choice, undefined, situation.record.wokenAt);
    return typeof sources === 'string' ? { reason: 'LaunchRefused', message: sources } : undefined;
  } catch (error) {
    const errorClass = classify(error);
    if (errorClass === 'denied') return { reason: 'PermissionDenied', message: errorText(error) };
    if (errorClass === 'missing' || errorClass === 'refused')
      return { reason: 'LaunchRefused', message: errorText(error) };
    throw error;
  }
}
