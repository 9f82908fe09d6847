/** Each kind of EC2 resource: its ids, errors, filters and IAM condition keys. */
import { contextOf } from '../access.js';
import type {
  Address,
  Image,
  Instance,
  LaunchTemplate,
  NetworkInterface,
  ProfileAssociation,
  RouteTable,
  SecurityGroup,
  SpotRequest,
  Subnet,
  Volume,
  Vpc,
} from './resources.js';
import type { Kind } from './table.js';

/** Every subnet, group and route table that is made up is in this VPC. */
export const DEFAULT_VPC_ID = 'vpc-0def0000';
export const DEFAULT_SUBNET_ID = 'subnet-0def0000';
export const DEFAULT_GROUP_ID = 'sg-0def0000';
export const IMAGE_OWNER = '137112412989';

export const STATE_CODES = { pending: 0, running: 16, 'shutting-down': 32, terminated: 48, stopping: 64, stopped: 80 };

/** Zone a, b or c, by the id's last digit modulo three. */
export const zoneOf = (subnetId: string, region: string): string =>
  region + 'abc'.charAt(parseInt(subnetId.slice(-1), 16) % 3);

export const rootSnapshotOf = (image: Image): string => image.id.replace('ami', 'snap');

/** A terminated instance has let go of its network and profile, so filters on those miss it. */
const present = (instance: Instance): Instance | undefined => (instance.state === 'terminated' ? undefined : instance);

export const INSTANCES: Kind<Instance> = {
  prefix: 'i',
  type: 'instance',
  notFound: 'InvalidInstanceID.NotFound',
  malformed: 'InvalidInstanceID.Malformed',
  idFilter: 'instance-id',
  indexed: ['client-token', 'iam-instance-profile.arn', 'network-interface.network-interface-id'],
  filters: {
    'client-token': (it) => it.clientToken,
    'instance-state-name': (it) => it.state,
    'instance-state-code': (it) => STATE_CODES[it.state],
    'instance-type': (it) => it.instanceType,
    'instance-lifecycle': (it) => it.spotRequestId && 'spot',
    'spot-instance-request-id': (it) => it.spotRequestId,
    'image-id': (it) => it.imageId,
    'key-name': (it) => it.keyName,
    'reservation-id': (it) => it.reservationId,
    'availability-zone': (it) => it.zone,
    'launch-time': (it) => new Date(it.launchedAt).toISOString(),
    'subnet-id': (it) => present(it)?.subnetId,
    'vpc-id': (it) => present(it)?.vpcId,
    'private-ip-address': (it) => present(it)?.privateIp,
    'ip-address': (it) => it.publicIp,
    'instance.group-id': (it) => present(it)?.groupIds,
    'iam-instance-profile.arn': (it) => present(it)?.profile?.arn,
    'iam-instance-profile.id': (it) => present(it)?.profile?.id,
    'iam-instance-profile.name': (it) => present(it)?.profile?.name,
    'network-interface.network-interface-id': (it) => it.interfaceIds,
    'block-device-mapping.volume-id': (it) => it.volumeIds,
  },
  context: (it) =>
    contextOf({
      'ec2:InstanceID': it.id,
      'ec2:AvailabilityZone': it.zone,
      'ec2:InstanceType': it.instanceType,
      'ec2:InstanceProfile': it.profile?.arn,
      'ec2:InstanceMarketType': it.spotRequestId ? 'spot' : 'on-demand',
      'ec2:MetadataHttpTokens': it.metadata.httpTokens,
      'ec2:InstanceMetadataTags': it.metadata.instanceTags,
    }),
};

