import { EC2, type ResourceType } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancing } from '@aws-sdk/client-elastic-load-balancing';
import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { IAM } from '@aws-sdk/client-iam';
import { Route53 } from '@aws-sdk/client-route-53';
import { S3 } from '@aws-sdk/client-s3';
import { SQS } from '@aws-sdk/client-sqs';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { toTagList, type Tags } from '../../lib/model/tags.js';
import { clusterSelector, teardown, teardownPass, whatBlocks } from '../../lib/teardown/index.js';
import { muster } from '../support/cli.js';
import { type Moto, startMoto } from './server.js';

let moto: Moto;
beforeAll(async () => void (moto = await startMoto()));
afterAll(() => moto.stop());

function account() {
  const connection = {
    region: 'us-east-1',
    endpoint: moto.url,
    credentials: { accessKeyId: 'test', secretAccessKey: 'test' },
  };
  // Waits are skipped: moto does everything at once.
  let skipped = 0;
  return {
    reach: { connection, now: () => Date.now() + skipped, sleep: async (ms: number) => void (skipped += ms) },
    ec2: new EC2(connection),
    elb: new ElasticLoadBalancing(connection),
    elbv2: new ElasticLoadBalancingV2(connection),
    iam: new IAM(connection),
    route53: new Route53(connection),
    s3: new S3({ ...connection, region: 'eu-west-1', forcePathStyle: true }),
    sqs: new SQS(connection),
  };
}

const tagged = (ResourceType: ResourceType, tags: Tags) => ({
  TagSpecifications: [{ ResourceType, Tags: toTagList(tags) }],
});
const owned = (id: string) => ({ [`kubernetes.io/cluster/${id}`]: 'owned' });
const installer = (id: string) => ({ key: 'installer/cluster-uuid', value: `uuid-of-${id}` });

async function makeNetwork(tags: Tags) {
  const { ec2 } = account();
  const VpcId = (await ec2.createVpc({ CidrBlock: '10.0.0.0/16', ...tagged('vpc', tags) })).Vpc!.VpcId!;
  const subnets: string[] = [];
  for (const [n, zone] of ['a', 'b'].entries()) {
    const input = {
      VpcId,
      CidrBlock: `10.0.${n}.0/24`,
      AvailabilityZone: `us-east-1${zone}`,
      ...tagged('subnet', tags),
    };
    subnets.push((await ec2.createSubnet(input)).Subnet!.SubnetId!);
  }
  return { VpcId, subnets, SubnetId: subnets[0]! };
}

