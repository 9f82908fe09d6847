import { describe, expect, it } from 'vitest';
import { LAUNCH, SUBNET_B, filter, harness, refusal } from './account-harness.js';

const root = (Ebs) => ({ BlockDeviceMappings: [{ DeviceName: '/dev/xvda', Ebs }] });

describe('a launch, and its DryRun', () => {
  it.each([
    ['InvalidAMIID.Unavailable', { state: 'pending' }, {}],
    ['InvalidParameterValue', { architecture: 'arm64' }, {}],
    ['InvalidParameterValue', { bootMode: 'uefi' }, { InstanceType: 't2.micro' }],
    ['InvalidParameterCombination', { enaSupport: false }, {}],
    ['InvalidBlockDeviceMapping', {}, root({ SnapshotId: 'snap-0def5678' })],
    ['Unsupported', {}, { InstanceType: 'm5.large' }],
    ['InvalidKeyPair.NotFound', {}, { KeyName: 'gone' }],
  ])('get %s for an image with %j and a request with %j', async (code, image, input) => {
    const { account, launch } = harness({ notOffered: [{ type: 'm5.large', zone: 'us-east-1b' }], missing: ['gone'] });
    account.setImage(LAUNCH.ImageId, image);
    for (const DryRun of [true, undefined]) expect(await refusal(launch({ ...input, DryRun }))).toBe(`${code} 400`);
    expect(account.instances()).toEqual([]);
  });

  it('differ in that the DryRun launches nothing and binds no token', async () => {
    const { account, launch } = harness();
    expect(await refusal(launch({ ClientToken: 't', DryRun: true }))).toBe('DryRunOperation 412');
    expect(account.instances()).toEqual([]);
    await launch({ ClientToken: 't', InstanceType: 't4g.micro' });
    expect(account.instances()).toMatchObject([{ subnetId: SUBNET_B }]);
  });
});

it("merges a template's tags with the request's, which win", async () => {
  const { account, ec2, launch } = harness();
  const tagged = (tags) => ({
    TagSpecifications: [
      { ResourceType: 'instance', Tags: Object.entries(tags).map(([Key, Value]) => ({ Key, Value })) },
    ],
  });
  const LaunchTemplateName = 'base';
  await ec2.createLaunchTemplate({ LaunchTemplateName, LaunchTemplateData: tagged({ a: 'template', b: 'template' }) });
  const id = await launch({ LaunchTemplate: { LaunchTemplateName }, ...tagged({ b: 'request' }) });
  expect(account.tagsOf(id)).toMatchObject({ a: 'template', b: 'request' });
});

it('lists the zones that offer a type, and leaves out a type that the region lacks', async () => {
  const { ec2 } = harness({ notOffered: [{ type: 'm5.large' }, { zone: 'us-east-1a' }] });
  const Filters = [filter('instance-type', 'm5.large', 'c7gn.large', 't3.mciro')];
  const { InstanceTypes } = await ec2.describeInstanceTypes({ Filters });
  expect(InstanceTypes).toMatchObject([
    { InstanceType: 'c7gn.large', ProcessorInfo: { SupportedArchitectures: ['arm64'] } },
  ]);
  const offered = await ec2.describeInstanceTypeOfferings({ Filters, LocationType: 'availability-zone' });
  expect(offered.InstanceTypeOfferings.map(({ Location }) => Location)).toEqual(['us-east-1b', 'us-east-1c']);
});