export const INTERFACES: Kind<NetworkInterface> = {
  prefix: 'eni',
  type: 'network-interface',
  notFound: 'InvalidNetworkInterfaceID.NotFound',
  malformed: 'InvalidNetworkInterfaceId.Malformed',
  idFilter: 'network-interface-id',
  indexed: ['attachment.instance-id', 'attachment.attachment-id', 'private-ip-address'],
  filters: {
    'attachment.instance-id': (it) => it.attachment?.instanceId,
    'attachment.attachment-id': (it) => it.attachment?.id,
    'attachment.device-index': (it) => it.attachment?.deviceIndex,
    'attachment.status': (it) => it.attachment && 'attached',
    'attachment.delete-on-termination': (it) => it.attachment?.deleteOnTermination,
    'association.allocation-id': (it) => it.association?.allocationId,
    'association.public-ip': (it) => it.association?.publicIp,
    'private-ip-address': (it) => it.privateIp,
    'addresses.private-ip-address': (it) => it.privateIp,
    'availability-zone': (it) => it.zone,
    'subnet-id': (it) => it.subnetId,
    'vpc-id': (it) => it.vpcId,
    'group-id': (it) => it.groupIds,
    'interface-type': (it) => it.interfaceType,
    'requester-managed': (it) => it.requesterId !== undefined,
    'requester-id': (it) => it.requesterId,
    description: (it) => it.description,
    status: (it) => (it.attachment ? 'in-use' : 'available'),
  },
  context: (it, environment) => ({
    'ec2:NetworkInterfaceID': it.id,
    'ec2:AvailabilityZone': it.zone,
    'ec2:Subnet': environment.arn('ec2', `subnet/${it.subnetId}`),
    'ec2:Vpc': environment.arn('ec2', `vpc/${it.vpcId}`),
  }),
};

export const VOLUMES: Kind<Volume> = {
  prefix: 'vol',
  type: 'volume',
  notFound: 'InvalidVolume.NotFound',
  malformed: 'InvalidVolumeID.Malformed',
  idFilter: 'volume-id',
  indexed: ['attachment.instance-id'],
  filters: {
    'attachment.instance-id': (it) => it.attachment?.instanceId,
    'attachment.device': (it) => it.attachment?.device,
    'attachment.status': (it) => it.attachment?.state,
    'attachment.delete-on-termination': (it) => it.attachment?.deleteOnTermination,
    'availability-zone': (it) => it.zone,
    'volume-type': (it) => it.volumeType,
    'snapshot-id': (it) => it.snapshotId,
    encrypted: (it) => it.encrypted,
    size: (it) => it.sizeGiB,
    status: (it) => it.state,
  },
  context: (it) =>
    contextOf({
      'ec2:VolumeID': it.id,
      'ec2:AvailabilityZone': it.zone,
      'ec2:Encrypted': it.encrypted,
      'ec2:VolumeSize': it.sizeGiB,
      'ec2:VolumeType': it.volumeType,
    }),
};

export const ADDRESSES: Kind<Address> = {
  prefix: 'eipalloc',
  type: 'elastic-ip',
  notFound: 'InvalidAllocationID.NotFound',
  malformed: 'InvalidAllocationID.Malformed',
  idFilter: 'allocation-id',
  indexed: ['association-id', 'instance-id'],
  filters: {
    'association-id': (it) => it.association?.id,
    'instance-id': (it) => it.association?.instanceId,
    'network-interface-id': (it) => it.association?.interfaceId,
    'private-ip-address': (it) => it.association?.privateIp,
    'public-ip': (it) => it.publicIp,
    domain: () => 'vpc',
  },
  context: (it) => ({ 'ec2:AllocationId': it.id, 'ec2:Domain': 'vpc', 'ec2:PublicIpAddress': it.publicIp }),
};

export const ASSOCIATIONS: Kind<ProfileAssociation> = {
  prefix: 'iip-assoc',
  type: 'association',
  notFound: 'InvalidAssociationID.NotFound',
  malformed: 'InvalidParameterValue',
  idFilter: 'association-id',
  untaggable: true,
  indexed: ['instance-id'],
  filters: { 'instance-id': (it) => it.instanceId, state: (it) => it.state },
};

export const SPOT_REQUESTS: Kind<SpotRequest> = {
  prefix: 'sir',
  type: 'spot-instances-request',
  notFound: 'InvalidSpotInstanceRequestID.NotFound',
  malformed: 'InvalidSpotInstanceRequestID.Malformed',
  idFilter: 'spot-instance-request-id',
  indexed: ['instance-id'],
  filters: {
    'instance-id': (it) => it.instanceId,
    'status-code': (it) => it.status,
    state: (it) => it.state,
    type: (it) => (it.persistent ? 'persistent' : 'one-time'),
  },
};

export const TEMPLATES: Kind<LaunchTemplate> = {
  prefix: 'lt',
  type: 'launch-template',
  notFound: 'InvalidLaunchTemplateId.NotFound',
  malformed: 'InvalidLaunchTemplateId.Malformed',
  idFilter: 'launch-template-id',
  indexed: ['launch-template-name'],
  filters: { 'launch-template-name': (it) => it.name },
};

