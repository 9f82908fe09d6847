import { describe, expect, it } from 'vitest';
import { MINUTE_MS } from '../../lib/model/timing.js';
import { muster, withItems } from '../support/cli.js';
import { callsOf, dryRunsOf, machine, untilPhase, worldWithMachine } from '../support/machines.js';
import { deny } from '../support/outsider.js';

const IMAGE = 'ami-0def5678';
const EARLIER = [machine('web')];
const REPLACING = [machine('web', { imageId: IMAGE, keyName: 'mine', replaceToken: '1' })];

describe('plan, for a replacement', () => {
  it('sends no DryRun, and adds only a field to the JSON of one that would be held', async () => {
    const { world } = await worldWithMachine();
    const plan = () => withItems(world, 'plan', REPLACING, '--json', '--detailed-exitcode');
    const clear = await plan();
    world.account.setImage(IMAGE, { state: 'pending' });
    const held = await plan();

    expect([clear.code, held.code]).toEqual([2, 2]);
    const [before] = JSON.parse(clear.stdout);
    expect(before).toMatchObject({ replacement: { unchecked: [] } });
    expect(before.changes).toEqual([expect.stringMatching(/^terminate i-/), 'launch an instance']);
    const obstacle = { reason: 'LaunchRefused', message: expect.stringContaining('pending') };
    expect(JSON.parse(held.stdout)).toEqual([{ ...before, replacement: { obstacle, unchecked: [] } }]);
    expect(dryRunsOf(world)).toEqual([]);
  });

  it.each(['ec2:DescribeImages', 'ec2:DescribeKeyPairs'])('says that it may not call %s', async (denied) => {
    const { world } = await worldWithMachine();
    deny(world, denied);
    const { code, stdout } = await withItems(world, 'plan', REPLACING);
    expect(code).toBe(0);
    expect(stdout).toContain(`! not checked for the replacement: ${denied} was denied`);
    expect(stdout).not.toContain('would not begin');
  });

  it('makes none of these reads for an edit that replaces nothing', async () => {
    const { world } = await worldWithMachine();
    const { stdout } = await withItems(world, 'plan', [machine('web', { imageId: IMAGE })], '--json');
    expect(JSON.parse(stdout)[0]).not.toHaveProperty('replacement');
    expect(world.calls.filter(({ action }) => action === 'DescribeInstanceTypes')).toEqual([]);
  });
});

describe('the earlier manifest, after muster replace', () => {
  const WARNING = /warning: Machine\/web .* lets the replacement go ahead.*`muster replace --cancel web`/;

  it('gets a warning from plan and apply while the replacement is held, and none once it is done', async () => {
    const { world, instanceId } = await worldWithMachine({}, { account: { missing: [IMAGE] } });
    await withItems(world, 'apply', [machine('web', { imageId: IMAGE })]);
    await muster(world, ['replace', 'web']);
    await untilPhase(world, 'Degraded');

    const { stdout } = await withItems(world, 'plan', EARLIER, '--json');
    expect(JSON.parse(stdout)[0].warning).toContain(instanceId);
    for (const command of ['plan', 'apply'])
      expect(await withItems(world, command, EARLIER)).toMatchObject({
        code: 0,
        stderr: expect.stringMatching(WARNING),
      });

    await world.advance(5 * MINUTE_MS);
    expect(world.account.instance(instanceId).state).toBe('terminated');
    for (const command of ['plan', 'apply']) expect((await withItems(world, command, EARLIER)).stderr).toBe('');
  });

  it('gets none once the termination has been sent', async () => {
    const { world } = await worldWithMachine({}, { account: { shutdownMs: 10 * MINUTE_MS } });
    await muster(world, ['replace', 'web']);
    await world.until(() => callsOf(world, 'TerminateInstances').length > 0);
    for (const command of ['plan', 'apply']) expect((await withItems(world, command, EARLIER)).stderr).toBe('');
  });
});
