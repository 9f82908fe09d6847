/** Elastic IP addresses. */
import type { Address as AddressView, EC2 } from '@aws-sdk/client-ec2';
import { AwsError, required } from '../errors.js';
import type { Actions } from '../service.js';
import type { State } from '../state.js';
import { tagListIfAny } from '../tags.js';
import { checksOn, creationChecks } from './checks.js';
import { checkRunningOrStopped } from './lifecycle.js';
import { dropAddress, newPublicIp, primaryInterface, updateInterface } from './network.js';
import type { Address, NetworkInterface } from './resources.js';
import { specifiedTags } from './tag-rules.js';

const view = ({ id, publicIp, association, tags }: Address): AddressView => ({
  AllocationId: id,
  PublicIp: publicIp,
  Domain: 'vpc',
  AssociationId: association?.id,
  NetworkInterfaceId: association?.interfaceId,
  InstanceId: association?.instanceId,
  PrivateIpAddress: association?.privateIp,
  Tags: tagListIfAny(tags),
});

const withAssociation = (state: State, id = ''): Address | undefined => state.addresses.where('association-id', id)[0];

function targetOf(state: State, input: { InstanceId?: string; NetworkInterfaceId?: string }): NetworkInterface {
  if (input.NetworkInterfaceId) return state.interfaces.require(input.NetworkInterfaceId);
  const instance = state.instances.require(required(input.InstanceId, 'InstanceId or NetworkInterfaceId'));
  checkRunningOrStopped(instance, 'InvalidInstanceID');
  const eni = primaryInterface(state, instance);
  if (eni && instance.interfaceIds.length === 1) return eni;
  throw new AwsError(
    'InvalidInstanceID',
    `There are multiple interfaces attached to instance '${instance.id}'. Please specify an interface ID for the operation instead.`,
  );
}

/** Takes the address from whichever interface has it, and displaces any other that this interface has. */
export function associateAddress(state: State, address: Address, eni: NetworkInterface): string {
  const holder = state.interfaces.get(address.association?.interfaceId);
  if (holder) dropAddress(state, holder);
  dropAddress(state, eni);
  const id = `eipassoc-${state.uniqueHex()}`;
  state.addresses.update(address, { association: { id, interfaceId: eni.id, privateIp: eni.privateIp } });
  updateInterface(state, eni, {
    association: { publicIp: address.publicIp, allocationId: address.id, associationId: id },
  });
  return id;
}

export const addressActions: Actions<EC2> = {
  DescribeAddresses: {
    run({ AllocationIds, PublicIps, Filters }, state) {
      const found = AllocationIds
        ? state.addresses.describe(AllocationIds, { Filters }).items
        : state.addresses.describeAll(Filters);
      return { Addresses: found.filter((address) => PublicIps?.includes(address.publicIp) ?? true).map(view) };
    },
  },
  AllocateAddress: {
    checks: (input, state, action) => creationChecks(state, action, 'elastic-ip', input.TagSpecifications),
    run(input, state) {
      const tags = specifiedTags(input.TagSpecifications, 'elastic-ip');
      const { id, publicIp } = state.addresses.add({ id: state.addresses.newId(), tags, publicIp: newPublicIp(state) });
      return { AllocationId: id, PublicIp: publicIp, Domain: 'vpc' };
    },
  },
  AssociateAddress: {
    checks: (input, state, action) => [
      ...checksOn(state, action, state.addresses, input.AllocationId ?? '*'),
      ...checksOn(state, action, state.instances, input.InstanceId),
      ...checksOn(state, action, state.interfaces, input.NetworkInterfaceId),
    ],
    run(input, state) {
      const address = state.addresses.require(required(input.AllocationId, 'AllocationId'));
      const eni = targetOf(state, input);
      const { association } = address;
      if (association?.interfaceId === eni.id) return { AssociationId: association.id };
      // If AllowReassociation is left out, EC2 takes the address from the interface that has it.
      if (association && input.AllowReassociation === false) {
        throw new AwsError(
          'Resource.AlreadyAssociated',
          `resource ${address.id} is already associated with associate-id ${association.id}`,
        );
      }
      return { AssociationId: associateAddress(state, address, eni) };
    },
  },
  DisassociateAddress: {
    checks({ AssociationId }, state, action) {
      const address = withAssociation(state, AssociationId);
      return [
        ...checksOn(state, action, state.addresses, address?.id ?? '*'),
        ...checksOn(state, action, state.interfaces, address?.association?.interfaceId),
      ];
    },
    run({ AssociationId }, state) {
      const address = withAssociation(state, required(AssociationId, 'AssociationId'));
      const eni = state.interfaces.get(address?.association?.interfaceId);
      if (!eni)
        throw new AwsError('InvalidAssociationID.NotFound', `The association ID '${AssociationId}' does not exist`);
      if (eni.requesterId)
        throw new AwsError('AuthFailure', 'You do not have permission to access the specified resource.');
      dropAddress(state, eni);
      return {};
    },
  },
  ReleaseAddress: {
    checks: (input, state, action) => checksOn(state, action, state.addresses, input.AllocationId ?? '*'),
    run({ AllocationId }, state) {
      const address = state.addresses.require(required(AllocationId, 'AllocationId'));
      if (address.association) throw new AwsError('InvalidIPAddress.InUse', `Address ${address.publicIp} is in use.`);
      state.addresses.remove(address);
      return {};
    },
  },
};
