import { describe, expect, it } from 'vitest';
import { MINUTE_MS } from '../../lib/model/timing.js';
import { teardownPass, whatBlocks } from '../../lib/teardown/index.js';
import { Builder, OWNED, SELECTOR } from '../support/builder.js';
import { isWrite } from '../support/calls.js';
import { liveIds } from '../support/machines.js';

const SUBNET = 'subnet-0abc1234';
const DATA_DISK = {
  BlockDeviceMappings: [{ DeviceName: '/dev/sdf', Ebs: { VolumeSize: 10, DeleteOnTermination: true } }],
};

describe('a match is kept', () => {
  it.each([
    ['when it is shared with another cluster', { ...OWNED, 'kubernetes.io/cluster/other': 'shared' }, /shared/],
    ['when it is shared with this one', { 'muster:cluster': 'prod', 'kubernetes.io/cluster/prod': 'shared' }, /shared/],
    ['when it was released', { ...OWNED, 'muster:released': '' }, /released/],
    ['when another cluster owns it too', { ...OWNED, 'kubernetes.io/cluster/other': 'owned' }, /"other"/],
    ["when Muster's tag names another cluster", { ...OWNED, 'muster:cluster': 'other' }, /"other"/],
  ])('%s', async (_name, tags, why) => {
    const build = await Builder.open();
    const id = await build.address(tags);
    await build.address();

    const { last } = await build.tearDown({ data: true });

    expect(last).toMatchObject({ finished: true, kept: [{ id, why: expect.stringMatching(why) }] });
    expect(build.snapshot()).toEqual([id]);
  });

  it('when the caller spares it, on every pass', async () => {
    const build = await Builder.open();
    const id = await build.address();
    await build.address();

    expect((await build.tearDown({ spare: [id].values() })).last.finished).toBe(true);
    expect(build.snapshot()).toEqual([id]);
  });

  it('when it holds data that was not asked for', async () => {
    const build = await Builder.open();
    await build.cluster();

    const { last } = await build.tearDown();

    expect(last.finished).toBe(true);
    expect(build.snapshot()).toEqual([expect.stringMatching(/^snap-/), expect.stringMatching(/^vol-/)]);
  });

  it("when it is the default group of someone else's VPC", async () => {
    const build = await Builder.open();
    const { vpc } = await build.network({});
    const { state } = build.world.account;
    build.world.account.setTag(state.groups.where('vpc-id', vpc)[0]!.id, 'muster:cluster', 'prod');
    const before = build.snapshot();

    expect((await build.tearDown()).last).toMatchObject({
      finished: true,
      kept: [{ why: expect.stringContaining(vpc) }],
    });
    expect(build.snapshot()).toEqual(before);
  });
});

describe('a selector is not a pattern', () => {
  it.each([
    ['*', 'anything'],
    ['pro?', 'prod'],
    ['a\\*', 'a*'],
    ['', 'x'],
    [`${'v'.repeat(255)}a`, `${'v'.repeat(255)}b`],
  ])('so it takes one value and leaves its lookalike (%#)', async (value, lookalike) => {
    const build = await Builder.open();
    await build.address({ team: value });
    const other = await build.address({ team: lookalike });

    expect((await build.tearDown({ selector: [[{ key: 'team', value }]] })).last.finished).toBe(true);
    expect(build.snapshot()).toEqual([other]);
  });

  it('and an empty one is refused before any call', async () => {
    const build = await Builder.open();
    await expect(build.tearDown({ selector: [[]] })).rejects.toThrow(/empty/);
    expect(build.world.calls).toEqual([]);
  });
});

