/** What the tests of clusters and of profiles do to a deployment. */
import { MINUTE_MS } from '../../lib/model/timing.js';
import { Builder } from './builder.js';
import { untilStatus } from './status.js';
import type { World, WorldOptions } from './world.js';

/** Each way of noticing drift, with the other switched off. */
export const DETECTORS = [
  { by: 'event', options: { sweeps: false } },
  { by: 'sweep', options: { events: false } },
];

/** Long enough for one sweep, and for what it wakes. */
export const NOTICE_MS = 7 * MINUTE_MS;

export const deployed = (options: WorldOptions = {}): Promise<Builder> => Builder.open({ deployed: true, ...options });

export async function addCluster(world: World, name: string, attributes: object = {}): Promise<string> {
  await world.put({ kind: 'Cluster', name, ...attributes });
  await untilStatus(world, 'Cluster', name, 'Ready');
  return world.status(name, 'Cluster')!.clusterId!;
}

export async function removeCluster(world: World, name: string): Promise<void> {
  await world.remove(name, 'Cluster');
  await untilStatus(world, 'Cluster', name, 'Deleted');
}

/** The ledger's rows, and the claims on cluster ids. */
export const sharedRows = (world: World): object[] =>
  world.deployment.state.all().filter(({ kind }) => kind === 'muster:ledger' || kind === 'muster:cluster-id');
