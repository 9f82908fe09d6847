/** What the tests of clusters and of profiles share. */
import type { CallRecord } from '../../lib/local/runtime.js';
import type { DriftDetail } from '../../lib/model/events.js';
import { MINUTE_MS } from '../../lib/model/timing.js';
import type { World, WorldOptions } from '../support/world.js';
import { Builder } from '../teardown/builder.js';

export const LAUNCH = { imageId: 'ami-0abc1234', instanceType: 't3.micro', subnetId: 'subnet-0abc1234' };

/** Each way of noticing drift, with the other switched off. */
export const DETECTORS = [
  { by: 'event', options: { sweeps: false } },
  { by: 'sweep', options: { events: false } },
];

/** Long enough for one sweep, and for what it wakes. */
export const NOTICE_MS = 7 * MINUTE_MS;

export const deployed = (options: WorldOptions = {}): Promise<Builder> => Builder.open({ deployed: true, ...options });

export async function reaches(world: World, kind: string, name: string, phase: string, reason?: string): Promise<void> {
  await world.until(() => {
    const status = world.status(name, kind);
    return status?.phase === phase && (reason === undefined || status.reason === reason);
  });
}

export async function addCluster(world: World, name: string, attributes: object = {}): Promise<string> {
  await world.put({ kind: 'Cluster', name, ...attributes });
  await reaches(world, 'Cluster', name, 'Ready');
  return world.status(name, 'Cluster')!.clusterId!;
}

export async function removeCluster(world: World, name: string): Promise<void> {
  await world.remove(name, 'Cluster');
  await reaches(world, 'Cluster', name, 'Deleted');
}

export async function addMachine(world: World, name: string, attributes: object = {}): Promise<string> {
  await world.put({ name, ...LAUNCH, ...attributes });
  await reaches(world, 'Machine', name, 'Ready');
  return world.status(name)!.instanceId!;
}

export const alerts = (world: World, detailType = 'Drift Detected'): DriftDetail[] =>
  world.events.filter((event) => event['detail-type'] === detailType).map(({ detail }) => detail as never);

export const isWrite = ({ action }: CallRecord): boolean =>
  !/^(Describe|Get|List|BatchGet|Scan|Query|GET )/.test(action);

/** Muster's calls to EC2 and IAM. */
export const accountCalls = (world: World): CallRecord[] =>
  world.calls.filter(({ caller, service }) => caller !== 'user' && ['ec2', 'iam'].includes(service));

/** The ledger's rows, and the claims on cluster ids. */
export const sharedRows = (world: World): object[] =>
  world.deployment.state.all().filter(({ kind }) => kind === 'muster:ledger' || kind === 'muster:cluster-id');

/** What Muster does in the next hour, once it has come to rest. */
export async function quietHour(world: World): Promise<{ writes: string[]; executions: number }> {
  await world.settle();
  const before = world.executions.length;
  world.calls.length = 0;
  await world.advance(60 * MINUTE_MS);
  const writes = accountCalls(world)
    .filter(isWrite)
    .map(({ action }) => action);
  return { writes, executions: world.executions.length - before };
}

export const QUIET = { writes: [], executions: 0 };
