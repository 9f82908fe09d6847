/** What most tests of machines begin with, and ask of the world. */
import type { Instance } from '../../lib/local/account/index.js';
import { STATUS_CHANGED } from '../../lib/model/events.js';
import { accountCalls, isDryRun, isWrite } from './calls.js';
import { untilStatus } from './status.js';
import { type World, type WorldOptions, createWorld } from './world.js';

/** The least that a machine's item needs in order to launch. */
export const LAUNCH = { imageId: 'ami-0abc1234', instanceType: 't3.micro', subnetId: 'subnet-0abc1234' };

export const WEB = { name: 'web', ...LAUNCH };

export const machine = (name: string, more: object = {}) => ({ kind: 'Machine' as const, name, ...LAUNCH, ...more });

/** The tags by which Muster knows the instance of `WEB`. */
export const OWNER = { 'muster:deployment': 'muster', 'muster:machine': 'web' };

export const manyTags = (count: number): Record<string, string> =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`key-${index}`, 'value']));

export const untilPhase = (world: World, phase: string, name = 'web', limitMs?: number) =>
  untilStatus(world, 'Machine', name, phase, undefined, limitMs);

/** Puts a machine, and waits until it is Ready and the world is at rest. @returns its instance's id. */
export async function addMachine(world: World, name: string, attributes: object = {}): Promise<string> {
  await world.put({ name, ...LAUNCH, ...attributes });
  await untilPhase(world, 'Ready', name);
  await world.settle();
  return world.status(name)!.instanceId!;
}

/** A world at rest with the machine `web` Ready. */
export async function worldWithMachine(attributes: object = {}, options: WorldOptions = {}) {
  const world = await createWorld(options);
  const item = { ...WEB, ...attributes };
  return { world, item, instanceId: await addMachine(world, item.name, item) };
}

/** A world at rest with the machines `web-0`, `web-1` and so on, all Ready. */
export async function worldWithFleet(
  count: number,
  attributes: object = {},
  options: WorldOptions = {},
  prefix = 'web-',
) {
  const world = await createWorld(options);
  const items = Array.from({ length: count }, (_, index) => ({ ...WEB, name: `${prefix}${index}`, ...attributes }));
  for (const item of items) await world.put(item);
  await world.until(() => items.every(({ name }) => world.status(name)?.phase === 'Ready'));
  await world.settle();
  return { world, items, ids: items.map(({ name }) => world.status(name)!.instanceId!) };
}

/** The instance that the machine's status names, from the account's own state. */
export const instanceOf = (world: World, name = 'web'): Instance =>
  world.account.instance(world.status(name)!.instanceId!)!;

/** Oldest first. */
export const liveIds = (world: World): string[] => world.account.liveInstances().map(({ id }) => id);

export const sortedLiveIds = (world: World): string[] => liveIds(world).sort();

/** Of every instance that there has ever been, oldest first. */
export const statesOf = (world: World): string[] => world.account.instances().map(({ state }) => state);

/** Muster's calls of an action. A `DryRun` does nothing, so it is not one. */
export const callsOf = (world: World, action: string) =>
  world.calls.filter((call) => call.action === action && call.caller !== 'user' && !isDryRun(call));

export const dryRunsOf = (world: World) => world.calls.filter(isDryRun);

export const tokensSent = (world: World) => callsOf(world, 'RunInstances').map(({ params }) => params.ClientToken);

/** Muster's writes to EC2 and IAM. */
export const writesSince = (world: World, time: number) =>
  accountCalls(world).filter((call) => call.time >= time && isWrite(call) && !isDryRun(call));

export const detailsOf = (world: World, detailType: string) =>
  world.events.filter((event) => event['detail-type'] === detailType).map(({ detail }) => detail);

export const statusesOf = (world: World, name = 'web') =>
  detailsOf(world, STATUS_CHANGED).filter((detail) => detail.name === name);
