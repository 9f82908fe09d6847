import { describe, expect, it } from 'vitest';
import { SECOND_MS } from '../../lib/model/timing.js';
import { statesOf, statusesOf, worldWithMachine } from '../support/machines.js';
import { outside } from '../support/outsider.js';
import { apply, expectAtRest, letSweepPass } from '../support/rest.js';
import { toTagList } from '../../lib/model/tags.js';
import { volumeAt, volumeOf } from './support.js';

const DATA = { device: '/dev/sdf', sizeGiB: 20 };

async function worldWithCopy({ Size = DATA.sizeGiB, tags = {} } = {}) {
  const { world, item, instanceId } = await worldWithMachine({ volumes: [DATA] });
  const original = volumeAt(world, DATA.device);
  const { VolumeId } = await outside(world).createVolume({
    AvailabilityZone: original.zone,
    Size,
    Encrypted: true,
    TagSpecifications: [{ ResourceType: 'volume', Tags: toTagList({ ...original.tags, ...tags }) }],
  });
  await outside(world).detachVolume({ VolumeId: original.id });
  await letSweepPass(world);
  await outside(world).attachVolume({ VolumeId, InstanceId: instanceId, Device: DATA.device });
  await world.advance(5 * SECOND_MS);
  await letSweepPass(world);
  expect(
    statusesOf(world, 'web')
      .map(({ message }) => message)
      .join(),
  ).not.toMatch(/replace/i);
  return { world, item, originalId: original.id, copyId: VolumeId };
}

describe('a copy that is attached in place of a data volume', () => {
  it('is managed if it has the same tags, and the original is left alone', async () => {
    const { world, item, originalId, copyId } = await worldWithCopy();
    expect(world.status('web')).toMatchObject({ phase: 'Ready', findings: [] });
    await apply(world, { ...item, tags: { team: 'db' }, volumes: [{ ...DATA, sizeGiB: 30 }] });
    expect(volumeOf(world, copyId)).toMatchObject({ sizeGiB: 30, tags: { team: 'db' } });
    expect(volumeOf(world, originalId).sizeGiB).toBe(20);
    await expectAtRest(world);
  });

  it.each([
    ["another machine's", { tags: { 'muster:machine': 'other' } }],
    ['larger than the item says', { Size: 40 }],
  ])('is named with a cure that works, if it is %s', async (_, copy) => {
    const { world, item, copyId } = await worldWithCopy(copy);
    expect(world.status('web')).toMatchObject({
      phase: 'Degraded',
      message: expect.stringContaining(`volumeId: ${copyId}`),
    });
    await apply(world, { ...item, volumes: [{ device: DATA.device, volumeId: copyId }] });
    expect(world.status('web').phase).toBe('Ready');
    expect(world.status('web').pendingReplacement).toBeUndefined();
    expect(statesOf(world)).toEqual(['running']);
  });
});
