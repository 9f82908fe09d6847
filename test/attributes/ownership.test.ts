/** How an instance comes to be Muster's, and ceases to be. */
import { describe, expect, it } from 'vitest';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../lib/model/timing.js';
import { driftOf } from '../support/findings.js';
import {
  OWNER,
  WEB,
  instanceOf,
  manyTags,
  statesOf,
  untilPhase,
  worldWithMachine,
  writesSince,
} from '../support/machines.js';
import { launchElsewhere, outside } from '../support/outsider.js';
import { apply, expectAtRest, letSweepPass } from '../support/rest.js';
import { inMinutes } from '../support/time.js';
import { createWorld } from '../support/world.js';
import { createVolume, lose, volumeOf } from './support.js';

const RELEASED = { 'muster:released': 'muster' };
const ADOPTABLE = { 'muster:adoptable': 'muster' };

const allTags = (world) =>
  [...world.account.instances(), ...world.account.interfaces(), ...world.account.volumes()].map(({ tags }) => tags);

async function remove(world, name = 'web') {
  await world.remove(name);
  await world.settle();
}

describe('deletionPolicy: retain', () => {
  it("leaves the instance running and marked, with the user's tags and its role, and without Muster's or the cluster's", async () => {
    const world = await createWorld();
    await apply(world, { kind: 'Cluster', name: 'lab' });
    await apply(world, {
      ...WEB,
      cluster: 'lab',
      iamRole: 'muster-web',
      deletionPolicy: 'retain',
      tags: { team: 'web' },
    });
    const { id } = instanceOf(world);
    await remove(world);
    expect(world.status('web')).toMatchObject({
      phase: 'Deleted',
      reason: 'Released',
      message: expect.stringContaining(id),
    });
    expect(allTags(world)).toEqual(Array(3).fill({ Name: 'web', team: 'web', ...RELEASED }));
    expect(world.account.instance(id)).toMatchObject({ state: 'running', profile: expect.anything() });
    await expectAtRest(world);
  });

  it('is never reaped or taken back, by an item put back or after a lost state table', async () => {
    const { world, instanceId } = await worldWithMachine({ deletionPolicy: 'retain' });
    await remove(world);
    world.faults.wipeTable('muster-state');
    await world.advance(HOUR_MS);
    await apply(world, WEB);
    expect(instanceOf(world).id).not.toBe(instanceId);
    await remove(world);
    await world.advance(HOUR_MS);
    expect(statesOf(world)).toEqual(['running', 'terminated']);
    expect(driftOf(world)).toEqual([]);
  });

  it('makes room for the mark at the limit of tags', async () => {
    const { world } = await worldWithMachine({ deletionPolicy: 'retain', tags: manyTags(47) });
    await remove(world);
    expect(allTags(world)).toEqual(Array(3).fill({ Name: 'web', ...manyTags(47), ...RELEASED }));
  });

  it.each([0, 2])('marks before it takes tags off, and finishes after a crash at removal %i', async (skip) => {
    const { world } = await worldWithMachine({ deletionPolicy: 'retain' });
    const crash = world.faults.crash({ action: 'DeleteTags', skip, times: 1 }, 'after');
    await world.remove('web');
    await world.until(() => crash.hits > 0);
    expect(allTags(world).filter((tags) => !tags['muster:released'] && !tags['muster:deployment'])).toEqual([]);
    await untilPhase(world, 'Deleted');
    expect(allTags(world)).toEqual(Array(3).fill({ Name: 'web', ...RELEASED }));
  });

  it('holds when it is set in the moment before the deletion, and when the item is then made invalid', async () => {
    const { world } = await worldWithMachine();
    await world.put({ ...WEB, deletionPolicy: 'retain' });
    await remove(world);
    await apply(world, { ...WEB, deletionPolicy: 'retain' });
    await apply(world, { ...WEB, colour: 'red' });
    await remove(world);
    expect(statesOf(world)).toEqual(['running', 'running']);
  });
});

