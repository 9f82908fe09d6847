import { TerminateInstancesCommand } from '@aws-sdk/client-ec2';
import { describe, expect, it } from 'vitest';
import { HOUR_MS, MINUTE_MS, SETTLING_WINDOW_MS } from '../../lib/model/timing.js';
import { detected } from '../support/findings.js';
import { WEB, callsOf, tokensSent, untilPhase, worldWithMachine } from '../support/machines.js';
import { createWorld } from '../support/world.js';

const RUN = { action: 'RunInstances' };

/** The most instances that were ever alive at once. */
function watchPeak(world) {
  const seen = { peak: 0 };
  world.account.onChange(() => (seen.peak = Math.max(seen.peak, world.account.liveInstances().length)));
  return seen;
}

describe('a launch of unknown fate', () => {
  it('is one instance, recorded, when the step dies before the table write and EC2 hides it for a minute', async () => {
    const world = await createWorld({ account: { visibilityMs: MINUTE_MS } });
    world.faults.crash({ ...RUN, times: 1 }, 'after');
    await world.put(WEB);
    await untilPhase(world, 'Ready');

    expect(world.account.instances().map(({ id }) => id)).toEqual([world.status('web').instanceId]);
    expect(tokensSent(world)).toEqual([tokensSent(world)[0], tokensSent(world)[0]]);
  });

  it('is sent again as it was stored, whatever the item says by then', async () => {
    const world = await createWorld({ account: { visibilityMs: MINUTE_MS } });
    world.faults.inject({ ...RUN, times: 1 }, { holdReplyMs: 5000, loseReply: true });
    await world.put(WEB);
    await world.until(() => world.account.instances().length === 1);
    await world.put({ ...WEB, subnetId: 'subnet-0abc1235' });
    await untilPhase(world, 'Ready');

    const [first, second] = callsOf(world, 'RunInstances');
    expect(second.params).toEqual(first.params);
    expect(world.account.instances()).toMatchObject([{ subnetId: WEB.subnetId }]);
    expect(world.status('web').pendingReplacement).toEqual(['subnetId']);
  });

  it('is terminated when its reply is lost, every retry is refused, and the item is deleted', async () => {
    const world = await createWorld({ account: { visibilityMs: 3 * MINUTE_MS } });
    world.faults.loseReply({ ...RUN, times: 1 });
    world.faults.fail(RUN, 'InvalidParameterValue', 'No longer valid');
    await world.put(WEB);
    await world.until(() => world.status('web')?.reason === 'LaunchUnconfirmed');
    await world.remove('web');
    await untilPhase(world, 'Deleted');

    expect(world.account.instances()).toMatchObject([{ state: 'terminated', terminatedBy: 'machine' }]);
  });

  it('is not sent again after a later refusal, so that its window can end', async () => {
    const world = await createWorld();
    world.faults.fail({ ...RUN, times: 1 }, 'InternalError');
    const refusal = world.faults.fail(RUN, 'InvalidParameterValue', 'No longer valid');
    await world.put(WEB);
    await world.advance(SETTLING_WINDOW_MS - MINUTE_MS);

    expect(tokensSent(world)).toHaveLength(2);
    expect(world.status('web')).toMatchObject({
      phase: 'Launching',
      reason: 'LaunchUnconfirmed',
      message: expect.stringContaining('No longer valid'),
    });

    refusal.lift();
    await untilPhase(world, 'Ready', 'web', 5 * MINUTE_MS);
    expect(new Set(tokensSent(world)).size).toBe(2);
  });

  it('is looked for until a whole window after its last send, not its first', async () => {
    const world = await createWorld({ account: { visibilityMs: SETTLING_WINDOW_MS - MINUTE_MS } });
    const seen = watchPeak(world);
    const began = Date.now();
    world.faults.fail({ ...RUN, when: ({ time }) => time < began + 6 * MINUTE_MS }, 'InternalError');
    world.faults.loseReply({ ...RUN, times: 1 });
    world.faults.fail({ ...RUN, times: 1 }, 'InsufficientInstanceCapacity');
    await world.put({ ...WEB, subnetId: ['subnet-0abc1230', 'subnet-0abc1231'] });
    await world.advance(HOUR_MS);

    expect(world.account.instances()[0].createdAt).toBeGreaterThan(began + 6 * MINUTE_MS);
    expect([seen.peak, new Set(tokensSent(world)).size, world.status('web').phase]).toEqual([1, 1, 'Ready']);
  });

  it.each([false, true])(
    'is closed at once when EC2 says that its instance is terminated (as a 200: %s)',
    async (replayReturnsTerminated) => {
      const launchesDie = { code: 'Server.InternalError', message: 'Server.InternalError' };
      const world = await createWorld({
        account: { visibilityMs: 9 * MINUTE_MS, launchesDie, replayReturnsTerminated },
      });
      world.faults.inject({ ...RUN, times: 1 }, { holdReplyMs: 20_000, loseReply: true });
      await world.put(WEB);
      await world.until(() => world.account.instances().length === 1);
      Object.assign(world.account.knobs, { launchesDie: undefined });
      await world.until(() => world.account.instances().length === 2, 3 * MINUTE_MS);

      expect(world.account.instances().map(({ state }) => state)).toEqual(['terminated', 'pending']);
    },
  );

  it('is looked for, not replaced, when EC2 reports a mismatch', async () => {
    const world = await createWorld();
    world.faults.fail({ ...RUN, times: 1 }, 'IdempotentParameterMismatch');
    await world.put(WEB);
    await world.advance(SETTLING_WINDOW_MS);

    expect(tokensSent(world)).toHaveLength(1);
    await untilPhase(world, 'Ready');
  });

  it('is reaped as a duplicate if EC2 shows it only after the window', async () => {
    const world = await createWorld({ account: { visibilityMs: 20 * MINUTE_MS } });
    world.faults.loseReply({ ...RUN, times: 1 });
    world.faults.fail({ ...RUN, times: 1 }, 'InvalidParameterValue');
    await world.put(WEB);
    await world.until(() => world.account.instances().length === 1);
    world.account.knobs.visibilityMs = 1000;
    await world.advance(HOUR_MS);

    const [late, kept] = world.account.instances();
    expect([late.state, kept.state, world.status('web').instanceId]).toEqual(['terminated', 'running', kept.id]);
    expect(detected(world)).toMatchObject([{ type: 'DuplicateInstance', resourceId: late.id, action: 'reap' }]);
  });
});

