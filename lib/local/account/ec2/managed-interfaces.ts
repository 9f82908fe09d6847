import type { State } from '../state.js';
import { createInterface } from './network.js';
import type { NetworkInterface, Subnet } from './resources.js';

/**
 * An interface that an AWS service owns in a subnet. It has no tags, is in use, and cannot be changed by the account.
 */
export function createManagedInterface(
  state: State,
  subnet: Subnet,
  interfaceType: string,
  description: string,
  groupIds: string[],
): NetworkInterface {
  const attachment = {
    id: `ela-attach-${state.uniqueHex()}`,
    deviceIndex: 1,
    deleteOnTermination: false,
    at: Date.now(),
  };
  return createInterface(state, subnet, {
    interfaceType,
    description,
    groupIds,
    attachment,
    requesterId: 'amazon-aws',
    tags: {},
  });
}
