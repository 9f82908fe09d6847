import { DeleteLaunchTemplateCommand, DescribeLaunchTemplatesCommand } from '@aws-sdk/client-ec2';
import { fromTagList } from '../../model/tags.js';
import { type Family } from '../family.js';
import { ec2Pages } from '../scope.js';

export const launchTemplates: Family = {
  type: 'launch-template',
  async list(scope, Filters) {
    const pages = await ec2Pages(scope, 'DescribeLaunchTemplates', DescribeLaunchTemplatesCommand, {
      Filters,
      MaxResults: 200,
    });
    const listed = pages.flatMap((page) => page.LaunchTemplates ?? []);
    return listed.map(({ LaunchTemplateId, Tags }) => ({ id: LaunchTemplateId!, tags: fromTagList(Tags) }));
  },
  async remove(scope, { id }) {
    await scope.ec2('DeleteLaunchTemplate', DeleteLaunchTemplateCommand, { LaunchTemplateId: id });
  },
};
