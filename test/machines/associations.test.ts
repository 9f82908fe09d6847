import { expect, it } from 'vitest';
import { MINUTE_MS } from '../../lib/model/timing.js';
import { instanceOf, statusesOf, worldWithMachine } from '../support/machines.js';

it.each([
  ['is no fault if the association has just gone', true, []],
  ['is reported if the association is still there', false, ['PermissionDenied']],
])('a denial to take a profile off %s', async (_, isGone, reasons) => {
  const { world, item } = await worldWithMachine({ iamRole: 'muster-web' });
  const { associations, instances } = world.account.state;
  world.account.deny(({ action }) => {
    if (action !== 'ec2:DisassociateIamInstanceProfile') return false;
    const instance = instances.require(instanceOf(world).id);
    if (isGone && instance.associationId) {
      associations.remove(associations.require(instance.associationId));
      instances.update(instance, { profile: undefined, associationId: undefined });
    }
    return true;
  });
  await world.put({ ...item, iamRole: undefined });
  await world.advance(2 * MINUTE_MS);
  const degraded = statusesOf(world, 'web').filter(({ phase }) => phase === 'Degraded');
  expect([...new Set(degraded.map(({ reason }) => reason))]).toEqual(reasons);
  expect(instanceOf(world).profile === undefined).toBe(isGone);
});