describe('adopt', () => {
  async function worldWithAdopted(attributes = {}, request = {}) {
    const world = await createWorld();
    const adopt = await launchElsewhere(world, { Name: 'legacy', ...ADOPTABLE }, request);
    const item = { name: 'web', adopt, ...attributes };
    const since = Date.now();
    await apply(world, item);
    expect(world.status('web')).toMatchObject({ phase: 'Ready', instanceId: adopt });
    return { world, item, adopt, since };
  }

  it('takes the instance as it is, adds only tags, and counts a replaceToken as used', async () => {
    const { world, adopt, since } = await worldWithAdopted({ ...WEB, userData: 'unknown', replaceToken: 'a' });
    expect(allTags(world)).toEqual([{ Name: 'legacy', ...OWNER, 'muster:adopted': adopt }, OWNER, OWNER]);
    expect(new Set(writesSince(world, since).map(({ action }) => action))).toEqual(
      new Set(['CreateTags', 'DeleteTags']),
    );
    expect(world.status('web').pendingReplacement).toBeUndefined();
    await expectAtRest(world);
  });

  it('then manages what the item sets', async () => {
    const { world } = await worldWithAdopted({
      monitoring: true,
      rootVolume: { sizeGiB: 20 },
      iamRole: 'muster-web',
      imageId: 'ami-0def5678',
    });
    expect(instanceOf(world)).toMatchObject({ monitoring: true, boots: 1, profile: expect.anything() });
    expect(world.account.volumes()).toMatchObject([{ sizeGiB: 20 }]);
    expect(world.status('web').pendingReplacement).toEqual(['imageId']);
  });

  it.each([
    ['lacks the tag muster:adoptable=muster', { Name: 'legacy' }],
    ['lacks the tag muster:adoptable=muster', { 'muster:adoptable': 'other' }],
    ['belongs to another deployment', { ...ADOPTABLE, 'muster:deployment': 'other' }],
  ])('refuses an instance that %s, and launches none instead', async (words, tags) => {
    const world = await createWorld();
    const adopt = await launchElsewhere(world, tags);
    await world.put({ ...WEB, adopt });
    await untilPhase(world, 'Failed');
    expect(world.status('web')).toMatchObject({ reason: 'NotAdoptable', message: expect.stringContaining(words) });
    await remove(world);
    expect(writesSince(world, 0)).toEqual([]);
  });

  it('goes ahead once the instance is marked', async () => {
    const world = await createWorld();
    const adopt = await launchElsewhere(world, { Name: 'legacy' });
    await world.put({ name: 'web', adopt });
    await world.advance(HOUR_MS);
    world.account.setTag(adopt, 'muster:adoptable', 'muster');
    await untilPhase(world, 'Ready', 'web', 10 * MINUTE_MS);
    expect(instanceOf(world).id).toBe(adopt);
  });

  it('gives an instance to one of two items, and the other cannot end it', async () => {
    const world = await createWorld();
    const adopt = await launchElsewhere(world, ADOPTABLE);
    for (const name of ['a', 'b']) await world.put({ name, adopt, deletionPolicy: 'delete' });
    await world.advance(30 * MINUTE_MS);
    const [failed, ready] = world.records().sort((a, b) => a.phase.localeCompare(b.phase));
    expect([failed, ready]).toMatchObject([{ reason: 'NotAdoptable' }, { phase: 'Ready', instanceId: adopt }]);
    await remove(world, failed.name);
    expect(world.account.instance(adopt)).toMatchObject({ state: 'running', tags: { 'muster:machine': ready.name } });
  });

  it.each([false, true])('keeps retain as the default after adopt is dropped (state table lost: %s)', async (lost) => {
    const { world, adopt } = await worldWithAdopted();
    await apply(world, WEB);
    if (lost) world.faults.wipeTable('muster-state');
    await letSweepPass(world);
    expect(world.status('web')).toMatchObject({ phase: 'Ready', instanceId: adopt });
    await expectAtRest(world);
    await remove(world);
    expect(statesOf(world)).toEqual(['running']);
    expect(allTags(world)).toEqual([{ Name: 'legacy', ...RELEASED }, RELEASED, RELEASED]);
  });

  it('keeps report as the default after adopt is dropped', async () => {
    const { world } = await worldWithAdopted();
    await apply(world, WEB);
    await lose(world);
    await letSweepPass(world);
    expect(world.status('web')).toMatchObject({ phase: 'Failed', reason: 'InstanceLost' });
    expect(statesOf(world)).toEqual(['terminated']);
  });

  it('takes it back after a lost state table, though it is no longer marked adoptable', async () => {
    const { world, adopt } = await worldWithAdopted({ replaceToken: 'a' });
    world.faults.wipeTable('muster-state');
    await letSweepPass(world);
    expect(world.status('web')).toMatchObject({ phase: 'Ready', instanceId: adopt });
    await expectAtRest(world);
  });

  it('is used once: a replacement launches, and only if the item says what to launch', async () => {
    const { world, item } = await worldWithAdopted({ deletionPolicy: 'delete' });
    await apply(world, { ...item, replaceToken: '1' });
    expect(world.status('web').message).toContain('needs imageId, instanceType, subnetId');
    expect(statesOf(world)).toEqual(['running']);
    await apply(world, { ...WEB, ...item, replaceToken: '1' });
    expect(statesOf(world)).toEqual(['terminated', 'running']);
    await expectAtRest(world);
  });

  it('takes a released instance under another name', async () => {
    const { world, adopt } = await worldWithAdopted();
    await remove(world);
    world.account.setTag(adopt, 'muster:adoptable', 'muster');
    await apply(world, { name: 'renamed', adopt });
    const owner = { ...OWNER, 'muster:machine': 'renamed' };
    expect(allTags(world)).toEqual([{ Name: 'legacy', ...owner, 'muster:adopted': adopt }, owner, owner]);
    await expectAtRest(world);
  });

  it('lets go of an instance whose volume has no room for a mark', async () => {
    const world = await createWorld();
    const adopt = await launchElsewhere(world, ADOPTABLE);
    const [volume] = world.account.volumes();
    for (const [key, value] of Object.entries(manyTags(50))) world.account.setTag(volume.id, key, value);
    await world.put({ name: 'web', adopt });
    await untilPhase(world, 'Degraded');
    await world.remove('web');
    await untilPhase(world, 'Deleted');
    expect(allTags(world)).toEqual([RELEASED, RELEASED, manyTags(50)]);
  });

  it('spares a volume of the user that was set to go with the instance', async () => {
    const world = await createWorld();
    const adopt = await launchElsewhere(world, ADOPTABLE);
    const volumeId = await createVolume(world);
    await outside(world).attachVolume({ InstanceId: adopt, VolumeId: volumeId, Device: '/dev/sdf' });
    await outside(world).modifyInstanceAttribute({
      InstanceId: adopt,
      BlockDeviceMappings: [{ DeviceName: '/dev/sdf', Ebs: { DeleteOnTermination: true } }],
    });
    await apply(world, { name: 'web', adopt, deletionPolicy: 'delete', volumes: [{ device: '/dev/sdf', volumeId }] });
    await remove(world);
    expect(statesOf(world)).toEqual(['terminated']);
    expect(volumeOf(world, volumeId).state).toBe('available');
  });
});

