import {
  AssociateIamInstanceProfileCommand,
  AttachVolumeCommand,
  CreateVolumeCommand,
  ModifyInstanceMetadataOptionsCommand,
  ModifyNetworkInterfaceAttributeCommand,
  MonitorInstancesCommand,
  ReplaceIamInstanceProfileAssociationCommand,
  StopInstancesCommand,
} from '@aws-sdk/client-ec2';
import { describe, expect, it } from 'vitest';
import { toTagList } from '../../lib/model/tags.js';
import { MINUTE_MS, SECOND_MS } from '../../lib/model/timing.js';
import { detected, findingIdsOf, openFindings, resolved } from '../support/findings.js';
import { callsOf, liveIds, untilPhase, worldWithMachine } from '../support/machines.js';
import { PROFILE, ROLE, outsider } from '../support/outsider.js';
import type { World } from '../support/world.js';
import { WAYS, profileOf } from './support.js';

const OWNER = { kind: 'Machine', name: 'web' };

describe.each(WAYS)('drift found by $way alone', ({ options, actor, notice }) => {
  /** Each finding was announced once and resolved once, under one id, and looking again finds nothing. */
  async function expectRepaired(world: World, ...findings: object[]) {
    const expected = findings.map((one) => expect.objectContaining({ owner: OWNER, action: 'repair', ...one }));
    expect(world.status('web')).toMatchObject({ phase: 'Ready', findings: [] });
    expect(await world.sweep()).toEqual({ woken: 0 });
    await world.settle();
    expect(detected(world)).toEqual(expected);
    expect(findingIdsOf(resolved(world))).toEqual(findingIdsOf(detected(world)));
  }

  const PARTS = [
    { part: 'instance', type: 'TagDrift', idOf: (_: World, id: string) => id },
    {
      part: 'interface',
      type: 'UntaggedInterface',
      idOf: (world: World, id: string) => world.account.instance(id)!.interfaceIds[0]!,
    },
    { part: 'volume', type: 'TagDrift', idOf: (world: World, id: string) => world.account.instance(id)!.volumeIds[0]! },
  ];

  it.each(PARTS)("puts back the $part's tags, and leaves those of others", async ({ type, idOf }) => {
    const { world, instanceId } = await worldWithMachine({ tags: { team: 'a', stage: 'prod' } }, options);
    const resourceId = idOf(world, instanceId);
    const before = { ...world.account.tagsOf(resourceId) };
    await outsider(world).untag(resourceId, 'team');
    await outsider(world).tag(resourceId, { stage: 'test', Backup: 'daily' });
    await notice(world);

    expect(world.account.tagsOf(resourceId)).toEqual({ ...before, Backup: 'daily' });
    await expectRepaired(world, { type, resourceId });
    expect(detected(world)[0]!.actor).toEqual(actor);
  });

  it('knows an instance that was stripped of every tag, and launches no other', async () => {
    const { world, instanceId } = await worldWithMachine({}, options);
    const before = { ...world.account.tagsOf(instanceId) };
    await outsider(world).untag(instanceId);
    await notice(world);

    expect(world.account.tagsOf(instanceId)).toEqual(before);
    expect(world.account.instances()).toHaveLength(1);
    await expectRepaired(world, { type: 'TagDrift', resourceId: instanceId });
  });

  it('repairs the primary interface, and never changes an interface or a volume that others attach', async () => {
    const { world, instanceId } = await worldWithMachine({ tags: { team: 'a' } }, options);
    const { interfaceIds, zone } = world.account.instance(instanceId)!;
    const primary = interfaceIds[0]!;
    const theirs = { Name: 'data', Backup: 'daily' };
    const { VolumeId } = await world.ec2.send(
      new CreateVolumeCommand({
        AvailabilityZone: zone,
        Size: 1,
        TagSpecifications: [{ ResourceType: 'volume', Tags: toTagList(theirs) }],
      }),
    );
    const newcomer = await outsider(world).attachInterface(instanceId);
    await world.ec2.send(new AttachVolumeCommand({ InstanceId: instanceId, VolumeId, Device: '/dev/sdf' }));
    await outsider(world).untag(primary, 'team');
    await notice(world);

    expect(world.account.tagsOf(primary).team).toBe('a');
    expect(world.status('web')!.phase).toBe('Ready');
    expect(openFindings(world)).toMatchObject([{ type: 'UntaggedInterface', resourceId: newcomer, action: 'none' }]);
    expect(openFindings(world)[0]!.actor).toEqual(actor);

    await world.remove('web');
    await world.settle();
    expect(liveIds(world)).toEqual([]);
    expect(world.account.tagsOf(newcomer)).toEqual({});
    expect(world.account.tagsOf(VolumeId!)).toEqual(theirs);
    expect(openFindings(world)).toEqual([]);
  });

  it('puts the role back in its profile', async () => {
    const { world } = await worldWithMachine({ iamRole: ROLE }, options);
    await outsider(world).removeRole();
    await notice(world);

    expect(profileOf(world)!.role?.name).toBe(ROLE);
    await expectRepaired(world, { type: 'RolelessProfile', resourceId: PROFILE });
    expect(detected(world)[0]!.actor).toEqual(actor);
  });

  describe.each(['running', 'stopped'])('on a %s instance', (power) => {
    async function machine() {
      const { world, instanceId } = await worldWithMachine({ iamRole: ROLE, power }, options);
      const expectOwnProfile = () => {
        expect(world.account.instances()).toMatchObject([{ id: instanceId, state: power }]);
        expect(world.account.instance(instanceId)!.profile?.id).toBe(profileOf(world)!.id);
        expect(profileOf(world)!.role?.name).toBe(ROLE);
      };
      return { world, instanceId, other: outsider(world), expectOwnProfile };
    }

    it('puts back a profile that was detached', async () => {
      const { world, instanceId, other, expectOwnProfile } = await machine();
      await other.detachProfile(instanceId);
      await notice(world);

      expectOwnProfile();
      await expectRepaired(world, { type: 'ProfileDetached', resourceId: instanceId });
      expect(detected(world)[0]!.actor).toEqual(actor);
    });

    it('puts back a profile that was swapped', async () => {
      const { world, instanceId, other, expectOwnProfile } = await machine();
      await other.createRole('admin');
      await other.createProfile('admin', 'admin');
      await world.advance(MINUTE_MS);
      const IamInstanceProfile = { Name: 'admin' };
      if (power === 'running') {
        const AssociationId = await other.associationOf(instanceId);
        await world.ec2.send(new ReplaceIamInstanceProfileAssociationCommand({ AssociationId, IamInstanceProfile }));
      } else {
        await other.detachProfile(instanceId);
        await world.advance(SECOND_MS + 1);
        await world.ec2.send(new AssociateIamInstanceProfileCommand({ InstanceId: instanceId, IamInstanceProfile }));
      }
      await notice(world);

      expectOwnProfile();
      const message = expect.stringContaining('has the instance profile admin');
      await expectRepaired(world, { type: 'ProfileDetached', resourceId: instanceId, message });
      expect(detected(world)[0]!.actor).toEqual(actor);
    });

    it('makes a deleted profile anew, and associates the new one', async () => {
      const { world, instanceId, other, expectOwnProfile } = await machine();
      await other.removeRole();
      await other.deleteProfile();
      await notice(world);

      expectOwnProfile();
      await expectRepaired(
        world,
        { type: 'RolelessProfile', resourceId: PROFILE },
        { type: 'ProfileDetached', resourceId: instanceId },
      );
    });
  });

  it("associates the user's own profile again when they have made it anew", async () => {
    const { world, item, instanceId } = await worldWithMachine({}, options);
    const other = outsider(world);
    await other.createProfile('theirs', ROLE);
    await world.put({ ...item, instanceProfile: 'theirs' });
    await world.settle();
    await other.removeRole('theirs');
    await other.deleteProfile('theirs');
    await other.createProfile('theirs', ROLE);
    await notice(world);

    expect(world.account.instance(instanceId)!.profile?.id).toBe(profileOf(world, 'theirs')!.id);
    await expectRepaired(world, { type: 'ProfileDetached', resourceId: instanceId });
  });

  it('puts back settings and power', async () => {
    const desired = { monitoring: false, sourceDestCheck: true, metadataOptions: { httpTokens: 'required' } };
    const { world, instanceId: InstanceId } = await worldWithMachine({ ...desired, power: 'running' }, options);
    const NetworkInterfaceId = world.account.instance(InstanceId)!.interfaceIds[0];
    const changes = {
      monitoring: () => world.ec2.send(new MonitorInstancesCommand({ InstanceIds: [InstanceId] })),
      sourceDestCheck: () =>
        world.ec2.send(
          new ModifyNetworkInterfaceAttributeCommand({ NetworkInterfaceId, SourceDestCheck: { Value: false } }),
        ),
      metadataOptions: () =>
        world.ec2.send(new ModifyInstanceMetadataOptionsCommand({ InstanceId, HttpTokens: 'optional' })),
      power: () => world.ec2.send(new StopInstancesCommand({ InstanceIds: [InstanceId] })),
    };
    for (const change of Object.values(changes)) {
      await change();
      await notice(world);
    }

    expect(world.account.instance(InstanceId)).toMatchObject({ state: 'running', sourceDestCheck: true });
    await expectRepaired(
      world,
      ...Object.keys(changes).map((word) => ({
        type: 'SettingDrift',
        resourceId: InstanceId,
        message: expect.stringContaining(word),
      })),
    );
    expect(detected(world).map((one) => one.actor)).toEqual([actor, actor, actor, actor]);
  });

  it('replaces an instance that was terminated', async () => {
    const { world, instanceId } = await worldWithMachine({}, options);
    await outsider(world).terminate(instanceId);
    await notice(world);

    expect(liveIds(world)).toEqual([world.status('web')!.instanceId]);
    expect(world.account.instances()).toHaveLength(2);
    await expectRepaired(world, { type: 'InstanceLost', resourceId: instanceId });
    expect(detected(world)[0]!.actor).toEqual(actor);
  });

  it('only reports the loss under onLoss: report, until a replacement is asked for', async () => {
    const { world, item, instanceId } = await worldWithMachine({ onLoss: 'report' }, options);
    await outsider(world).terminate(instanceId);
    await notice(world);
    await notice(world);

    expect(liveIds(world)).toEqual([]);
    expect(world.status('web')).toMatchObject({ phase: 'Failed', reason: 'InstanceLost' });
    expect(openFindings(world)).toMatchObject([{ type: 'InstanceLost', resourceId: instanceId, action: 'none' }]);

    await world.put({ ...item, replaceToken: 'again' });
    await world.settle();
    expect(liveIds(world)).toHaveLength(1);
    await expectRepaired(world, { type: 'InstanceLost', action: 'none' });
  });

  it('reports a detached profile while the role is gone too, and keeps one finding until both are back', async () => {
    const { world, instanceId } = await worldWithMachine({ iamRole: ROLE }, options);
    const other = outsider(world);
    await other.removeRole();
    await other.deleteRole();
    await other.detachProfile(instanceId);
    await notice(world);
    const types = () => detected(world).map(({ type, action }) => `${type} ${action}`);
    expect(types().sort()).toEqual(['ProfileDetached none', 'RolelessProfile none']);

    await other.createRole();
    await notice(world);
    expect(world.account.instance(instanceId)!.profile?.id).toBe(profileOf(world)!.id);
    expect(types()).toHaveLength(2);
    expect(openFindings(world)).toEqual([]);
  });
});

it('heals unaided when role and profile are deleted and made again, and no IAM event arrives', async () => {
  const { world, instanceId } = await worldWithMachine({ iamRole: ROLE });
  world.faults.deliverEvents([], { when: ({ source }) => source === 'aws.iam' });
  const other = outsider(world);
  await other.removeRole();
  await other.deleteRole();
  await other.deleteProfile();
  await world.advance(30 * MINUTE_MS);
  expect(world.status('web')).toMatchObject({
    phase: 'Degraded',
    reason: 'WaitingForRole',
    message: expect.stringContaining(ROLE),
  });

  await other.createRole();
  await untilPhase(world, 'Ready', 'web', 10 * MINUTE_MS);
  expect(world.account.instance(instanceId)!.profile?.id).toBe(profileOf(world)!.id);
  expect(profileOf(world)!.role?.name).toBe(ROLE);
  expect(callsOf(world, 'TerminateInstances')).toEqual([]);
  expect(world.account.instances()).toHaveLength(1);
});
