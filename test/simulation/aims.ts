/** The calls that faults are aimed at, and that the user times a move by. */
import type { CallRecord } from '../../lib/local/runtime.js';
import type { Scenario } from './scenario.js';
import { isWrite } from './sends.js';

const WAKERS = ['dispatch', 'sweep', 'drift', 'publish'];

export const AIMS = {
  launch: (call) => call.action === 'RunInstances' && isWrite(call),
  termination: ({ action }) => action === 'TerminateInstances',
  machineRecord: ({ caller, action }) => caller === 'machine' && action === 'UpdateItem',
  machineRead: (call) => call.caller === 'machine' && !isWrite(call),
  image: ({ action }) => action === 'DescribeImages',
  machineWrite: (call) => call.caller === 'machine' && call.service !== 'dynamodb' && isWrite(call),
  iam: (call) => call.service === 'iam' && isWrite(call),
  profile: ({ caller }) => caller === 'profile',
  sharedTag: (call) => call.caller === 'cluster' && call.service === 'ec2' && isWrite(call),
  ledger: ({ caller, action }) => caller === 'cluster' && (action === 'PutItem' || action === 'DeleteItem'),
  cluster: ({ caller }) => caller === 'cluster',
  start: ({ action }) => action === 'StartExecution',
  wake: (call) => WAKERS.includes(call.caller) && isWrite(call),
  sweep: ({ caller }) => caller === 'sweep',
  write: isWrite,
  anything: () => true,
} satisfies Record<string, (call: CallRecord) => boolean>;

export type Aim = keyof typeof AIMS;

/** These come once or twice in a history, so a fault aimed at one strikes more readily. */
export const RARE: Aim[] = ['launch', 'termination', 'image', 'machineWrite', 'iam', 'sharedTag', 'ledger', 'start'];

export function aimsOf({ machines, clusters, hasProfile, edits }: Scenario): Aim[] {
  const onMachines: Aim[] = ['launch', 'launch', 'launch', 'termination', 'machineRecord', 'machineRecord'];
  return [
    ...(['start', 'wake', 'sweep', 'write', 'anything'] as const),
    ...(machines.length > 0 ? ([...onMachines, 'machineRead', 'image', 'machineWrite'] as const) : []),
    ...(hasProfile
      ? (['profile', 'profile', 'iam', 'iam'] as const)
      : edits.includes('role')
        ? (['iam'] as const)
        : []),
    ...(clusters.length > 0 ? (['sharedTag', 'sharedTag', 'sharedTag', 'ledger', 'ledger', 'cluster'] as const) : []),
  ];
}
