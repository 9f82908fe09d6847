import { expect, it } from 'vitest';
import { machineSchema } from '../../lib/kinds/machine/spec.js';
import { toAttributes } from '../../lib/model/attributes.js';
import { driftOf } from '../support/findings.js';
import { OWNER, WEB, instanceOf, manyTags, statesOf, worldWithMachine } from '../support/machines.js';
import { outside } from '../support/outsider.js';
import { apply, expectAtRest, letSweepPass } from '../support/rest.js';
import { createWorld } from '../support/world.js';

/** Of the instance, its interface and its volume. */
function tagsOfParts(world) {
  const { id, interfaceIds, volumeIds } = instanceOf(world);
  return [id, ...interfaceIds, ...volumeIds].map((one) => Object.entries(world.account.tagsOf(one)).sort(byKey));
}
const byKey = ([a], [b]) => (a < b ? -1 : 1);
const onEachPart = (tags) => Array(3).fill(Object.entries({ Name: 'web', ...OWNER, ...tags }).sort(byKey));

const ODD = {
  constructor: 'a',
  toString: '',
  hasOwnProperty: 'null',
  '*': '?',
  'a*': '\\*',
  'größe 日本語': '🚀 é',
  '<a href="x">&amp;': "]]> 'quoted' %20+",
  ' spaced ': ' two\nlines\t',
  '007': '1e3',
  ['k'.repeat(128)]: 'v'.repeat(256),
};

it('sets, repairs, edits and removes tags with odd keys and values, and touches no others', async () => {
  const { world, instanceId } = await worldWithMachine({ tags: ODD });
  expect(tagsOfParts(world)).toEqual(onEachPart(ODD));
  await expectAtRest(world);

  await outside(world).deleteTags({ Resources: [instanceId], Tags: Object.keys(ODD).map((Key) => ({ Key })) });
  await letSweepPass(world);
  expect(tagsOfParts(world)).toEqual(onEachPart(ODD));

  const edited = { ...Object.fromEntries(Object.keys(ODD).map((key) => [key, 'edited'])), valueOf: 'new' };
  await apply(world, { ...WEB, tags: edited });
  expect(tagsOfParts(world)).toEqual(onEachPart(edited));

  const { interfaceIds, volumeIds } = instanceOf(world);
  for (const id of [instanceId, ...interfaceIds, ...volumeIds]) world.account.setTag(id, 'another', 'tool');
  await apply(world, WEB);
  expect(tagsOfParts(world)).toEqual(onEachPart({ another: 'tool' }));
  expect(driftOf(world)).toEqual(['TagDrift']);
  await expectAtRest(world);
});

it('keeps keys that differ only in case apart, from each other and from a foreign one', async () => {
  const { world, instanceId } = await worldWithMachine({ tags: { Environment: 'a', environment: 'b' } });
  await outside(world).createTags({ Resources: [instanceId], Tags: [{ Key: 'ENVIRONMENT', Value: 'c' }] });
  await expectAtRest(world);
  expect(instanceOf(world).tags).toMatchObject({ Environment: 'a', environment: 'b', ENVIRONMENT: 'c' });
  await apply(world, { ...WEB, tags: { environment: 'b' } });
  expect(instanceOf(world).tags).toEqual({ Name: 'web', ...OWNER, environment: 'b', ENVIRONMENT: 'c' });
  expect(driftOf(world)).toEqual([]);
});

it("goes back to the machine's name when Name is left out", async () => {
  const { world } = await worldWithMachine({ tags: { Name: 'front' } });
  expect(tagsOfParts(world)).toEqual(onEachPart({ Name: 'front' }));
  await apply(world, WEB);
  expect(tagsOfParts(world)).toEqual(onEachPart({}));
  await expectAtRest(world);
});

it('swaps every tag at the limit, and is Invalid, with the count, one past it', async () => {
  const { world } = await worldWithMachine({ tags: manyTags(47) });
  const others = Object.fromEntries(Object.keys(manyTags(47)).map((key) => [`other-${key}`, '']));
  await apply(world, { ...WEB, tags: others });
  expect(tagsOfParts(world)).toEqual(onEachPart(others));

  await apply(world, { ...WEB, tags: manyTags(48) });
  expect(world.status('web')).toMatchObject({
    phase: 'Invalid',
    message: "tags are too many: 48 and Muster's 3 make 51, and AWS allows 50; remove 1.",
  });
  expect(tagsOfParts(world)).toEqual(onEachPart(others));
  await expectAtRest(world);
});

it('launches into a cluster in an account that shows tags in instance metadata by default', async () => {
  const world = await createWorld({ account: { metadataTagsByDefault: true } });
  await world.put({ kind: 'Cluster', name: 'lab', clusterId: 'lab-1' });
  await apply(world, { ...WEB, cluster: 'lab' });
  expect(world.status('web').phase).toBe('Ready');
  expect(instanceOf(world).tags['kubernetes.io/cluster/lab-1']).toBe('owned');

  await apply(world, { ...WEB, name: 'other', metadataOptions: { instanceTags: true }, tags: { 'team/name': 'x' } });
  expect(world.status('other')).toMatchObject({
    phase: 'Invalid',
    message: expect.stringContaining('tags["team/name"]'),
  });
  expect(statesOf(world)).toEqual(['running']);
});

it('turns metadata tags off and on in the same edit as a key that they forbid', async () => {
  const shown = { metadataOptions: { instanceTags: true } };
  const { world } = await worldWithMachine(shown);
  await apply(world, { ...WEB, metadataOptions: { instanceTags: false }, tags: { 'a/b': 'c' } });
  expect(tagsOfParts(world)).toEqual(onEachPart({ 'a/b': 'c' }));
  await apply(world, { ...WEB, ...shown });
  expect(instanceOf(world).metadata.instanceTags).toBe('enabled');
  expect(world.status('web').phase).toBe('Ready');
});

it('reads NULL as absent at every level, and a string set as a list', async () => {
  const world = await createWorld();
  const nulls = Object.fromEntries(Object.keys(machineSchema().shape).map((name) => [name, null]));
  const item = {
    ...nulls,
    ...WEB,
    kind: 'Machine',
    tags: { kept: 'yes', gone: null },
    rootVolume: { sizeGiB: 9, type: null },
  };
  const putSets = async (groups) => {
    const sets = { securityGroupIds: { SS: groups }, instanceType: { SS: ['t3.small', 't3.micro'] } };
    await world.putRaw({ ...toAttributes(item), ...sets });
    await world.settle();
  };
  await putSets(['sg-0000000b', 'sg-0000000a']);
  expect(instanceOf(world)).toMatchObject({ instanceType: 't3.micro', groupIds: ['sg-0000000a', 'sg-0000000b'] });
  expect(tagsOfParts(world)).toEqual(onEachPart({ kept: 'yes' }));
  const { sequence } = world.status('web');
  await putSets(['sg-0000000a', 'sg-0000000b']);
  expect(world.status('web')).toMatchObject({ phase: 'Ready', sequence });
  await expectAtRest(world);
});