describe('expiresAt', () => {
  async function expectEndAt(world, expiresAt) {
    await untilPhase(world, 'Deleted');
    const late = world.account.instances().at(-1).terminatedAt - Date.parse(expiresAt);
    expect(late).toBeGreaterThanOrEqual(0);
    expect(late).toBeLessThan(MINUTE_MS);
  }

  it.each([
    [4, 42],
    [42, 4],
  ])('ends the instance at its time, when edited from %i minutes to %i', async (first, second) => {
    const world = await createWorld();
    await world.put({ ...WEB, expiresAt: inMinutes(first) });
    await untilPhase(world, 'Ready');
    const expiresAt = inMinutes(second);
    await world.put({ ...WEB, expiresAt });
    await expectEndAt(world, expiresAt);
  });

  it('reads an offset from UTC', async () => {
    const world = await createWorld({ startTime: Date.UTC(2030, 0, 31, 17, 45) });
    await world.put({ ...WEB, expiresAt: '2030-01-31T23:30+05:30' });
    await expectEndAt(world, '2030-01-31T18:00:00Z');
  });

  it('is called off by leaving it out', async () => {
    const world = await createWorld();
    await world.put({ ...WEB, expiresAt: inMinutes(4) });
    await untilPhase(world, 'Ready');
    await world.put(WEB);
    await world.advance(HOUR_MS);
    expect(statesOf(world)).toEqual(['running']);
  });

  it('keeps its tombstone while the item stays, and launches anew for a later time', async () => {
    const { world } = await worldWithMachine({}, { sweeps: false });
    await apply(world, { ...WEB, expiresAt: inMinutes(-1), replaceToken: 'new' });
    await world.advance(30 * DAY_MS);
    await expectAtRest(world);
    expect(world.status('web')).toMatchObject({ phase: 'Deleted', reason: 'Expired' });
    expect(world.status('web')).not.toHaveProperty('ttl');
    await apply(world, { ...WEB, expiresAt: inMinutes(60), replaceToken: 'new' });
    expect(statesOf(world)).toEqual(['terminated', 'running']);
    await expectAtRest(world);
  });

  it('launches nothing for an item that has already expired', async () => {
    const world = await createWorld();
    await apply(world, { ...WEB, iamRole: 'muster-web', expiresAt: inMinutes(-1) });
    expect(world.status('web')).toMatchObject({ phase: 'Deleted', reason: 'Expired' });
    await expectAtRest(world);
    expect(writesSince(world, 0)).toEqual([]);
  });

  it.each([
    [{ deletionPolicy: 'retain' }, 'Released'],
    [{ paused: true }, 'Paused'],
    [{ colour: 'red' }, 'InvalidItem'],
  ])('terminates nothing with %j', async (attributes, reason) => {
    const { world } = await worldWithMachine();
    await apply(world, { ...WEB, ...attributes, expiresAt: inMinutes(-1) });
    await letSweepPass(world);
    expect(world.status('web').reason).toBe(reason);
    expect(statesOf(world)).toEqual(['running']);
    await expectAtRest(world);
  });
});
