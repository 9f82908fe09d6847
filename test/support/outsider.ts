/** What someone other than Muster does to the account. */
import {
  AttachNetworkInterfaceCommand,
  CreateNetworkInterfaceCommand,
  CreateTagsCommand,
  DeleteTagsCommand,
  DescribeIamInstanceProfileAssociationsCommand,
  DisassociateIamInstanceProfileCommand,
  EC2,
  type RunInstancesRequest,
  TerminateInstancesCommand,
} from '@aws-sdk/client-ec2';
import {
  AddRoleToInstanceProfileCommand,
  CreateInstanceProfileCommand,
  CreateRoleCommand,
  DeleteInstanceProfileCommand,
  DeleteRoleCommand,
  RemoveRoleFromInstanceProfileCommand,
} from '@aws-sdk/client-iam';
import { clientOf } from '../../lib/aws/connection.js';
import { type Tags, toTagList } from '../../lib/model/tags.js';
import { MINUTE_MS, SECOND_MS } from '../../lib/model/timing.js';
import { LAUNCH, WEB } from './machines.js';
import type { World } from './world.js';

export const ROLE = 'muster-web';
/** The profile that Muster makes for `ROLE`. */
export const PROFILE = 'muster-us-east-1-muster-web';

/** EC2, as someone other than Muster calls it. */
export const outside = (world: World): EC2 => clientOf(world.connection, EC2);

/** A launch like that of `WEB`. It tags the instance alone, as the console does. */
export const launchRequest = (tags: Tags = {}, more: Partial<RunInstancesRequest> = {}): RunInstancesRequest => ({
  ImageId: LAUNCH.imageId,
  InstanceType: 't3.micro',
  SubnetId: LAUNCH.subnetId,
  MinCount: 1,
  MaxCount: 1,
  TagSpecifications: Object.keys(tags).length > 0 ? [{ ResourceType: 'instance', Tags: toTagList(tags) }] : undefined,
  ...more,
});

/** @returns the instance's id at once, while it is still pending. */
export async function startLaunch(world: World, tags?: Tags, more?: Partial<RunInstancesRequest>): Promise<string> {
  const { Instances } = await outside(world).runInstances(launchRequest(tags, more));
  return Instances![0]!.InstanceId!;
}

/** @returns the instance's id, as soon as it runs. */
export async function launchAndBoot(world: World, tags?: Tags, more?: Partial<RunInstancesRequest>): Promise<string> {
  const id = await startLaunch(world, tags, more);
  await world.until(() => world.account.instance(id)?.state === 'running');
  return id;
}

/** @returns the instance's id a minute later, when it runs and the events of its launch have been handled. */
export async function launchElsewhere(world: World, tags: Tags, more?: Partial<RunInstancesRequest>): Promise<string> {
  const id = await startLaunch(world, tags, more);
  await world.advance(MINUTE_MS);
  return id;
}

/** Denies an action, such as `ec2:CreateTags`, to every caller. @returns what ends the denial. */
export const deny = (world: World, action: string): (() => void) =>
  world.account.deny((asked) => asked.action === action);

/** As `deny`, but the test's own calls are still allowed. */
export const denyMuster = (world: World, action: string): (() => void) =>
  world.account.deny((asked, { name }) => name !== 'user' && asked.action === action);

export function outsider(world: World) {
  const { ec2, iam } = world;
  const visible = () => world.advance(2 * SECOND_MS);
  const associationOf = async (id: string) => {
    const Filters = [{ Name: 'instance-id', Values: [id] }];
    const reply = await ec2.send(new DescribeIamInstanceProfileAssociationsCommand({ Filters }));
    return reply.IamInstanceProfileAssociations!.find(({ State }) => State === 'associated')!.AssociationId;
  };
  const addRole = (InstanceProfileName = PROFILE, RoleName = ROLE) =>
    iam.send(new AddRoleToInstanceProfileCommand({ InstanceProfileName, RoleName }));
  return {
    associationOf,
    addRole,
    tag: (id: string, tags: Record<string, string>) =>
      ec2.send(new CreateTagsCommand({ Resources: [id], Tags: toTagList(tags) })),
    /** With no keys, every tag goes. */
    untag: (id: string, ...keys: string[]) =>
      ec2.send(
        new DeleteTagsCommand({ Resources: [id], Tags: keys.length > 0 ? keys.map((Key) => ({ Key })) : undefined }),
      ),
    terminate: (id: string) => ec2.send(new TerminateInstancesCommand({ InstanceIds: [id] })),
    detachProfile: async (id: string) =>
      ec2.send(new DisassociateIamInstanceProfileCommand({ AssociationId: await associationOf(id) })),
    removeRole: (InstanceProfileName = PROFILE, RoleName = ROLE) =>
      iam.send(new RemoveRoleFromInstanceProfileCommand({ InstanceProfileName, RoleName })),
    createRole: (RoleName = ROLE) => iam.send(new CreateRoleCommand({ RoleName, AssumeRolePolicyDocument: '{}' })),
    deleteRole: (RoleName = ROLE) => iam.send(new DeleteRoleCommand({ RoleName })),
    deleteProfile: (InstanceProfileName = PROFILE) =>
      iam.send(new DeleteInstanceProfileCommand({ InstanceProfileName })),
    async createProfile(InstanceProfileName: string, role?: string) {
      await iam.send(new CreateInstanceProfileCommand({ InstanceProfileName }));
      if (role) await addRole(InstanceProfileName, role);
    },
    launch: (tags?: Tags, more?: Partial<RunInstancesRequest>) => launchAndBoot(world, tags, more),
    async attachInterface(InstanceId: string) {
      const reply = await ec2.send(new CreateNetworkInterfaceCommand({ SubnetId: WEB.subnetId }));
      const { NetworkInterfaceId } = reply.NetworkInterface!;
      await visible();
      await ec2.send(new AttachNetworkInterfaceCommand({ InstanceId, NetworkInterfaceId, DeviceIndex: 1 }));
      return NetworkInterfaceId!;
    },
  };
}
