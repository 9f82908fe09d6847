import { describe, expect, it } from 'vitest';
import { TAG } from '../../lib/model/tags.js';
import { MINUTE_MS } from '../../lib/model/timing.js';
import { writesOf } from '../support/calls.js';
import { muster } from '../support/cli.js';
import { LAUNCH, addMachine, liveIds } from '../support/machines.js';
import { PROFILE } from '../support/outsider.js';
import type { World } from '../support/world.js';
import { SUBNET, copyOf, deployed } from './support.js';
const ONLY_FLAGS = { settings: { reaper: { mode: 'flag' as const } } };

async function expectRefusal(world: World, id: string, why: string) {
  const writes = await writesOf(world, async () => {
    const { code, stdout, stderr } = await muster(world, ['reap', id]);
    expect([code, stdout, stderr]).toEqual([1, '', expect.stringContaining(why)]);
  });
  expect(writes).toEqual([]);
}

/** Removes an item so that the stream never tells of it. */
async function removeUnseen(world: World, name: string, kind = 'Machine') {
  const fault = world.faults.deliverRecords('muster-desired', []);
  await world.remove(name, kind);
  await world.settle();
  fault.lift();
}

/** A launch that EC2 shows only after Muster has given up on it and launched again. */
async function withDuplicate() {
  const { world, other } = await deployed(ONLY_FLAGS);
  const lost = world.faults.loseReply({ action: 'RunInstances', times: 1 });
  const refused = world.faults.fail({ action: 'RunInstances' }, 'InvalidParameterValue');
  world.account.knobs.visibilityMs = 30 * MINUTE_MS;
  await world.put({ name: 'web', ...LAUNCH });
  await world.until(() => lost.hits > 0 && refused.hits > 0);
  refused.lift();
  world.account.knobs.visibilityMs = 0;
  const [duplicate] = liveIds(world);
  for (let minutes = 0; minutes < 30; minutes += 5) {
    await world.sweep();
    await world.advance(5 * MINUTE_MS);
  }
  return { world, other, duplicate: duplicate!, kept: world.status('web')!.instanceId! };
}

describe('muster reap, of an instance', () => {
  it('lets the workflow end a duplicate, and only that', async () => {
    const { world, duplicate, kept } = await withDuplicate();
    expect(liveIds(world)).toEqual([duplicate, kept]);

    const { code, stdout } = await muster(world, ['reap', duplicate, '--wait']);
    expect([code, stdout]).toEqual([0, expect.stringContaining(`${duplicate} is terminated`)]);
    expect(world.calls.filter(({ action }) => action === 'TerminateInstances').map(({ caller }) => caller)).toEqual([
      'machine',
    ]);
    expect(liveIds(world)).toEqual([kept]);
  });

  it('ends a copy that no record accounts for', async () => {
    const { world, other } = await deployed();
    const kept = await addMachine(world, 'web');
    const copy = await other.instance(SUBNET, copyOf('web'));
    const { code, stdout } = await muster(world, ['reap', copy, '--wait', '--json']);
    expect([code, JSON.parse(stdout)]).toMatchObject([0, { outcome: 'terminating', finished: true }]);
    expect(liveIds(world)).toEqual([kept]);
    expect((await muster(world, ['reap', copy])).stdout).toBe(`${copy} is terminated already.\n`);
  });

  it('knows an orphan by its token, and restores its tag first', async () => {
    const { world, other } = await deployed({ events: false });
    const id = await addMachine(world, 'web');
    for (const table of ['muster-state', 'muster-desired']) world.faults.wipeTable(table);
    await other.ec2.deleteTags({ Resources: [id] });
    world.account.deny(
      ({ action, context }) => action === 'ec2:TerminateInstances' && !context['aws:ResourceTag/muster:deployment'],
    );
    expect((await muster(world, ['reap', id])).code).toBe(0);
    expect(world.account.instance(id)?.state).toBe('shutting-down');
    expect((await muster(world, ['reap', id, '--wait'])).code).toBe(0);
    expect(world.account.instance(id)?.state).toBe('terminated');
  });

  it("refuses what is held, released, spoken for, watched or another's", async () => {
    const { world, other } = await deployed({ settings: { watch: { tags: [{ key: 'team' }] } } });
    await expectRefusal(world, await addMachine(world, 'web'), 'belongs to Machine/web');
    await expectRefusal(world, 'web', 'Machine/web has an item');

    const released = await addMachine(world, 'kept', { deletionPolicy: 'retain' });
    await world.remove('kept');
    await world.settle();
    await expectRefusal(world, released, 'was released');
    await other.ec2.deleteTags({ Resources: [released] });
    await expectRefusal(world, released, 'Machine/kept has released');

    const make = (tags: Record<string, string>) => other.instance(SUBNET, tags);
    await expectRefusal(world, await make({ team: 'a', Name: 'web' }), "never ends others' instances");
    await expectRefusal(world, await make({ [TAG.deployment]: 'staging' }), 'the deployment "staging"');
    await expectRefusal(world, await make({ ...copyOf('web'), [TAG.adoptable]: 'muster' }), 'marked for adoption');
    await expectRefusal(world, 'i-00000000', 'EC2 does not show');
    await expectRefusal(world, 'no\u001bsuch *', 'is not an instance id, or the name of');
  });

  it('refuses one whose item would take it back, also while that item is invalid', async () => {
    const { world } = await deployed({ events: false, settings: { passableRoles: ['*'] } });
    const id = await addMachine(world, 'web');
    await world.put({ name: 'web', ...LAUNCH, typo: true });
    await world.settle();
    world.faults.wipeTable('muster-state');
    await expectRefusal(world, id, 'belongs to Machine/web');
  });

  it('reads again before it terminates', async () => {
    const { world, other } = await deployed();
    const copy = await other.instance(SUBNET, copyOf('web'));
    await world.settle();
    world.faults.intercept(({ caller, action }) => {
      if (caller === 'user' && action === 'Scan') world.account.setTag(copy, TAG.released, 'muster');
      return undefined;
    });
    await expectRefusal(world, copy, 'was released');
  });

  it('ends nothing while paused, on a failed read, or past termination protection', async () => {
    const { world, other } = await deployed();
    const copy = await other.instance(SUBNET, copyOf('web'), { DisableApiTermination: true });
    await muster(world, ['pause']);
    await expectRefusal(world, copy, 'The deployment is paused');
    await muster(world, ['resume']);

    const fault = world.faults.fail({ action: 'Scan', caller: 'user' }, 'AccessDeniedException');
    await expectRefusal(world, copy, 'dynamodb:Scan was denied');
    fault.lift();

    expect((await muster(world, ['reap', copy])).stderr).toContain('Muster never lifts that');
    expect(liveIds(world)).toEqual([copy]);
  });
});