/** A cluster as an installer and then Kubernetes would leave it: each tags only what it made. */
async function install(id: string) {
  const { ec2, elb, elbv2, iam, route53, s3 } = account();
  const byInstaller = { [installer(id).key]: installer(id).value, Name: 'prod' };
  const byKubernetes = owned(id);
  const { VpcId, SubnetId, subnets } = await makeNetwork(byInstaller);

  const { InternetGatewayId } = (await ec2.createInternetGateway(tagged('internet-gateway', byInstaller)))
    .InternetGateway!;
  await ec2.attachInternetGateway({ InternetGatewayId, VpcId });
  const { RouteTableId } = (await ec2.createRouteTable({ VpcId, ...tagged('route-table', byInstaller) })).RouteTable!;
  await ec2.createRoute({ RouteTableId, DestinationCidrBlock: '0.0.0.0/0', GatewayId: InternetGatewayId });
  await ec2.associateRouteTable({ RouteTableId, SubnetId });
  const { AllocationId } = await ec2.allocateAddress({ Domain: 'vpc', ...tagged('elastic-ip', byInstaller) });
  await ec2.createNatGateway({ SubnetId, AllocationId, ...tagged('natgateway', byInstaller) });
  await ec2.createVpcEndpoint({
    VpcId,
    VpcEndpointType: 'Gateway',
    ServiceName: 'com.amazonaws.us-east-1.s3',
    ...tagged('vpc-endpoint', byInstaller),
  });
  await ec2.createLaunchTemplate({
    LaunchTemplateName: id,
    LaunchTemplateData: { InstanceType: 't3.micro' },
    ...tagged('launch-template', byInstaller),
  });

  await iam.createRole({ RoleName: id, AssumeRolePolicyDocument: '{}' });
  await iam.createInstanceProfile({ InstanceProfileName: id, Tags: toTagList(byInstaller) });
  await iam.addRoleToInstanceProfile({ InstanceProfileName: id, RoleName: id });

  const group = async (name: string, tags: Tags) =>
    (await ec2.createSecurityGroup({ VpcId, GroupName: name, Description: name, ...tagged('security-group', tags) }))
      .GroupId!;
  const [nodes, balancers] = [await group('nodes', byInstaller), await group('balancers', byKubernetes)];
  const from = (GroupId: string) => [
    { IpProtocol: 'tcp', FromPort: 443, ToPort: 443, UserIdGroupPairs: [{ GroupId }] },
  ];
  await ec2.authorizeSecurityGroupIngress({ GroupId: nodes, IpPermissions: from(balancers) });
  await ec2.authorizeSecurityGroupEgress({ GroupId: balancers, IpPermissions: from(nodes) });

  const { Instances } = await ec2.runInstances({
    ImageId: (await ec2.describeImages({ Owners: ['amazon'] })).Images![0]!.ImageId,
    MinCount: 1,
    MaxCount: 1,
    SubnetId,
    SecurityGroupIds: [nodes],
    IamInstanceProfile: { Name: id },
    ...tagged('instance', { ...byInstaller, ...byKubernetes }),
  });
  const apiAddress = await ec2.allocateAddress({ Domain: 'vpc', ...tagged('elastic-ip', byInstaller) });
  await ec2.associateAddress({ AllocationId: apiAddress.AllocationId, InstanceId: Instances![0]!.InstanceId });

  const Tags = toTagList(byKubernetes);
  const Listeners = [{ Protocol: 'TCP', LoadBalancerPort: 443, InstancePort: 443 }];
  await elb.createLoadBalancer({
    LoadBalancerName: id,
    Listeners,
    Subnets: subnets,
    SecurityGroups: [balancers],
    Tags,
  });
  const { LoadBalancers } = await elbv2.createLoadBalancer({
    Name: id,
    Subnets: subnets,
    SecurityGroups: [balancers],
    Tags,
  });
  const { TargetGroups } = await elbv2.createTargetGroup({ Name: id, VpcId, Protocol: 'HTTP', Port: 80, Tags });
  await elbv2.createListener({
    LoadBalancerArn: LoadBalancers![0]!.LoadBalancerArn,
    Protocol: 'HTTP',
    Port: 80,
    DefaultActions: [{ Type: 'forward', TargetGroupArn: TargetGroups![0]!.TargetGroupArn }],
  });
  const { VolumeId } = await ec2.createVolume({
    AvailabilityZone: 'us-east-1a',
    Size: 1,
    ...tagged('volume', byKubernetes),
  });
  await ec2.createSnapshot({ VolumeId, ...tagged('snapshot', byKubernetes) });

  const Bucket = id;
  await s3.createBucket({ Bucket, CreateBucketConfiguration: { LocationConstraint: 'eu-west-1' } });
  await s3.putBucketTagging({ Bucket, Tagging: { TagSet: toTagList(byInstaller) } });
  await s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: 'Enabled' } });
  for (const Key of ['state', 'state', 'a b+c&d%20/é']) await s3.putObject({ Bucket, Key, Body: 'data' });
  await s3.deleteObject({ Bucket, Key: 'state' });

  const zone = (await route53.createHostedZone({ Name: 'prod.example.com', CallerReference: id })).HostedZone!;
  const HostedZoneId = zone.Id!.replace('/hostedzone/', '');
  await route53.changeTagsForResource({
    ResourceType: 'hostedzone',
    ResourceId: HostedZoneId,
    AddTags: toTagList(byInstaller),
  });
  const records = [
    { Name: 'api.prod.example.com', Type: 'A' as const, TTL: 60, ResourceRecords: [{ Value: '10.0.0.1' }] },
    { Name: 'sub.prod.example.com', Type: 'NS' as const, TTL: 60, ResourceRecords: [{ Value: 'ns.example.com' }] },
  ];
  const Changes = records.map((ResourceRecordSet) => ({ Action: 'CREATE' as const, ResourceRecordSet }));
  await route53.changeResourceRecordSets({ HostedZoneId, ChangeBatch: { Changes } });
}

