/** A kind's state machine, from its steps. Every Task calls the kind's function, whose answer names the next state. */
import type { Definition } from '../model/kind.js';
import { SECOND_MS, WORKFLOW_TIMEOUT_MS } from '../model/timing.js';
import { OBSERVE } from './plan/types.js';
import { DONE, GIVE_UP, SETTLE } from './route.js';

const retrier = (error: string, MaxAttempts: number, MaxDelaySeconds?: number): object => ({
  ErrorEquals: [error],
  IntervalSeconds: 2,
  BackoffRate: 2,
  MaxAttempts,
  MaxDelaySeconds,
  JitterStrategy: 'FULL',
});

const RETRY = [retrier('Refused', 2), retrier('Lambda.TooManyRequestsException', 12, 45), retrier('States.ALL', 6, 30)];
const CATCH = [{ ErrorEquals: ['States.ALL'], ResultPath: '$.error', Next: GIVE_UP }];

const task = (step: string, Comment: string, Catch?: object[], parameters = {}): object => ({
  Type: 'Task',
  Comment,
  Resource: '${FunctionArn}',
  Parameters: { step, 'run.$': '$.run', ...parameters },
  Retry: RETRY,
  Catch,
  Next: 'Route',
});

export function stateMachineOf({ purpose, steps }: Pick<Definition, 'purpose' | 'steps'>): string {
  const own = Object.entries(steps);
  const waits = [...own.flatMap(([name, { wait }]) => (wait ? [{ name, wait }] : [])), { name: OBSERVE, wait: 'Wait' }];
  const isNext = (name: string): object => ({ Variable: '$.next', StringEquals: name });
  const Choices = [
    ...waits.map(({ name, wait }) => ({ And: [{ Variable: '$.until', IsPresent: true }, isNext(name)], Next: wait })),
    ...[OBSERVE, ...Object.keys(steps), SETTLE, DONE].map((name) => ({ ...isNext(name), Next: name })),
  ];
  const States = {
    [OBSERVE]: task(OBSERVE, 'Reads the item and AWS, stores the status, and chooses the next step.', CATCH),
    Route: { Type: 'Choice', Choices, Default: 'UnknownStep' },
    ...Object.fromEntries(
      waits.map(({ name, wait }) => [wait, { Type: 'Wait', TimestampPath: '$.until', Next: name }]),
    ),
    ...Object.fromEntries(own.map(([name, { does }]) => [name, task(name, does, CATCH)])),
    [GIVE_UP]: task(
      GIVE_UP,
      "Notes that a step's retries are spent, so that it is passed over for a while.",
      undefined,
      { 'failed.$': '$.next' },
    ),
    [SETTLE]: task(SETTLE, 'Releases the lease, unless a wake has come since the last read.'),
    [DONE]: { Type: 'Succeed' },
    UnknownStep: { Type: 'Fail', Error: 'UnknownStep', Cause: 'The function chose a step that this definition lacks.' },
  };
  return JSON.stringify({
    Comment: purpose,
    StartAt: OBSERVE,
    TimeoutSeconds: WORKFLOW_TIMEOUT_MS / SECOND_MS,
    States,
  });
}
