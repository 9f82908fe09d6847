import type { Family } from '../family.js';
import { addresses } from './addresses.js';
import { buckets } from './buckets.js';
import { classicLoadBalancers } from './classic-load-balancers.js';
import { hostedZones } from './hosted-zones.js';
import { instanceProfiles } from './instance-profiles.js';
import { instances } from './instances.js';
import { internetGateways } from './internet-gateways.js';
import { launchTemplates } from './launch-templates.js';
import { loadBalancers, targetGroups } from './load-balancers.js';
import { natGateways } from './nat-gateways.js';
import { networkInterfaces } from './network-interfaces.js';
import { others } from './others.js';
import { routeTables } from './route-tables.js';
import { securityGroups } from './security-groups.js';
import { snapshots } from './snapshots.js';
import { spotRequests } from './spot-requests.js';
import { subnets } from './subnets.js';
import { volumes } from './volumes.js';
import { vpcEndpoints } from './vpc-endpoints.js';
import { vpcs } from './vpcs.js';

/** In the order of deletion. Instances go early, so that nothing running on them makes resources anew. */
export const FAMILIES: Family[] = [
  spotRequests,
  instances,
  classicLoadBalancers,
  loadBalancers,
  targetGroups,
  natGateways,
  vpcEndpoints,
  networkInterfaces,
  addresses,
  securityGroups,
  internetGateways,
  subnets,
  routeTables,
  vpcs,
  launchTemplates,
  instanceProfiles,
  volumes,
  snapshots,
  hostedZones,
  buckets,
  others,
];
