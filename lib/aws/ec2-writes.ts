/** EC2's writes, each to one resource: in a batch, one bad id fails the rest, or only some of them. */
import {
  AssociateAddressCommand,
  AssociateIamInstanceProfileCommand,
  AttachVolumeCommand,
  CreateTagsCommand,
  DeleteTagsCommand,
  DescribeIamInstanceProfileAssociationsCommand,
  DetachVolumeCommand,
  DisassociateAddressCommand,
  DisassociateIamInstanceProfileCommand,
  type HttpTokensState,
  ModifyInstanceAttributeCommand,
  type ModifyInstanceAttributeRequest,
  ModifyInstanceMetadataOptionsCommand,
  ModifyNetworkInterfaceAttributeCommand,
  type ModifyNetworkInterfaceAttributeRequest,
  ModifyVolumeCommand,
  MonitorInstancesCommand,
  ReplaceIamInstanceProfileAssociationCommand,
  StartInstancesCommand,
  StopInstancesCommand,
  TerminateInstancesCommand,
  UnmonitorInstancesCommand,
  type VolumeType,
} from '@aws-sdk/client-ec2';
import { nameInArn, sameIamName } from '../model/names.js';
import type { ProfileView } from '../model/observed.js';
import { type Tags, toTagList } from '../model/tags.js';
import type { Connection } from './connection.js';
import { ec2, everyPage } from './ec2.js';
import { named, tolerate } from './errors.js';

export async function setTags(aws: Connection, id: string, tags: Tags): Promise<void> {
  const Tags = toTagList(tags);
  if (Tags.length > 0) await named('ec2:CreateTags', ec2(aws).send(new CreateTagsCommand({ Resources: [id], Tags })));
}

export async function removeTags(aws: Connection, id: string, keys: string[]): Promise<void> {
  // With no keys, DeleteTags removes every tag.
  if (keys.length === 0) return;
  await named(
    'ec2:DeleteTags',
    ec2(aws).send(new DeleteTagsCommand({ Resources: [id], Tags: keys.map((Key) => ({ Key })) })),
  );
}

export async function terminateInstance(aws: Connection, id: string): Promise<void> {
  await named('ec2:TerminateInstances', ec2(aws).send(new TerminateInstancesCommand({ InstanceIds: [id] })));
}

export async function setPower(aws: Connection, id: string, on: boolean): Promise<void> {
  if (on) await named('ec2:StartInstances', ec2(aws).send(new StartInstancesCommand({ InstanceIds: [id] })));
  else await named('ec2:StopInstances', ec2(aws).send(new StopInstancesCommand({ InstanceIds: [id] })));
}

export async function setMonitoring(aws: Connection, id: string, on: boolean): Promise<void> {
  if (on) await named('ec2:MonitorInstances', ec2(aws).send(new MonitorInstancesCommand({ InstanceIds: [id] })));
  else await named('ec2:UnmonitorInstances', ec2(aws).send(new UnmonitorInstancesCommand({ InstanceIds: [id] })));
}

export async function modifyInstance(aws: Connection, request: ModifyInstanceAttributeRequest): Promise<void> {
  await named('ec2:ModifyInstanceAttribute', ec2(aws).send(new ModifyInstanceAttributeCommand(request)));
}

export const setDeleteOnTermination = (
  aws: Connection,
  InstanceId: string,
  DeviceName: string,
  on: boolean,
): Promise<void> =>
  modifyInstance(aws, { InstanceId, BlockDeviceMappings: [{ DeviceName, Ebs: { DeleteOnTermination: on } }] });

/** The instance's own call refuses groups and the source check once it has a second interface. */
export async function modifyInterface(aws: Connection, request: ModifyNetworkInterfaceAttributeRequest): Promise<void> {
  await named(
    'ec2:ModifyNetworkInterfaceAttribute',
    ec2(aws).send(new ModifyNetworkInterfaceAttributeCommand(request)),
  );
}

