/** What the tests of the gate and the brake do to a deployment. */
import { PutItemCommand } from '@aws-sdk/client-dynamodb';
import { type Attributes, toAttributes } from '../../lib/model/attributes.js';
import { HOUR_MS, MINUTE_MS } from '../../lib/model/timing.js';
import { WEB } from '../support/machines.js';
import { type World, type WorldOptions, createWorld } from '../support/world.js';

export const past = (): string => new Date(Date.now() - HOUR_MS).toISOString();
export const inMinutes = (minutes: number): string => new Date(Date.now() + minutes * MINUTE_MS).toISOString();

export const liveIds = (world: World): string[] =>
  world.account
    .liveInstances()
    .map(({ id }) => id)
    .sort();

/** A world at rest with the machines `m0`, `m1` and so on Ready. */
export async function worldWithFleet(count: number, options: WorldOptions = {}, attributes: object = {}) {
  const world = await createWorld(options);
  const items = Array.from({ length: count }, (_, index) => ({ ...WEB, ...attributes, name: `m${index}` }));
  for (const item of items) await world.put(item);
  await world.until(() => items.every(({ name }) => world.status(name)?.phase === 'Ready'));
  await world.settle();
  return { world, items, ids: items.map(({ name }) => world.status(name)!.instanceId!) };
}

/** @returns what ends the denial. */
export const deny = (world: World, action: string): (() => void) =>
  world.account.deny((asked, { name }) => name !== 'user' && asked.action === action);

export const backUp = (world: World): Attributes[] => world.deployment.state.all().map(toAttributes);

/** As the manual says to: each row of the backup is put, and rows made since stay. */
export async function copyBack(world: World, backup: Attributes[]): Promise<void> {
  for (const Item of backup) await world.dynamodb.send(new PutItemCommand({ TableName: 'muster-state', Item }));
}