export const IMAGES: Kind<Image> = {
  prefix: 'ami',
  type: 'image',
  notFound: 'InvalidAMIID.NotFound',
  malformed: 'InvalidAMIID.Malformed',
  idFilter: 'image-id',
  filters: {
    name: (it) => `local-${it.id}`,
    state: (it) => it.state,
    architecture: (it) => it.architecture,
    'root-device-name': (it) => it.rootDeviceName,
  },
  context: (it) => ({ 'ec2:ImageID': it.id, 'ec2:ImageType': 'machine', 'ec2:Owner': 'amazon', 'ec2:Public': 'true' }),
  makeUp: (id, { knobs }) => ({
    id,
    tags: {},
    state: 'available',
    rootDeviceName: knobs.rootDeviceName,
    rootSizeGiB: 8,
  }),
};

export const SUBNETS: Kind<Subnet> = {
  prefix: 'subnet',
  type: 'subnet',
  notFound: 'InvalidSubnetID.NotFound',
  malformed: 'InvalidSubnetID.Malformed',
  idFilter: 'subnet-id',
  filters: {
    'vpc-id': (it) => it.vpcId,
    'availability-zone': (it) => it.zone,
    'cidr-block': (it) => it.cidr,
    state: () => 'available',
  },
  context: (it, environment) => ({
    'ec2:SubnetID': it.id,
    'ec2:AvailabilityZone': it.zone,
    'ec2:Vpc': environment.arn('ec2', `vpc/${it.vpcId}`),
  }),
  makeUp: (id, { surroundings }) => ({
    id,
    tags: {},
    vpcId: DEFAULT_VPC_ID,
    zone: zoneOf(id, surroundings.region),
    cidr: `10.${parseInt(id.slice(-2), 16)}.0.0/16`,
    madeUp: true,
    mapPublicIp: false,
  }),
};

export const GROUPS: Kind<SecurityGroup> = {
  prefix: 'sg',
  type: 'security-group',
  notFound: 'InvalidGroup.NotFound',
  malformed: 'InvalidGroupId.Malformed',
  idFilter: 'group-id',
  indexed: ['group-name'],
  filters: {
    'vpc-id': (it) => it.vpcId,
    'group-name': (it) => it.name,
    description: (it) => it.description,
    'ip-permission.group-id': (it) => groupsIn(it.ingress),
    'egress.ip-permission.group-id': (it) => groupsIn(it.egress),
  },
  context: (it, environment) => ({
    'ec2:SecurityGroupID': it.id,
    'ec2:Vpc': environment.arn('ec2', `vpc/${it.vpcId}`),
  }),
  makeUp(id) {
    const name = id === DEFAULT_GROUP_ID ? 'default' : `local-${id}`;
    return { id, tags: {}, vpcId: DEFAULT_VPC_ID, name, description: name, ingress: [], egress: [] };
  },
};

const groupsIn = (rules: SecurityGroup['ingress']): string[] =>
  rules.flatMap((rule) => rule.UserIdGroupPairs ?? []).flatMap((pair) => pair.GroupId ?? []);

export const ROUTE_TABLES: Kind<RouteTable> = {
  prefix: 'rtb',
  type: 'route-table',
  notFound: 'InvalidRouteTableID.NotFound',
  malformed: 'InvalidRouteTableId.Malformed',
  idFilter: 'route-table-id',
  filters: {
    'vpc-id': (it) => it.vpcId,
    'association.subnet-id': (it) => it.associations.flatMap((association) => association.SubnetId ?? []),
    'association.main': (it) => it.associations.some((association) => association.Main),
  },
  context: (it, environment) => ({ 'ec2:RouteTableID': it.id, 'ec2:Vpc': environment.arn('ec2', `vpc/${it.vpcId}`) }),
  makeUp: (id) => ({ id, tags: {}, vpcId: DEFAULT_VPC_ID, routes: [], associations: [] }),
};

export const VPCS: Kind<Vpc> = {
  prefix: 'vpc',
  type: 'vpc',
  notFound: 'InvalidVpcID.NotFound',
  malformed: 'InvalidVpcID.Malformed',
  idFilter: 'vpc-id',
  filters: { cidr: (it) => it.cidr, state: () => 'available', 'is-default': (it) => it.id === DEFAULT_VPC_ID },
  context: (it) => ({ 'ec2:VpcID': it.id }),
  makeUp: (id) => ({ id, tags: {}, cidr: '10.0.0.0/8' }),
};
