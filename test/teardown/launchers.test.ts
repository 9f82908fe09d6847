import { describe, expect, it } from 'vitest';
import { Builder, OWNED, tagged } from '../support/builder.js';
import { muster } from '../support/cli.js';

const destroy = (build: Builder, ...argv: string[]) => muster(build.world, ['destroy', '--cluster', 'prod', ...argv]);

describe('an instance of an Auto Scaling group', () => {
  it('names its group, in the preview too, and stays with what the group needs', async () => {
    const build = await Builder.open();
    const { subnet } = await build.network();
    const { LaunchTemplate } = await build.ec2.createLaunchTemplate({
      LaunchTemplateName: 'workers',
      LaunchTemplateData: { InstanceType: 't3.micro' },
      ...tagged('launch-template', OWNED),
    });
    const member = await build.instance(subnet);
    build.world.account.setTag(member, 'aws:autoscaling:groupName', 'workers');
    build.world.account.setTag(member, 'aws:ec2launchtemplate:id', LaunchTemplate!.LaunchTemplateId!);
    const before = build.snapshot();
    await build.instance(subnet);
    const named = new RegExp(`^blocked +instance +${member} .*Auto Scaling group "workers"`, 'm');

    expect((await destroy(build)).stdout).toMatch(named);
    const { code, stdout } = await destroy(build, '--yes');

    expect([code, stdout]).toEqual([1, expect.stringMatching(named)]);
    expect(stdout).toContain('Not finished');
    expect(build.snapshot()).toEqual(before);

    // As deleting the group does.
    await build.ec2.terminateInstances({ InstanceIds: [member] });
    expect((await destroy(build, '--yes')).code).toBe(0);
    expect(build.snapshot()).toEqual([]);
  });
});