/** Everything in the account, tagged or not, read without any of teardown's code. */
async function snapshot(): Promise<string[]> {
  const { ec2, elb, elbv2, iam, route53, s3 } = account();
  const instances = (await ec2.describeInstances({})).Reservations!.flatMap((it) => it.Instances!);
  return [
    instances.filter((it) => it.State!.Name !== 'terminated').map((it) => it.InstanceId),
    (await ec2.describeVpcs({})).Vpcs!.map((it) => it.VpcId),
    (await ec2.describeSubnets({})).Subnets!.map((it) => it.SubnetId),
    (await ec2.describeRouteTables({})).RouteTables!.map((it) => it.RouteTableId),
    (await ec2.describeInternetGateways({})).InternetGateways!.map((it) => it.InternetGatewayId),
    (await ec2.describeNatGateways({}))
      .NatGateways!.filter((it) => it.State !== 'deleted')
      .map((it) => it.NatGatewayId),
    (await ec2.describeVpcEndpoints({}))
      .VpcEndpoints!.filter((it) => String(it.State) !== 'deleted')
      .map((it) => it.VpcEndpointId),
    (await ec2.describeAddresses({})).Addresses!.map((it) => it.AllocationId),
    (await ec2.describeNetworkInterfaces({})).NetworkInterfaces!.map((it) => it.NetworkInterfaceId),
    (await ec2.describeSecurityGroups({})).SecurityGroups!.map((it) => it.GroupId),
    (await ec2.describeLaunchTemplates({})).LaunchTemplates!.map((it) => it.LaunchTemplateId),
    (await ec2.describeVolumes({})).Volumes!.map((it) => it.VolumeId),
    (await ec2.describeSnapshots({})).Snapshots!.filter((it) => it.Tags?.length).map((it) => it.SnapshotId),
    (await elb.describeLoadBalancers({})).LoadBalancerDescriptions!.map((it) => `classic ${it.LoadBalancerName}`),
    (await elbv2.describeLoadBalancers({})).LoadBalancers!.map((it) => it.LoadBalancerArn),
    (await elbv2.describeTargetGroups({})).TargetGroups!.map((it) => it.TargetGroupArn),
    (await iam.listInstanceProfiles({})).InstanceProfiles!.map((it) => it.Arn),
    (await s3.listBuckets({})).Buckets!.map((it) => `bucket ${it.Name}`),
    (await route53.listHostedZones({})).HostedZones!.map((it) => it.Id),
  ]
    .flat()
    .map(String)
    .sort();
}