export async function setMetadata(
  aws: Connection,
  InstanceId: string,
  { httpTokens, hopLimit, instanceTags }: { httpTokens?: HttpTokensState; hopLimit?: number; instanceTags?: boolean },
): Promise<void> {
  const command = new ModifyInstanceMetadataOptionsCommand({
    InstanceId,
    HttpTokens: httpTokens,
    HttpPutResponseHopLimit: hopLimit,
    InstanceMetadataTags: instanceTags === undefined ? undefined : instanceTags ? 'enabled' : 'disabled',
  });
  await named('ec2:ModifyInstanceMetadataOptions', ec2(aws).send(command));
}

export async function modifyVolume(
  aws: Connection,
  VolumeId: string,
  disk: { sizeGiB?: number; type?: VolumeType; iops?: number; throughput?: number },
): Promise<void> {
  const command = new ModifyVolumeCommand({
    VolumeId,
    Size: disk.sizeGiB,
    VolumeType: disk.type,
    Iops: disk.iops,
    Throughput: disk.throughput,
  });
  await named('ec2:ModifyVolume', ec2(aws).send(command));
}

export async function attachVolume(
  aws: Connection,
  InstanceId: string,
  VolumeId: string,
  Device: string,
): Promise<void> {
  await named('ec2:AttachVolume', ec2(aws).send(new AttachVolumeCommand({ InstanceId, VolumeId, Device })));
}

/** Never forced. One that is already on its way off counts as done. */
export async function detachVolume(aws: Connection, InstanceId: string, VolumeId: string): Promise<void> {
  await tolerate(
    named('ec2:DetachVolume', ec2(aws).send(new DetachVolumeCommand({ InstanceId, VolumeId }))),
    'busy',
    'missing',
  );
}

export async function associateAddress(
  aws: Connection,
  NetworkInterfaceId: string,
  AllocationId: string,
): Promise<void> {
  const command = new AssociateAddressCommand({ NetworkInterfaceId, AllocationId, AllowReassociation: false });
  await named('ec2:AssociateAddress', ec2(aws).send(command));
}

export async function disassociateAddress(aws: Connection, AssociationId: string): Promise<void> {
  await tolerate(
    named('ec2:DisassociateAddress', ec2(aws).send(new DisassociateAddressCommand({ AssociationId }))),
    'missing',
  );
}

/** Gives the instance this profile, or none, from whatever it has. */
export async function setProfile(
  aws: Connection,
  InstanceId: string,
  running: boolean,
  profile: ProfileView | undefined,
): Promise<void> {
  const Filters = [{ Name: 'instance-id', Values: [InstanceId] }];
  const associations = await everyPage(
    'ec2:DescribeIamInstanceProfileAssociations',
    (NextToken) => ec2(aws).send(new DescribeIamInstanceProfileAssociationsCommand({ Filters, NextToken })),
    (page) => page.IamInstanceProfileAssociations ?? [],
  );
  const current = associations.find(
    (one) => one.InstanceId === InstanceId && (one.State === 'associated' || one.State === 'associating'),
  );
  if (current?.IamInstanceProfile?.Id === profile?.id) return;
  const IamInstanceProfile = profile && { Name: profile.name };
  if (current) {
    const { AssociationId } = current;
    // Replace needs a running instance, and is not known to notice a new profile under the same name.
    if (profile && running && !sameIamName(nameInArn(current.IamInstanceProfile?.Arn ?? ''), profile.name)) {
      const command = new ReplaceIamInstanceProfileAssociationCommand({ AssociationId, IamInstanceProfile });
      await named('ec2:ReplaceIamInstanceProfileAssociation', ec2(aws).send(command));
      return;
    }
    await named(
      'ec2:DisassociateIamInstanceProfile',
      ec2(aws).send(new DisassociateIamInstanceProfileCommand({ AssociationId })),
    );
  }
  if (!profile) return;
  await named(
    'ec2:AssociateIamInstanceProfile',
    ec2(aws).send(new AssociateIamInstanceProfileCommand({ InstanceId, IamInstanceProfile })),
  );
}
