/** Races around the gate that the fault simulation has found, each pinned down. */
import { CreateLaunchTemplateCommand } from '@aws-sdk/client-ec2';
import { describe, expect, it } from 'vitest';
import { MusterClient } from '../../lib/client/index.js';
import { MINUTE_MS } from '../../lib/model/timing.js';
import { WEB } from '../support/machines.js';
import { createWorld } from '../support/world.js';

describe('an instance that has muster:released from its launch template, and that no record holds', () => {
  async function worldWithHiddenLaunch(visibilityMs: number) {
    const world = await createWorld({ account: { visibilityMs } });
    const TagSpecifications = [{ ResourceType: 'instance' as const, Tags: [{ Key: 'muster:released', Value: 'x' }] }];
    await world.ec2.send(
      new CreateLaunchTemplateCommand({ LaunchTemplateName: 'marked', LaunchTemplateData: { TagSpecifications } }),
    );
    await world.put({ ...WEB, launchTemplate: { name: 'marked' } });
    await world.until(() => world.account.instances().length > 0);
    return { world, instance: world.account.instances()[0]!, client: new MusterClient(world.connection) };
  }

  it.each([
    ['it shows up after its machine was deleted', false],
    ['the state table is lost and its item deleted', true],
  ])('is flagged when %s', async (_, losesTable) => {
    const { world, instance, client } = await worldWithHiddenLaunch((losesTable ? 1 : 16) * MINUTE_MS);
    if (losesTable) world.faults.wipeTable(world.deployment.state.spec.name);

    await world.remove('web');
    await world.advance(40 * MINUTE_MS);

    expect(instance.state).toBe('running');
    expect(await client.findings()).toMatchObject([
      { type: 'OrphanInstance', resourceId: instance.id, message: expect.stringContaining('Remove that tag') },
    ]);
  });
});
