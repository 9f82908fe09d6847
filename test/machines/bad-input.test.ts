import { describe, expect, it } from 'vitest';
import { toAttributes } from '../../lib/model/attributes.js';
import { HOUR_MS } from '../../lib/model/timing.js';
import { detected } from '../support/findings.js';
import { WEB, untilPhase, worldWithMachine, writesSince } from '../support/machines.js';
import { createWorld } from '../support/world.js';

const nested = (depth) => (depth === 0 ? 'x' : { inner: nested(depth - 1) });

describe('an invalid item', () => {
  it('names the attribute and the fix, leaves its instance as it is, and recovers when mended', async () => {
    const { world, item, instanceId } = await worldWithMachine({ tags: { a: '1' } });
    const editedAt = Date.now();
    await world.put({
      ...item,
      tags: {},
      instance_type: 't3.large',
      replaceToken: 'new',
      expiresAt: '2020-01-01T00:00:00Z',
      revision: 'r2',
    });
    await world.advance(HOUR_MS);

    expect(world.status('web')).toMatchObject({
      phase: 'Invalid',
      reason: 'InvalidItem',
      message: 'instance_type is not a known attribute; did you mean instanceType?',
      observedRevision: 'r2',
      instanceId,
    });
    expect(writesSince(world, editedAt)).toEqual([]);

    await world.put(item);
    await untilPhase(world, 'Ready');
    expect(world.account.instances()).toHaveLength(1);
  });

  it('blocks neither the stream nor other machines, however odd', async () => {
    const world = await createWorld({ sweeps: false });
    const odd = [
      { ...WEB, name: 'lower', kind: 'machine' },
      { name: 'alien', kind: 'Load\u001b[2JBalancer' },
      { ...WEB, name: 'huge', userData: 'x'.repeat(390_000) },
      {
        ...WEB,
        name: 'wide',
        ...Object.fromEntries(Array.from({ length: 20_000 }, (_, index) => [`k${index}`, index])),
      },
      { ...WEB, name: 'long-revision', revision: 'r'.repeat(390_000) },
      { ...WEB, name: 'deep', tags: nested(30) },
      { ...WEB, name: 'types', instanceType: 7, subnetId: true, tags: ['a'], rootVolume: 'big' },
      { ...WEB, name: 'no good/*\n'.repeat(200) },
    ];
    for (const item of odd) await world.put(item);
    await world.putRaw({
      ...toAttributes({ ...WEB, kind: 'Machine', name: 'sets' }),
      imageId: { BS: [Buffer.from('a')] },
      tags: { NS: ['1e100'] },
    });
    await world.put({ ...WEB, notes: { big: 'n'.repeat(390_000), deep: nested(29) } });
    await world.settle();

    expect(world.status('web').phase).toBe('Ready');
    const invalid = world.records().filter(({ phase }) => phase === 'Invalid');
    expect(invalid).toHaveLength(odd.length + 1);
    for (const { message } of invalid) expect(message).toMatch(/^[ -~…]{20,1500}$/);
    expect(world.status('lower', 'machine').message).toBe('kind "machine" is not known; did you mean Machine?');
    expect(world.logs.filter(({ level }) => level === 'error')).toEqual([]);

    const executions = world.executions.length;
    await world.sweep();
    await world.remove('lower', 'machine');
    await world.settle();
    expect([world.executions.length, world.status('lower', 'machine').phase]).toEqual([executions, 'Deleted']);
  });

  it("cannot reach Muster's own rows by using their keys", async () => {
    const world = await createWorld();
    await world.put({ kind: 'muster:control', name: 'muster:deployment', paused: true });
    await world.put(WEB);
    await untilPhase(world, 'Ready');

    expect(world.status('muster:deployment', 'muster:control')).not.toHaveProperty('phase');
  });

  it('is one with the reserved key AWS:x', async () => {
    const world = await createWorld();
    await world.put({ ...WEB, tags: { 'AWS:x': '1' } });
    await world.settle();

    expect(world.status('web')).toMatchObject({ phase: 'Invalid', message: expect.stringMatching(/AWS:x.*reserved/) });
    expect(world.account.instances()).toEqual([]);
  });
});

describe("AWS's own tags", () => {
  it('are no drift, cause no write, and are not copied to interfaces', async () => {
    const { world, item, instanceId } = await worldWithMachine();
    const taggedAt = Date.now();
    world.account.setTag(instanceId, 'aws:cloudformation:stack-name', 'theirs');
    await world.put({ ...item, revision: 'r2' });
    await world.advance(HOUR_MS);

    expect([writesSince(world, taggedAt), detected(world)]).toEqual([[], []]);
    expect(Object.keys(world.account.interfaces()[0].tags).sort()).toEqual([
      'Name',
      'muster:deployment',
      'muster:machine',
    ]);
  });
});

describe('notes', () => {
  it('wake nothing', async () => {
    const { world, item } = await worldWithMachine();
    const executions = world.executions.length;
    await world.put({ ...item, notes: 'ask the database team' });
    await world.advance(HOUR_MS);

    expect(world.executions).toHaveLength(executions);
  });
});
