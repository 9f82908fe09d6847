/** Makes resources on the local cloud through the SDK, as another tool would. */
import { EC2, type ResourceType, type RunInstancesRequest, type TagSpecification } from '@aws-sdk/client-ec2';
import { IAM } from '@aws-sdk/client-iam';
import { type Tags, toTagList } from '../../lib/model/tags.js';
import { type LoopOptions, type TeardownResult, clusterSelector, teardown } from '../../lib/teardown/index.js';
import { launchAndBoot } from './outsider.js';
import { type World, type WorldOptions, createWorld } from './world.js';

export const OWNED = { 'kubernetes.io/cluster/prod': 'owned' };
export const SELECTOR = clusterSelector('prod');

export function tagged(type: ResourceType, tags: Tags): { TagSpecifications?: TagSpecification[] } {
  return Object.keys(tags).length > 0 ? { TagSpecifications: [{ ResourceType: type, Tags: toTagList(tags) }] } : {};
}

export interface Network {
  vpc: string;
  subnet: string;
}

export class Builder {
  readonly ec2: EC2;
  readonly iam: IAM;
  #names = 0;

  /** New resources show at once, so that each can be used to make the next. */
  static async open(options: WorldOptions = {}): Promise<Builder> {
    return new Builder(
      await createWorld({
        deployed: false,
        ...options,
        account: { visibilityMs: 0, profileLagMs: 0, ...options.account },
      }),
    );
  }

  constructor(readonly world: World) {
    this.ec2 = new EC2(world.connection);
    this.iam = new IAM(world.connection);
  }

  tearDown(options: Partial<LoopOptions> = {}): Promise<TeardownResult> {
    return teardown({ connection: this.world.connection, selector: SELECTOR, ...options });
  }

  /** Every EC2 resource and profile that exists, from the account's own state. Images and defaults are made up on use. */
  snapshot(): string[] {
    const { account } = this.world;
    const isOver = (it: object): boolean =>
      'state' in it && ['terminated', 'deleted', 'cancelled', 'closed', 'disassociated'].includes(String(it.state));
    const resources = account.state.allTables().flatMap((table) => table.all());
    const ids = resources.filter((it) => !isOver(it) && !/^ami-|-0def0000$/.test(it.id)).map(({ id }) => id);
    return [...ids, ...account.profiles().map(({ name }) => name)].sort();
  }

  async network(tags: Tags = OWNED): Promise<Network> {
    const vpc = (await this.ec2.createVpc({ CidrBlock: '10.0.0.0/16', ...tagged('vpc', tags) })).Vpc!.VpcId!;
    return { vpc, subnet: await this.subnet(vpc, tags) };
  }

  async subnet(VpcId: string, tags: Tags = OWNED): Promise<string> {
    const CidrBlock = `10.0.${this.#names++ % 256}.0/24`;
    return (await this.ec2.createSubnet({ VpcId, CidrBlock, ...tagged('subnet', tags) })).Subnet!.SubnetId!;
  }

  async group(VpcId: string, tags: Tags = OWNED): Promise<string> {
    const GroupName = `group-${this.#names++}`;
    return (
      await this.ec2.createSecurityGroup({
        VpcId,
        GroupName,
        Description: GroupName,
        ...tagged('security-group', tags),
      })
    ).GroupId!;
  }

  async allow(GroupId: string, from: string): Promise<void> {
    const IpPermissions = [{ IpProtocol: 'tcp', FromPort: 443, ToPort: 443, UserIdGroupPairs: [{ GroupId: from }] }];
    await this.ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions });
  }

  async nic(SubnetId: string, Groups: string[], tags: Tags = OWNED): Promise<string> {
    const reply = await this.ec2.createNetworkInterface({ SubnetId, Groups, ...tagged('network-interface', tags) });
    return reply.NetworkInterface!.NetworkInterfaceId!;
  }

  async address(tags: Tags = OWNED): Promise<string> {
    return (await this.ec2.allocateAddress(tagged('elastic-ip', tags))).AllocationId!;
  }

  async volume(tags: Tags = OWNED): Promise<string> {
    return (await this.ec2.createVolume({ AvailabilityZone: 'us-east-1a', Size: 1, ...tagged('volume', tags) }))
      .VolumeId!;
  }

  async internetGateway(VpcId: string, tags: Tags = OWNED): Promise<string> {
    const { InternetGatewayId } = (await this.ec2.createInternetGateway(tagged('internet-gateway', tags)))
      .InternetGateway!;
    await this.ec2.attachInternetGateway({ InternetGatewayId, VpcId });
    return InternetGatewayId!;
  }

  async routeTable({ vpc, subnet }: Network, tags: Tags = OWNED): Promise<string> {
    const { RouteTableId } = (await this.ec2.createRouteTable({ VpcId: vpc, ...tagged('route-table', tags) }))
      .RouteTable!;
    await this.ec2.associateRouteTable({ RouteTableId, SubnetId: subnet });
    return RouteTableId!;
  }

  async natGateway(SubnetId: string, tags: Tags = OWNED): Promise<string> {
    const AllocationId = await this.address(tags);
    return (await this.ec2.createNatGateway({ SubnetId, AllocationId, ...tagged('natgateway', tags) })).NatGateway!
      .NatGatewayId!;
  }

  async endpoint({ vpc, subnet }: Network, tags: Tags = OWNED): Promise<string> {
    const input = {
      VpcId: vpc,
      SubnetIds: [subnet],
      ServiceName: 'com.amazonaws.us-east-1.sts',
      ...tagged('vpc-endpoint', tags),
    };
    return (await this.ec2.createVpcEndpoint({ VpcEndpointType: 'Interface', ...input })).VpcEndpoint!.VpcEndpointId!;
  }

  async profile(InstanceProfileName: string, tags: Tags = OWNED, Path?: string): Promise<string> {
    await this.iam.createInstanceProfile({ InstanceProfileName, Path, Tags: toTagList(tags) });
    await this.iam.addRoleToInstanceProfile({ InstanceProfileName, RoleName: 'muster-web' });
    return InstanceProfileName;
  }

  /** Resolves once it runs. */
  instance(SubnetId: string, tags: Tags = OWNED, request: Partial<RunInstancesRequest> = {}): Promise<string> {
    return launchAndBoot(this.world, tags, { SubnetId, ...request });
  }

  /** One of every family that the local cloud can make, tied together. */
  async cluster(name = 'prod', tags: Tags = OWNED): Promise<void> {
    const network = await this.network(tags);
    const { vpc, subnet } = network;
    await this.internetGateway(vpc, tags);
    await this.routeTable(network, tags);
    await this.natGateway(subnet, tags);
    await this.endpoint(network, tags);
    const [nodes, masters] = [await this.group(vpc, tags), await this.group(vpc, tags)];
    await this.allow(nodes, masters);
    await this.allow(masters, nodes);
    await this.nic(subnet, [masters], tags);
    const IamInstanceProfile = { Name: await this.profile(name, tags) };
    const InstanceId = await this.instance(subnet, tags, { SecurityGroupIds: [nodes], IamInstanceProfile });
    await this.ec2.associateAddress({ AllocationId: await this.address(tags), InstanceId });
    await this.ec2.createLaunchTemplate({
      LaunchTemplateName: name,
      LaunchTemplateData: { InstanceType: 't3.micro' },
      ...tagged('launch-template', tags),
    });
    const VolumeId = await this.volume(tags);
    await this.world.advance(5000);
    await this.ec2.createSnapshot({ VolumeId, ...tagged('snapshot', tags) });
  }
}
