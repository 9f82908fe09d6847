/**
 * Three ways to break a fleet from outside. Each returns a reason instead, if the fleet has nothing that it could
 * break.
 */
import { DeleteTagsCommand, TerminateInstancesCommand } from '@aws-sdk/client-ec2';
import { RemoveRoleFromInstanceProfileCommand } from '@aws-sdk/client-iam';
import type { Machine } from '../../kinds/machine/spec.js';
import { profilePath } from '../../model/names.js';
import type { FindingType } from '../../model/status.js';
import { missingTags } from '../../model/tags.js';
import type { World } from '../world.js';
import { instancesOf } from './inspect.js';

export interface Damage {
  description: string;
  inflict(): Promise<unknown>;
  /** The findings that would announce it. */
  types: FindingType[];
  /** Describes the repair, once the account shows it. Absent when no repair is expected. */
  repaired?: () => string | undefined;
}

type Plan = (world: World, machines: Machine[]) => Damage | string;

const stripInterface: Plan = (world, [machine]) => {
  const id = machine && instancesOf(world, machine.name)[0]?.interfaceIds[0];
  if (!id) return 'No interface to strip of its tags: the manifest has no machine.';
  const tags = Object.fromEntries(Object.entries(world.account.tagsOf(id)).filter(([key]) => !key.startsWith('aws:')));
  const Tags = Object.keys(tags).map((Key) => ({ Key }));
  return {
    description: `Someone deletes every tag of ${machine.name}'s interface ${id}`,
    inflict: () => world.ec2.send(new DeleteTagsCommand({ Resources: [id], Tags })),
    types: ['UntaggedInterface', 'TagDrift'],
    repaired: () =>
      Object.keys(missingTags(tags, world.account.tagsOf(id))).length === 0
        ? `All ${Tags.length} tags are back`
        : undefined,
  };
};

const removeRole: Plan = (world) => {
  const profile = world.account.profiles().find(({ path }) => path === profilePath(world.place));
  if (!profile?.role) return 'No role to remove: Muster keeps no instance profile for this manifest.';
  const [InstanceProfileName, RoleName] = [profile.name, profile.role.name];
  return {
    description: `Someone takes the role ${RoleName} out of the profile ${InstanceProfileName}`,
    inflict: () => world.iam.send(new RemoveRoleFromInstanceProfileCommand({ InstanceProfileName, RoleName })),
    types: ['RolelessProfile'],
    repaired: () => (profile.role?.name === RoleName ? `The profile has ${RoleName} again` : undefined),
  };
};

const isReplaced = ({ onLoss, adopt }: Machine): boolean => (onLoss ?? (adopt ? 'report' : 'replace')) === 'replace';

const terminate: Plan = (world, machines) => {
  const exposed = machines.filter(({ terminationProtection }) => !terminationProtection);
  const machine = exposed.findLast(isReplaced) ?? exposed.at(-1);
  const id = machine && instancesOf(world, machine.name)[0]?.id;
  if (!id) return 'No instance to terminate: the manifest has no machine without termination protection.';
  const repaired = (): string | undefined => {
    const [successor] = instancesOf(world, machine.name);
    return successor && successor.state !== 'pending'
      ? `${machine.name} has a new instance, ${successor.id}`
      : undefined;
  };
  return {
    description: `Someone terminates ${machine.name}'s instance ${id}`,
    inflict: () => world.ec2.send(new TerminateInstancesCommand({ InstanceIds: [id] })),
    types: ['InstanceLost'],
    ...(isReplaced(machine) && { repaired }),
  };
};

/** The order matters: the last may leave a machine with no instance for the others to damage. */
export const DAMAGE_PLANS = [stripInterface, removeRole, terminate];
