import { expect, it } from 'vitest';
import { SECOND_MS } from '../../lib/model/timing.js';
import { worldWithMachine } from '../support/machines.js';
import { outsider } from '../support/outsider.js';

it('repairs drift within 5 s of a lone event on a quiet queue', async () => {
  const { world } = await worldWithMachine({}, { sweeps: false });
  const id = world.account.instances()[0].id;
  await world.advance(60 * SECOND_MS);
  const queued = world.usage.queueMessages;
  await outsider(world).untag(id, 'Name');
  await world.until(() => world.usage.queueMessages > queued);
  expect(world.account.tagsOf(id).Name).toBeUndefined();
  await world.advance(5 * SECOND_MS);
  expect(world.account.tagsOf(id).Name).toBeDefined();
});
