/** What most tests of machines begin with, and ask of the world. */
import { STATUS_CHANGED } from '../../lib/model/events.js';
import { type World, type WorldOptions, createWorld } from './world.js';

export const WEB = { name: 'web', imageId: 'ami-0abc1234', instanceType: 't3.micro', subnetId: 'subnet-0abc1234' };

export const untilPhase = (world: World, phase: string, name = 'web', limitMs?: number) =>
  world.until(() => world.status(name)?.phase === phase, limitMs);

/** A world at rest with the machine `web` Ready. */
export async function worldWithMachine(attributes: object = {}, options: WorldOptions = {}) {
  const world = await createWorld(options);
  const item = { ...WEB, ...attributes };
  await world.put(item);
  await untilPhase(world, 'Ready', item.name);
  await world.settle();
  return { world, item, instanceId: world.status(item.name)!.instanceId! };
}

/** Muster's calls of an action. A `DryRun` does nothing, so it is not one. */
export const callsOf = (world: World, action: string) =>
  world.calls.filter((call) => call.action === action && call.caller !== 'user' && !call.params.DryRun);

export const dryRunsOf = (world: World) => world.calls.filter(({ params }) => params.DryRun);

export const tokensSent = (world: World) => callsOf(world, 'RunInstances').map(({ params }) => params.ClientToken);

/** Muster's writes to EC2 and IAM. */
export const writesSince = (world: World, time: number) =>
  world.calls.filter(
    (call) =>
      call.time >= time &&
      call.caller !== 'user' &&
      ['ec2', 'iam'].includes(call.service) &&
      !/^(Describe|Get|List)/.test(call.action) &&
      !call.params.DryRun,
  );

export const detailsOf = (world: World, detailType: string) =>
  world.events.filter((event) => event['detail-type'] === detailType).map(({ detail }) => detail);

export const statusesOf = (world: World, name = 'web') =>
  detailsOf(world, STATUS_CHANGED).filter((detail) => detail.name === name);
