import {
  DeleteTargetGroupCommand,
  DescribeTargetGroupsCommand,
  ElasticLoadBalancingV2Client,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import { allPages } from '../../model/lists.js';
import { fromTagList } from '../../model/tags.js';
import { type Family } from '../family.js';
import { balancerKeyOfArn } from './keys.js';
import { tagsOfArns } from './load-balancers.js';

export const targetGroups: Family = {
  type: 'target-group',
  unfiltered: true,
  async list(scope) {
    const listed = await allPages(
      (Marker) =>
        scope.call(ElasticLoadBalancingV2Client, 'DescribeTargetGroups', DescribeTargetGroupsCommand, { Marker }),
      (page) => [page.TargetGroups, page.NextMarker],
    );
    const tags = await tagsOfArns(
      scope,
      listed.map(({ TargetGroupArn }) => TargetGroupArn!),
    );
    return listed.map(({ TargetGroupArn: arn, LoadBalancerArns = [] }) => ({
      id: arn!,
      tags: fromTagList(tags.get(arn)),
      heldBy: LoadBalancerArns.map((balancer) => balancerKeyOfArn(scope.region, balancer)),
    }));
  },
  async remove(scope, { id }) {
    await scope.call(ElasticLoadBalancingV2Client, 'DeleteTargetGroup', DeleteTargetGroupCommand, {
      TargetGroupArn: id,
    });
  },
};