describe('muster reap, of a record whose item is absent', () => {
  it.each(['name', 'instance id'])('deletes it by its %s, before any sweep has flagged it', async (by) => {
    const { world } = await deployed(ONLY_FLAGS);
    const [id, kept] = [await addMachine(world, 'web'), await addMachine(world, 'other')];
    await removeUnseen(world, 'web');

    const { code, stdout } = await muster(world, ['reap', by === 'name' ? 'web' : id, '--wait']);
    expect([code, stdout]).toEqual([0, expect.stringContaining('Machine/web is deleted')]);
    expect(liveIds(world)).toEqual([kept]);
  });

  it('releases under retain, and says so', async () => {
    const { world } = await deployed(ONLY_FLAGS);
    const id = await addMachine(world, 'web', { deletionPolicy: 'retain' });
    await removeUnseen(world, 'web');
    expect((await muster(world, ['reap', 'web', '--wait'])).stdout).toContain('deletionPolicy is retain');
    expect(liveIds(world)).toEqual([id]);
    expect(world.account.tagsOf(id)).toHaveProperty([TAG.released]);
  });

  it('honours the pause of the last item', async () => {
    const { world } = await deployed(ONLY_FLAGS);
    await addMachine(world, 'web');
    await addMachine(world, 'web', { paused: true });
    await removeUnseen(world, 'web');
    await expectRefusal(world, 'web', 'Machine/web is paused');
  });

  it('asks which, when two kinds have the name', async () => {
    const { world } = await deployed(ONLY_FLAGS);
    await world.put({ kind: 'InstanceProfile', name: 'web', role: 'muster-web' });
    const id = await addMachine(world, 'web');
    await removeUnseen(world, 'web');
    await removeUnseen(world, 'web', 'InstanceProfile');

    await expectRefusal(world, 'web', 'Say which');
    expect((await muster(world, ['reap', 'instanceprofile/web', '--wait'])).code).toBe(0);
    expect([world.account.profiles(), liveIds(world)]).toEqual([[], [id]]);
  });
});

describe('muster reap, of a per-role profile', () => {
  it('removes it only once no item, record or instance uses it', async () => {
    const { world, other } = await deployed();
    await addMachine(world, 'web', { iamRole: 'muster-web' });
    await expectRefusal(world, PROFILE, 'is used by Machine/web');
    await world.remove('web');
    await world.settle();

    await world.put({ name: 'broken', iamRole: 'Muster-Web', typo: true });
    await expectRefusal(world, PROFILE, 'is used by Machine/broken');
    await world.remove('broken');

    const borrower = await other.instance(SUBNET, {}, { IamInstanceProfile: { Name: PROFILE } });
    await expectRefusal(world, PROFILE, `is used by ${borrower}`);
    await other.ec2.terminateInstances({ InstanceIds: [borrower] });

    expect((await muster(world, ['reap', PROFILE])).code).toBe(0);
    expect(world.account.profiles()).toEqual([]);
    expect(world.account.roles().map(({ name }) => name)).toContain('muster-web');
  });

  it("refuses one that is the user's own, or declared", async () => {
    const { world, other } = await deployed();
    await expectRefusal(world, await other.profile(PROFILE, {}), 'did not create');
    await world.put({ kind: 'InstanceProfile', name: 'declared', role: 'muster-web' });
    await world.settle();
    await expectRefusal(world, 'declared', 'InstanceProfile/declared has an item');
  });
});
