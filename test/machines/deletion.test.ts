import { ModifyInstanceAttributeCommand } from '@aws-sdk/client-ec2';
import { describe, expect, it } from 'vitest';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../lib/model/timing.js';
import { detected } from '../support/findings.js';
import { WEB, tokensSent, untilPhase, worldWithMachine } from '../support/machines.js';
import { createWorld } from '../support/world.js';

const DESIRED = 'muster-desired';
const isRemoval = ({ eventName }) => eventName === 'REMOVE';
const protect = (world, InstanceId, Value) =>
  world.ec2.send(new ModifyInstanceAttributeCommand({ InstanceId, DisableApiTermination: { Value } }));

describe('a deleted item', () => {
  it('ends its instance at once, and is Deleted only when that is seen terminated', async () => {
    const { world, instanceId } = await worldWithMachine({}, { account: { shutdownMs: MINUTE_MS } });
    await world.remove('web');
    await world.advance(5000);
    expect([world.account.instance(instanceId).state, world.status('web').phase]).toEqual([
      'shutting-down',
      'Deleting',
    ]);

    await untilPhase(world, 'Deleted');
    expect(world.account.instance(instanceId).state).toBe('terminated');
    await world.settle();
    expect([world.account.interfaces(), world.account.volumes(), detected(world)]).toEqual([[], [], []]);
  });

  it('leaves a tombstone for seven days', async () => {
    const { world } = await worldWithMachine({}, { sweeps: false });
    await world.remove('web');
    await world.settle();

    expect(world.status('web')).not.toHaveProperty('instanceId');
    expect(world.status('web').ttl * 1000 - Date.now()).toBeCloseTo(7 * DAY_MS, -5);
  });

  it('launches nothing if it goes before its turn', async () => {
    const world = await createWorld();
    await world.put(WEB);
    await world.remove('web');
    await world.settle();

    expect([tokensSent(world), world.status('web').phase]).toEqual([[], 'Deleted']);
  });

  it('never launches in order to delete', async () => {
    const world = await createWorld();
    world.faults.inject({ action: 'RunInstances', times: 1 }, { holdMs: 5000, error: { code: 'InternalError' } });
    await world.put(WEB);
    await untilPhase(world, 'Launching');
    await world.remove('web');
    await untilPhase(world, 'Deleted');

    expect([tokensSent(world).length, world.account.instances()]).toEqual([1, []]);
  });

  it('is treated under its own policy, though no workflow saw that policy', async () => {
    const { world, item, instanceId } = await worldWithMachine();
    world.faults.deliverRecords(DESIRED, [5000]);
    await world.put({ ...item, deletionPolicy: 'retain' });
    await world.remove('web');
    await world.advance(HOUR_MS);

    expect(world.account.instance(instanceId)).toMatchObject({ state: 'running' });
    expect(world.account.tagsOf(instanceId)).toEqual({ Name: 'web', 'muster:released': 'muster' });
    expect(world.status('web')).toMatchObject({ phase: 'Deleted', reason: 'Released' });
  });

  it('is terminated if its own policy says so, though the last that a workflow saw was retain', async () => {
    const { world, item } = await worldWithMachine({ deletionPolicy: 'retain' });
    await world.put({ ...item, deletionPolicy: 'delete' });
    await world.remove('web');
    await untilPhase(world, 'Deleted');

    expect(world.account.instances()).toMatchObject([{ state: 'terminated' }]);
  });

  it('is treated under the last valid policy if it was invalid', async () => {
    const { world, item, instanceId } = await worldWithMachine({ deletionPolicy: 'retain' });
    await world.put({ ...item, deletionPolicy: 'delete', instanceTyp: 'oops' });
    await untilPhase(world, 'Invalid');
    await world.remove('web');
    await untilPhase(world, 'Deleted');

    expect(world.account.instance(instanceId).state).toBe('running');
  });

  it('keeps its instance if it is put back before deletion began', async () => {
    const { world, item, instanceId } = await worldWithMachine();
    world.faults.deliverRecords(DESIRED, [5000], { when: isRemoval });
    await world.remove('web');
    await world.put(item);
    await world.advance(HOUR_MS);

    expect(world.account.instances()).toMatchObject([{ id: instanceId, state: 'running' }]);
  });

  it('gets a new instance, once the old is gone, if it is put back afterwards', async () => {
    const { world, item } = await worldWithMachine({}, { account: { shutdownMs: MINUTE_MS } });
    await world.remove('web');
    await world.until(() => world.account.liveInstances().length === 0);
    await world.put(item);
    await untilPhase(world, 'Ready');

    const [old, fresh, ...more] = world.account.instances();
    expect([old.state, fresh.state, more]).toEqual(['terminated', 'running', []]);
    expect(fresh.createdAt).toBeGreaterThanOrEqual(old.terminatedAt + MINUTE_MS);
    expect(world.status('web')).not.toHaveProperty('ttl');
  });

  it('is not ended by a removal that is older than its claim', async () => {
    const world = await createWorld();
    // The stream is minutes behind, so the sweep launches the second item before the first one's removal arrives.
    world.faults.deliverRecords(DESIRED, [8 * MINUTE_MS], { when: isRemoval, times: 1 });
    world.faults.deliverRecords(DESIRED, [], { when: (record) => !isRemoval(record) });
    await world.advance(5000);
    await world.put(WEB);
    await world.remove('web');
    await world.advance(5000);
    await world.put({ ...WEB, deletionPolicy: 'retain' });
    await untilPhase(world, 'Ready');
    world.faults.deliverRecords(DESIRED, [8 * MINUTE_MS], { when: isRemoval });
    await world.remove('web');
    await world.advance(HOUR_MS);

    expect(world.account.instances()).toMatchObject([{ state: 'running', tags: { 'muster:released': 'muster' } }]);
  });

  it("is only flagged when it goes unseen, though an earlier item's removal was seen", async () => {
    const world = await createWorld({ settings: { reaper: { mode: 'flag' } } });
    world.faults.deliverRecords(DESIRED, [8 * MINUTE_MS], { when: isRemoval, times: 1 });
    world.faults.deliverRecords(DESIRED, []);
    await world.advance(5000);
    await world.put(WEB);
    await world.remove('web');
    await world.advance(5000);
    await world.put(WEB);
    await untilPhase(world, 'Ready');
    await world.remove('web');
    await world.advance(HOUR_MS);

    expect(world.account.instances()).toMatchObject([{ state: 'running' }]);
    expect(world.status('web').reason).toBe('ItemMissing');
  });

  it('is ended even if its instance was stripped of its tags', async () => {
    const { world, instanceId } = await worldWithMachine({}, { events: false });
    world.account.deny(
      ({ action, context }) =>
        action === 'ec2:TerminateInstances' && context['aws:ResourceTag/muster:deployment'] !== 'muster',
    );
    world.account.setTag(instanceId, 'muster:deployment', 'gone');
    await world.remove('web');
    await untilPhase(world, 'Deleted', 'web', MINUTE_MS);

    expect(world.account.instance(instanceId).state).toBe('terminated');
  });
});

describe('termination protection', () => {
  it('is reported and never lifted; once its owner lifts it, the deletion finishes', async () => {
    const { world, instanceId } = await worldWithMachine();
    await protect(world, instanceId, true);
    await world.remove('web');
    await world.advance(HOUR_MS);
    expect(world.status('web')).toMatchObject({ phase: 'Deleting', reason: 'TerminationProtected' });
    expect(world.account.instance(instanceId)).toMatchObject({ state: 'running', terminationProtection: true });

    await protect(world, instanceId, false);
    await untilPhase(world, 'Deleted', 'web', MINUTE_MS);
  });

  it('lets the item be put back, to keep the instance that it saved', async () => {
    const { world, item, instanceId } = await worldWithMachine({ terminationProtection: true });
    await world.remove('web');
    await world.until(() => world.status('web').reason === 'TerminationProtected');
    await world.put({ ...item, terminationProtection: false });
    await world.advance(HOUR_MS);

    expect(world.account.instances()).toMatchObject([
      { id: instanceId, state: 'running', terminationProtection: false },
    ]);
    expect(world.status('web').phase).toBe('Ready');
  });
});