describe('a throttled launch', () => {
  it('keeps its token, and a refusal after it is still definite', async () => {
    const world = await createWorld({ account: { noCapacity: [{ type: 't3.micro' }] } });
    world.faults.fail({ ...RUN, times: 3 }, 'RequestLimitExceeded');
    await world.put({ ...WEB, instanceType: ['t3.micro', 't3.small'] });
    await untilPhase(world, 'Ready', 'web', 2 * MINUTE_MS);

    const tokens = tokensSent(world);
    expect(tokens.map((token) => token === tokens[0])).toEqual([true, true, true, true, false]);
  });
});

describe('a known instance', () => {
  it('is not lost while EC2 hides it for less than a window', async () => {
    const world = await createWorld({ account: { visibilityMs: SETTLING_WINDOW_MS - MINUTE_MS } });
    await world.put(WEB);
    await untilPhase(world, 'Ready');

    expect(world.account.instances()).toHaveLength(1);
  });

  it('is not lost while reads fail, however long that lasts', async () => {
    const { world, item, instanceId } = await worldWithMachine();
    const outage = world.faults.fail({ action: 'DescribeInstances' }, 'Unavailable');
    await world.put({ ...item, revision: 'r2' });
    await world.advance(HOUR_MS);
    expect(world.status('web')).toMatchObject({
      phase: 'Degraded',
      reason: 'AwsError',
      instanceId,
      message: expect.stringContaining('ec2:DescribeInstances'),
    });

    outage.lift();
    await untilPhase(world, 'Ready');
    expect(world.account.instances()).toMatchObject([{ id: instanceId, state: 'running' }]);
  });

  it('is lost once successful reads have missed it for a whole window', async () => {
    const { world, instanceId } = await worldWithMachine({}, { events: false, account: { terminatedListedMs: 1000 } });
    await world.ec2.send(new TerminateInstancesCommand({ InstanceIds: [instanceId] }));
    await world.until(() => world.status('web').reason === 'InstanceNotVisible');
    const missedAt = Date.now();
    await world.until(() => world.account.instances().length === 2);

    expect(Date.now() - missedAt).toBeGreaterThanOrEqual(SETTLING_WINDOW_MS - 1000);
  });

  it('is taken back, not launched again, after the state table is lost', async () => {
    const { world, instanceId } = await worldWithMachine({ replaceToken: 'once' });
    world.faults.wipeTable('muster-state');
    await untilPhase(world, 'Ready');

    expect(world.status('web').instanceId).toBe(instanceId);
    expect(world.account.instances()).toMatchObject([{ state: 'running' }]);
  });
});