describe('teardown on moto', () => {
  it('removes a cluster by both of its tags, as previewed, and leaves its namesake alone', async () => {
    await install('prod-other');
    const before = await snapshot();
    await install('prod-1');
    const installed = await snapshot();
    const options = { ...account().reach, selector: clusterSelector('prod-1', [installer('prod-1')]), data: true };

    const preview = await teardownPass({ ...options, dryRun: true });
    expect([preview.blockers, preview.failedListings]).toEqual([[], []]);
    expect(await snapshot()).toEqual(installed);

    const { last, deleted } = await teardown(options);
    expect(whatBlocks(last)).toEqual([]);
    expect(last.finished).toBe(true);
    expect(await snapshot()).toEqual(before);
    expect(deleted.map(({ id }) => id).sort()).toEqual(preview.deleted.map(({ id }) => id).sort());
    expect(deleted).toContainEqual(expect.objectContaining({ type: 'bucket', region: 'eu-west-1' }));
  });

  it('does the same through the command, with no deployment', async () => {
    const before = await snapshot();
    await install('prod-3');
    const { key, value } = installer('prod-3');
    const argv = ['destroy', '--cluster', 'prod-3', '--or-tag', `${key}=${value}`, '--data', '--yes'];

    const { code, stdout } = await muster({ connection: account().reach.connection }, argv);

    expect(stdout).toMatch(/^Finished: \d+ resources deleted, 0 kept/m);
    expect(code).toBe(0);
    expect(await snapshot()).toEqual(before);
  });

  it('keeps volumes, snapshots, buckets and zones unless data is asked for', async () => {
    await install('prod-2');
    const { last } = await teardown({ ...account().reach, selector: clusterSelector('prod-2', [installer('prod-2')]) });

    expect(last.finished).toBe(true);
    expect(last.kept.map(({ type }) => type)).toEqual(['volume', 'snapshot', 'hosted-zone', 'bucket']);
    const left = (await snapshot()).join();
    for (const { id } of last.kept) expect(left).toContain(id);
    expect((await account().s3.listObjectVersions({ Bucket: 'prod-2' })).Versions).toHaveLength(3);
  });

  it('names a protected load balancer, and keeps it and its subnets', async () => {
    const { elbv2, reach } = account();
    const { subnets } = await makeNetwork(owned('guarded'));
    const created = await elbv2.createLoadBalancer({
      Name: 'guarded',
      Subnets: subnets,
      Tags: toTagList(owned('guarded')),
    });
    const { LoadBalancerArn } = created.LoadBalancers![0]!;
    await elbv2.modifyLoadBalancerAttributes({
      LoadBalancerArn,
      Attributes: [{ Key: 'deletion_protection.enabled', Value: 'true' }],
    });
    const before = await snapshot();

    const { last } = await teardown({ ...reach, selector: clusterSelector('guarded') });

    expect(whatBlocks(last)[0]).toBe(`load-balancer ${LoadBalancerArn} has deletion protection`);
    expect(await snapshot()).toEqual(before);
  });

  it('names a match of a type that it does not delete', async () => {
    const { sqs, reach } = account();
    await sqs.createQueue({ QueueName: 'interruptions', tags: owned('queued') });

    const { last } = await teardown({ ...reach, selector: clusterSelector('queued') });

    expect(last.finished).toBe(false);
    expect(last.blockers).toMatchObject([{ type: 'other', id: expect.stringMatching(/:interruptions$/) }]);
    expect((await sqs.listQueues({})).QueueUrls).toHaveLength(1);
  });

  it('cancels the untagged persistent Spot request of a matching instance', async () => {
    const { ec2, reach } = account();
    const { ImageId } = (await ec2.describeImages({ Owners: ['amazon'] })).Images![0]!;
    for (let n = 0; n < 2; n++)
      await ec2.requestSpotInstances({ Type: 'persistent', LaunchSpecification: { ImageId } });
    const active = async () =>
      (await ec2.describeSpotInstanceRequests({})).SpotInstanceRequests!.filter(({ State }) => State === 'active');
    const [ours, theirs] = await active();
    await ec2.createTags({ Resources: [ours!.InstanceId!], Tags: toTagList(owned('spot')) });

    expect((await teardown({ ...reach, selector: clusterSelector('spot') })).last.finished).toBe(true);

    expect(await active()).toEqual([theirs]);
    expect(await snapshot()).not.toContain(ours!.InstanceId);
  });

  it('looks in a further region only when asked', async () => {
    const { reach } = account();
    const far = new EC2({ ...reach.connection, region: 'eu-west-1' });
    await far.allocateAddress({ Domain: 'vpc', ...tagged('elastic-ip', owned('wide')) });
    const selector = clusterSelector('wide');

    await teardown({ ...reach, selector });
    expect((await far.describeAddresses({})).Addresses).toHaveLength(1);
    await teardown({ ...reach, selector, regions: ['us-east-1', 'eu-west-1'] });
    expect((await far.describeAddresses({})).Addresses).toEqual([]);
  });

  it('empties a bucket and a zone of more than one page', async () => {
    const { reach, route53, s3 } = account();
    const before = await snapshot();
    const [Bucket, tags] = ['large', toTagList(owned('large'))];
    await s3.createBucket({ Bucket, CreateBucketConfiguration: { LocationConstraint: 'eu-west-1' } });
    await s3.putBucketTagging({ Bucket, Tagging: { TagSet: tags } });
    for (let n = 0; n < 1001; n++) await s3.putObject({ Bucket, Key: `log/${n}`, Body: 'line' });
    const zone = (await route53.createHostedZone({ Name: 'large.example.com', CallerReference: 'large' })).HostedZone!;
    const HostedZoneId = zone.Id!.replace('/hostedzone/', '');
    await route53.changeTagsForResource({ ResourceType: 'hostedzone', ResourceId: HostedZoneId, AddTags: tags });
    for (let batch = 0; batch < 4; batch++) {
      const Changes = Array.from({ length: 100 }, (_, n) => ({
        Action: 'CREATE' as const,
        ResourceRecordSet: {
          Name: `r${batch}-${n}.large.example.com`,
          Type: 'TXT' as const,
          TTL: 60,
          ResourceRecords: [{ Value: `"${'x'.repeat(250)}"` }],
        },
      }));
      await route53.changeResourceRecordSets({ HostedZoneId, ChangeBatch: { Changes } });
    }

    const report = await teardownPass({ ...reach, selector: clusterSelector('large'), data: true });

    expect(report.waiting).toEqual([]);
    expect(await snapshot()).toEqual(before);
  });

  it('takes a star in a value as a star', async () => {
    const { ec2, reach } = account();
    const make = async (team: string) =>
      (await ec2.createVpc({ CidrBlock: '10.1.0.0/16', ...tagged('vpc', { team }) })).Vpc!.VpcId;
    const [starred, plain] = [await make('a*'), await make('ab')];

    await teardown({ ...reach, selector: [[{ key: 'team', value: 'a*' }]] });

    const left = await snapshot();
    expect([left.includes(starred!), left.includes(plain!)]).toEqual([false, true]);
  });
});