describe('what does not match is named, never changed:', () => {
  it('an untagged interface blocks its group, while two groups that refer to each other go', async () => {
    const build = await Builder.open();
    const { vpc, subnet } = await build.network({});
    const before = build.snapshot();
    const [a, b, third] = [await build.group(vpc), await build.group(vpc), await build.group(vpc)];
    await build.allow(a, b);
    await build.allow(b, a);
    const nic = await build.nic(subnet, [third], {});
    const start = Date.now();

    const { last } = await build.tearDown();

    expect(whatBlocks(last)).toEqual([
      `security-group ${third} is in use by network-interface ${nic}, which does not match`,
    ]);
    expect(Date.now() - start).toBeLessThan(MINUTE_MS);
    expect(build.snapshot()).toEqual([...before, third, nic].sort());

    await build.ec2.deleteNetworkInterface({ NetworkInterfaceId: nic });
    expect((await build.tearDown()).last.finished).toBe(true);
    expect(build.snapshot()).toEqual(before);
  });

  it('a rule in a group that stays, whether it matches or not', async () => {
    const build = await Builder.open();
    const { vpc, subnet } = await build.network({});
    const [theirs, inUse, a, b] = [
      await build.group(vpc, {}),
      await build.group(vpc),
      await build.group(vpc),
      await build.group(vpc),
    ];
    await build.allow(theirs, a);
    await build.allow(inUse, b);
    await build.nic(subnet, [inUse], {});

    const { last } = await build.tearDown();

    expect(last.blockers.find(({ id }) => id === a)?.by).toMatchObject([{ id: theirs }]);
    expect(last.blockers.find(({ id }) => id === b)?.by).toMatchObject([{ id: inUse }]);
    for (const id of [theirs, inUse]) expect(build.world.account.state.groups.get(id)?.ingress).toHaveLength(1);
  });

  it('though the unused default group of a matching VPC gives up its rule', async () => {
    const build = await Builder.open();
    const { vpc } = await build.network();
    await build.allow(build.world.account.state.groups.where('vpc-id', vpc)[0]!.id, await build.group(vpc));

    expect((await build.tearDown()).last.finished).toBe(true);
    expect(build.snapshot()).toEqual([]);
  });

  it('an instance keeps its interface, address, profile, route table and gateway', async () => {
    const build = await Builder.open();
    const network = await build.network({});
    await build.internetGateway(network.vpc);
    await build.routeTable(network);
    const InstanceId = await build.instance(
      network.subnet,
      {},
      { IamInstanceProfile: { Name: await build.profile('nodes') } },
    );
    await build.ec2.associateAddress({ AllocationId: await build.address(), InstanceId });
    await build.ec2.attachNetworkInterface({
      InstanceId,
      DeviceIndex: 1,
      NetworkInterfaceId: await build.nic(network.subnet, []),
    });
    build.world.calls.length = 0;

    const { last } = await build.tearDown();

    expect(last.blockers.map(({ type, by }) => [type, by?.map(({ id }) => id)])).toEqual([
      ['network-interface', [InstanceId]],
      ['address', [InstanceId]],
      ['internet-gateway', [InstanceId]],
      ['route-table', [network.subnet]],
      ['instance-profile', [InstanceId]],
    ]);
    expect(build.world.calls.filter(isWrite)).toEqual([]);
  });

  it('a volume and an interface that someone attached outlive the instance', async () => {
    const build = await Builder.open();
    const InstanceId = await build.instance(SUBNET);
    const AvailabilityZone = build.world.account.instance(InstanceId)!.zone;
    const { VolumeId } = await build.ec2.createVolume({ AvailabilityZone, Size: 1 });
    const NetworkInterfaceId = await build.nic(SUBNET, [], {});
    await build.world.advance(5000);
    await build.ec2.attachVolume({ InstanceId, VolumeId, Device: '/dev/sdf' });
    await build.ec2.attachNetworkInterface({ InstanceId, NetworkInterfaceId, DeviceIndex: 1 });

    expect((await build.tearDown({ data: true })).last.finished).toBe(true);
    await build.world.advance(MINUTE_MS);
    expect(build.snapshot()).toEqual([NetworkInterfaceId, SUBNET, VolumeId]);
  });

  it('a stopped instance keeps the Spot request whose cancelling would end it', async () => {
    const build = await Builder.open();
    const SpotOptions = { SpotInstanceType: 'persistent', InstanceInterruptionBehavior: 'stop' } as const;
    const instance = await build.instance(SUBNET, {}, { InstanceMarketOptions: { MarketType: 'spot', SpotOptions } });
    const { account } = build.world;
    account.setTag(account.spotRequests()[0]!.id, 'muster:cluster', 'prod');
    await build.ec2.stopInstances({ InstanceIds: [instance] });
    await build.world.advance(MINUTE_MS);

    expect((await build.tearDown()).last.blockers).toMatchObject([{ type: 'spot-request', by: [{ id: instance }] }]);
    expect(account.instance(instance)?.state).toBe('stopped');
  });
});

describe('an instance is not terminated', () => {
  it.each([
    [{ DisableApiTermination: true }, 'termination protection'],
    [{ DisableApiStop: true }, 'stop protection'],
  ])('while it is protected, which the preview says too (%#)', async (request, protection) => {
    const build = await Builder.open();
    const { subnet } = await build.network();
    const guarded = await build.instance(subnet, OWNED, request);
    await build.instance(subnet);

    const preview = await teardownPass({ connection: build.world.connection, selector: SELECTOR, dryRun: true });
    const { last } = await build.tearDown();

    for (const { blockers } of [preview, last]) {
      expect(blockers).toMatchObject([
        { id: guarded, why: expect.stringContaining(protection) },
        { id: subnet },
        { type: 'vpc' },
      ]);
    }
    expect(liveIds(build.world)).toEqual([guarded]);
  });

  it('if it would take a data volume with it, until data is asked for', async () => {
    const build = await Builder.open();
    await build.instance(SUBNET, OWNED, DATA_DISK);
    const disk = build.world.account.volumes().find(({ sizeGiB }) => sizeGiB === 10)!.id;

    expect(whatBlocks((await build.tearDown()).last)).toEqual([expect.stringContaining(`would take volume ${disk}`)]);
    expect(build.snapshot()).toContain(disk);

    expect((await build.tearDown({ data: true })).deleted.map(({ id }) => id)).toContain(disk);
    await build.world.advance(MINUTE_MS);
    expect(build.snapshot()).toEqual([SUBNET]);
  });

  it('if it would take a spared root volume with it', async () => {
    const build = await Builder.open();
    const instance = await build.instance(SUBNET);
    const { account } = build.world;
    account.setTag(account.volumes()[0]!.id, 'muster:released', 'yes');

    expect((await build.tearDown({ data: true })).last.blockers).toMatchObject([
      { id: instance, by: [{ type: 'volume' }] },
    ]);
    expect(account.instance(instance)?.state).toBe('running');
  });
});
