import { DeleteSubnetCommand, DescribeSubnetsCommand } from '@aws-sdk/client-ec2';
import { fromTagList } from '../../model/tags.js';
import { type Family, by, present, vpcsOf } from '../family.js';
import { ec2Pages } from '../scope.js';

export const subnets: Family = {
  type: 'subnet',
  async list(scope, Filters) {
    const pages = await ec2Pages(scope, 'DescribeSubnets', DescribeSubnetsCommand, { Filters });
    const listed = pages.flatMap((page) => page.Subnets ?? []);
    return listed.map(({ SubnetId, VpcId, Tags }) => ({
      id: SubnetId!,
      tags: fromTagList(Tags),
      vpcId: VpcId,
      holds: present(VpcId),
    }));
  },
  around: (matches) => by('vpc-id', vpcsOf(matches, 'vpc', 'route-table')),
  async remove(scope, { id }) {
    await scope.ec2('DeleteSubnet', DeleteSubnetCommand, { SubnetId: id });
  },
};
