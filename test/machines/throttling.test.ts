/** Throttling is a wait. It is no fault of a machine, so it must not sound an alarm for each. */
import { expect, it } from 'vitest';
import { HOUR_MS, MINUTE_MS } from '../../lib/model/timing.js';
import { WEB, instanceOf, statusesOf, untilPhase, worldWithMachine } from '../support/machines.js';
import { denyMuster, outsider } from '../support/outsider.js';
import { expectAtRest } from '../support/rest.js';

const throttle = (world, action) => world.faults.fail({ action, caller: 'machine' }, 'RequestLimitExceeded');
const EDITED = { ...WEB, tags: { team: 'a' }, instanceType: 't3.large', allowRestart: true, revision: '2' };

it.each(['DescribeInstances', 'CreateTags', 'StopInstances', 'ModifyInstanceAttribute', 'StartInstances'])(
  'keeps a machine Ready at its older revision while %s is throttled, and then finishes the edit',
  async (action) => {
    const { world } = await worldWithMachine({ revision: '1' });
    const fault = throttle(world, action);
    await world.put(EDITED);
    await world.advance(15 * MINUTE_MS);
    expect(fault.hits).toBeGreaterThan(7);
    expect(world.status('web')).toMatchObject({ phase: 'Ready', observedRevision: '1' });

    fault.lift();
    await world.until(() => world.status('web').observedRevision === '2', HOUR_MS);
    expect(instanceOf(world)).toMatchObject({ instanceType: 't3.large', state: 'running', tags: { team: 'a' } });
    expect(statusesOf(world).map(({ phase }) => phase)).not.toContain('Degraded');
    await expectAtRest(world);
  },
);

it('still reports drift whose repair is throttled', async () => {
  const { world, instanceId } = await worldWithMachine();
  const fault = throttle(world, 'CreateTags');
  await outsider(world).untag(instanceId, 'Name');
  await world.advance(10 * MINUTE_MS);
  expect(world.status('web')).toMatchObject({ phase: 'Degraded', reason: 'Drifted' });
  fault.lift();
  await untilPhase(world, 'Ready');
});

it('does not let throttling hide a denial', async () => {
  const { world } = await worldWithMachine();
  denyMuster(world, 'ec2:CreateTags');
  await world.put({ ...WEB, tags: { team: 'a' } });
  await untilPhase(world, 'Degraded');
  throttle(world, 'CreateTags');
  await world.advance(10 * MINUTE_MS);
  expect(world.status('web')).toMatchObject({ phase: 'Degraded', reason: 'PermissionDenied' });
});
