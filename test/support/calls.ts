/** Sorts the calls that a world has seen. The simulation uses this too, so it must not import vitest. */
import type { CallRecord } from '../../lib/local/runtime.js';
import type { World } from '../../lib/local/world.js';

/** Judges by the action's name alone, so a dry run of a write counts as one. */
export const isWrite = ({ action }: Pick<CallRecord, 'action'>): boolean =>
  !/^(Describe|Get|List|BatchGet|Scan|Query|GET )/.test(action);

export const isDryRun = ({ params }: Pick<CallRecord, 'params'>): boolean => Boolean(params.DryRun);

/** Muster's calls to EC2 and IAM. */
export const accountCalls = (world: World): CallRecord[] =>
  world.calls.filter(({ caller, service }) => caller !== 'user' && ['ec2', 'iam'].includes(service));

/** The writes to any service that `work` makes as the user. */
export async function writesOf(world: World, work: () => Promise<unknown>): Promise<string[]> {
  const from = world.calls.length;
  await work();
  return world.calls
    .slice(from)
    .filter((call) => call.caller === 'user' && isWrite(call))
    .map(({ action }) => action);
}
