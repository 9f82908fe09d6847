/** Changes to interfaces and addresses, which also show on the instances that have them. */
import { AwsError, invalidValue } from '../errors.js';
import type { State } from '../state.js';
import type { Tags } from '../tags.js';
import { DEFAULT_GROUP_ID, DEFAULT_VPC_ID } from './kinds.js';
import type { Instance, NetworkInterface, Subnet } from './resources.js';

const counters = (): { privateIps: Map<string, number>; publicIps: number } => ({
  privateIps: new Map(),
  publicIps: 0,
});

const toNumber = (ip: string): number => ip.split('.').reduce((sum, part) => sum * 256 + Number(part), 0);
const toIp = (value: number): string => [24, 16, 8, 0].map((shift) => (value >>> shift) & 255).join('.');

/** From 198.18.0.0/15, which is never routed. */
export const newPublicIp = (state: State): string => toIp(toNumber('198.18.0.1') + state.slot(counters).publicIps++);

const isInUse = (state: State, subnet: Subnet, ip: string): boolean =>
  state.interfaces.where('private-ip-address', ip).some((eni) => eni.subnetId === subnet.id);

function newPrivateIp(state: State, subnet: Subnet): string {
  const { privateIps } = state.slot(counters);
  const base = toNumber(subnet.cidr.replace(/\/.*/, ''));
  // AWS reserves a subnet's first four addresses.
  let offset = privateIps.get(subnet.id) ?? 4;
  while (isInUse(state, subnet, toIp(base + offset))) offset++;
  privateIps.set(subnet.id, offset + 1);
  return toIp(base + offset);
}

/** The real range of a made-up subnet is unknown, so any address is accepted in one. */
export function checkPrivateIp(state: State, subnet: Subnet, ip: string | undefined): void {
  if (ip === undefined) return;
  if (toIp(toNumber(ip)) !== ip) throw invalidValue(`Invalid value '${ip}' for privateIpAddress.`);
  const [base = '', bits] = subnet.cidr.split('/');
  if (!subnet.madeUp && (toNumber(ip) ^ toNumber(base)) >>> (32 - Number(bits)) !== 0)
    throw invalidValue(`Address ${ip} does not fall within the subnet's address range`);
  if (isInUse(state, subnet, ip)) throw new AwsError('InvalidIPAddress.InUse', `Address ${ip} is in use.`);
}

/** The groups named, once they are known to be in the VPC, or else its default group. */
export function groupsFor(state: State, vpcId: string, ids: string[] = []): string[] {
  const stranger = ids
    .map((id) => state.groups.require(id))
    .find((group) => group.vpcId !== vpcId && !group.associatedVpcIds?.includes(vpcId));
  if (stranger)
    throw new AwsError('InvalidParameter', `Security group ${stranger.id} and ${vpcId} belong to different networks.`);
  return ids.length > 0 ? [...new Set(ids)] : defaultGroups(state, vpcId);
}

export function defaultGroups(state: State, vpcId: string | undefined = DEFAULT_VPC_ID): string[] {
  if (vpcId === DEFAULT_VPC_ID) return [DEFAULT_GROUP_ID];
  return state.groups.where('group-name', 'default').flatMap((group) => (group.vpcId === vpcId ? group.id : []));
}

export function createInterface(
  state: State,
  subnet: Subnet,
  fields: Partial<NetworkInterface> & { groupIds: string[]; tags: Tags },
): NetworkInterface {
  return state.interfaces.add({
    id: state.interfaces.newId(),
    subnetId: subnet.id,
    vpcId: subnet.vpcId,
    zone: subnet.zone,
    sourceDestCheck: true,
    interfaceType: 'interface',
    ...fields,
    description: fields.description ?? '',
    privateIp: fields.privateIp ?? newPrivateIp(state, subnet),
  });
}

export function newAttachment(
  state: State,
  instanceId: string,
  deviceIndex: number,
  deleteOnTermination: boolean,
): NonNullable<NetworkInterface['attachment']> {
  return { id: `eni-attach-${state.uniqueHex()}`, instanceId, deviceIndex, deleteOnTermination, at: Date.now() };
}

export const primaryInterface = (state: State, instance: Instance): NetworkInterface | undefined =>
  state.interfaces.get(instance.interfaceIds[0]);

export function updateInterface(state: State, eni: NetworkInterface, changes: Partial<NetworkInterface>): void {
  state.interfaces.update(eni, changes);
  const instance = state.instances.get(eni.attachment?.instanceId);
  if (instance && eni.attachment?.deviceIndex === 0) {
    const { groupIds, sourceDestCheck, association } = eni;
    state.instances.update(instance, { groupIds, sourceDestCheck, publicIp: association?.publicIp });
  }
  const address = state.addresses.get(eni.association?.allocationId);
  if (address?.association && address.association.instanceId !== instance?.id) {
    state.addresses.update(address, { association: { ...address.association, instanceId: instance?.id } });
  }
}

/**
 * Gives a running instance a temporary public address if it asked for one, and removes it from an instance in any other
 * state.
 */
export function settlePublicIp(state: State, instance: Instance): void {
  const eni = primaryInterface(state, instance);
  if (!eni || eni.association?.allocationId) return;
  const due = instance.wantsPublicIp && instance.state === 'running';
  if (due !== (eni.association !== undefined)) {
    updateInterface(state, eni, { association: due ? { publicIp: newPublicIp(state) } : undefined });
  }
}

/** Disassociates the interface's Elastic IP, if it has one. */
export function dropAddress(state: State, eni: NetworkInterface): void {
  const address = state.addresses.get(eni.association?.allocationId);
  if (!address) return;
  state.addresses.update(address, { association: undefined });
  updateInterface(state, eni, { association: undefined });
  const instance = state.instances.get(eni.attachment?.instanceId);
  if (instance) settlePublicIp(state, instance);
}

export function detachInterface(state: State, eni: NetworkInterface): void {
  const instance = state.instances.get(eni.attachment?.instanceId);
  if (instance) state.instances.update(instance, { interfaceIds: instance.interfaceIds.filter((id) => id !== eni.id) });
  updateInterface(state, eni, { attachment: undefined });
}

export function deleteInterface(state: State, eni: NetworkInterface): void {
  dropAddress(state, eni);
  state.interfaces.remove(eni);
}
