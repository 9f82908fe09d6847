/** The local cloud cannot make fleets, so it lists none. */
import type { EC2 } from '@aws-sdk/client-ec2';
import type { Actions } from '../service.js';

export const fleetActions: Actions<EC2> = {
  DescribeFleets: { run: () => ({ Fleets: [] }) },
  DescribeSpotFleetRequests: { run: () => ({ SpotFleetRequestConfigs: [] }) },
};
