/** What IAM is asked about a launch: each resource that it uses or creates, then tagging, then the role. */
import type { RunInstancesRequest } from '@aws-sdk/client-ec2';
import { contextOf, type Check, type CheckContext } from '../access.js';
import { AwsError } from '../errors.js';
import { parameterCheck } from '../parameters.js';
import type { State } from '../state.js';
import { checksOn, creationChecks } from './checks.js';
import { DEFAULT_TYPE, SSM_PREFIX, disksOf, imageIdOf, interfacesOf, isSpot } from './launch-plan.js';
import { defaultGroups } from './network.js';
import { namedProfile, passRoleChecks } from './profile-links.js';
import { findTemplate, withTemplate } from './templates.js';

const ACTION = 'ec2:RunInstances';
const SPOT_ROLE = 'AWSServiceRoleForEC2Spot';
const SPOT_ROLE_PATH = '/aws-service-role/spot.amazonaws.com/';

/** The first Spot launch in an account makes Spot's service-linked role, with the caller's permissions. */
export function ensureSpotRole(state: State): void {
  if (!state.iam.roles.has(SPOT_ROLE.toLowerCase())) state.iam.addRole(SPOT_ROLE, SPOT_ROLE_PATH);
}

function spotRoleChecks(state: State): Check[] {
  if (state.iam.roles.has(SPOT_ROLE.toLowerCase())) return [];
  const resourceArn = state.arn('iam', `role${SPOT_ROLE_PATH}${SPOT_ROLE}`);
  return [
    { action: 'iam:CreateServiceLinkedRole', resourceArn, context: { 'iam:AWSServiceName': 'spot.amazonaws.com' } },
  ];
}

function networkChecks(state: State, request: RunInstancesRequest, shared: CheckContext): Check[] {
  return interfacesOf(state, request).flatMap(
    ({ NetworkInterfaceId: id, SubnetId = '', Groups, AssociatePublicIpAddress }) => {
      const subnet = state.subnets.get(SubnetId);
      const groupIds = state.interfaces.get(id)?.groupIds ?? Groups ?? defaultGroups(state, subnet?.vpcId);
      const context = contextOf({
        'ec2:Subnet': state.subnets.arn(SubnetId),
        'ec2:Vpc': subnet && state.vpcs.arn(subnet.vpcId),
        'ec2:AvailabilityZone': subnet?.zone,
        'ec2:AssociatePublicIpAddress': AssociatePublicIpAddress ?? subnet?.mapPublicIp,
      });
      return [
        ...(id
          ? checksOn(state, ACTION, state.interfaces, id, shared)
          : creationChecks(state, ACTION, 'network-interface', request.TagSpecifications, { ...shared, ...context })),
        ...checksOn(state, ACTION, state.subnets, SubnetId, shared),
        ...checksOn(state, ACTION, state.groups, groupIds, shared),
      ];
    },
  );
}

function filledIn(state: State, input: RunInstancesRequest): RunInstancesRequest {
  try {
    return withTemplate(state, input);
  } catch (error) {
    // A missing template is reported by the launch itself, once the caller has been authorised.
    if (error instanceof AwsError) return input;
    throw error;
  }
}

export function launchChecks(input: RunInstancesRequest, state: State): Check[] {
  const request = filledIn(state, input);
  const { LaunchTemplate, TagSpecifications, MetadataOptions, KeyName, ImageId } = request;
  const templateId =
    LaunchTemplate && (findTemplate(state, LaunchTemplate)?.id ?? LaunchTemplate.LaunchTemplateId ?? '*');
  const shared = contextOf({ 'ec2:LaunchTemplate': templateId && state.templates.arn(templateId) });
  const imageId = imageIdOf(state, request);
  const zone = state.subnets.get(interfacesOf(state, request)[0]?.SubnetId)?.zone;
  const creation = (type: string, keys: Parameters<typeof contextOf>[0]): Check[] =>
    creationChecks(state, ACTION, type, TagSpecifications, { ...shared, ...contextOf(keys) });

  const checks = [
    ...checksOn(state, ACTION, state.images, imageId, shared),
    ...creation('instance', {
      'ec2:AvailabilityZone': zone,
      'ec2:InstanceType': request.InstanceType ?? DEFAULT_TYPE,
      'ec2:InstanceMarketType': isSpot(request) ? 'spot' : 'on-demand',
      'ec2:InstanceProfile': namedProfile(state, request.IamInstanceProfile)?.arn,
      'ec2:MetadataHttpTokens': MetadataOptions?.HttpTokens,
      'ec2:MetadataHttpEndpoint': MetadataOptions?.HttpEndpoint,
      'ec2:MetadataHttpPutResponseHopLimit': MetadataOptions?.HttpPutResponseHopLimit,
      'ec2:InstanceMetadataTags': MetadataOptions?.InstanceMetadataTags,
      'ec2:RootDeviceType': 'ebs',
      'ec2:Tenancy': 'default',
    }),
    ...disksOf(request, state.images.get(imageId)).flatMap(({ ebs }) =>
      creation('volume', {
        'ec2:AvailabilityZone': zone,
        'ec2:Encrypted': ebs.Encrypted ?? false,
        'ec2:VolumeSize': ebs.VolumeSize,
        'ec2:VolumeType': ebs.VolumeType,
        'ec2:VolumeIops': ebs.Iops,
        'ec2:VolumeThroughput': ebs.Throughput,
      }),
    ),
    ...networkChecks(state, request, shared),
    ...(KeyName
      ? [
          {
            action: ACTION,
            resourceArn: state.arn('ec2', `key-pair/${KeyName}`),
            context: { ...shared, 'ec2:KeyPairName': KeyName },
          },
        ]
      : []),
    ...checksOn(state, ACTION, state.templates, templateId, shared),
    ...(isSpot(request) ? [...creation('spot-instances-request', {}), ...spotRoleChecks(state)] : []),
    ...(ImageId?.startsWith(SSM_PREFIX)
      ? [parameterCheck(state, 'ssm:GetParameters', ImageId.slice(SSM_PREFIX.length))]
      : []),
    ...passRoleChecks(state, request.IamInstanceProfile),
  ];
  return [...checks.filter((check) => check.action === ACTION), ...checks.filter((check) => check.action !== ACTION)];
}
