import type { IAM, InstanceProfile } from '@aws-sdk/client-iam';
import { requestTagContext, type Check } from '../access.js';
import { AwsError } from '../errors.js';
import type { Actions } from '../service.js';
import type { State } from '../state.js';
import { tagList, tagListIfAny, tagsWithout } from '../tags.js';
import type { Profile } from './directory.js';
import { onRole, roleView } from './roles.js';
import { checkNew, creationChecks, entityCheck, iamPage, withTags } from './rules.js';

/** As listings show it: with its role, without its tags. */
const listedView = (profile: Profile): InstanceProfile => ({
  Path: profile.path,
  InstanceProfileName: profile.name,
  InstanceProfileId: profile.id,
  Arn: profile.arn,
  CreateDate: new Date(profile.createdAt),
  Roles: profile.role ? [roleView(profile.role)] : [],
});

const fullView = (profile: Profile): InstanceProfile => ({ ...listedView(profile), Tags: tagListIfAny(profile.tags) });

const onProfile = (input: { InstanceProfileName: string }, state: State, action: string): Check[] => [
  entityCheck(state, action, 'instance-profile', input.InstanceProfileName),
];

export const profileActions: Actions<IAM> = {
  CreateInstanceProfile: {
    checks: ({ InstanceProfileName: name, Path = '/', Tags }, state, action) =>
      creationChecks(state.arn('iam', `instance-profile${Path}${name}`), action, 'iam:TagInstanceProfile', Tags),
    run({ InstanceProfileName: name, Path = '/', Tags }, { iam }) {
      checkNew('instance-profile', name, Path, iam.profiles);
      const profile = iam.entity('instance-profile', name, Path, withTags({}, Tags));
      iam.profiles.set(name.toLowerCase(), profile);
      return { InstanceProfile: fullView(profile) };
    },
  },
  GetInstanceProfile: {
    checks: onProfile,
    run: (input, { iam }) => ({ InstanceProfile: fullView(iam.profile(input.InstanceProfileName)) }),
  },
  DeleteInstanceProfile: {
    checks: onProfile,
    // Instances that use the profile do not stop this, and go on showing it.
    run({ InstanceProfileName: name }, { iam }) {
      if (iam.profile(name).role) {
        throw new AwsError(
          'DeleteConflict',
          'Cannot delete entity, must remove roles from instance profile first.',
          409,
        );
      }
      iam.profiles.delete(name.toLowerCase());
      return {};
    },
  },
  ListInstanceProfiles: {
    checks: (_input, _state, action) => [{ action, resourceArn: '*', context: {} }],
    run(input, state) {
      const profiles = [...state.iam.profiles.values()].filter(({ path }) => path.startsWith(input.PathPrefix ?? '/'));
      const { items, ...paging } = iamPage(state, profiles, input);
      return { InstanceProfiles: items.map(listedView), ...paging };
    },
  },
  ListInstanceProfilesForRole: {
    checks: onRole,
    run(input, state) {
      const { items, ...paging } = iamPage(state, state.iam.profilesWith(state.iam.role(input.RoleName)), input);
      return { InstanceProfiles: items.map(listedView), ...paging };
    },
  },
  AddRoleToInstanceProfile: {
    checks: (input, state, action) => [...onProfile(input, state, action), state.iam.passRoleCheck(input.RoleName)],
    run(input, { iam }) {
      const profile = iam.profile(input.InstanceProfileName);
      const role = iam.role(input.RoleName);
      if (profile.role) {
        throw new AwsError('LimitExceeded', 'Cannot exceed quota for InstanceSessionsPerInstanceProfile: 1', 409);
      }
      profile.role = role;
      profile.roleAddedAt = Date.now();
      return {};
    },
  },
  RemoveRoleFromInstanceProfile: {
    checks: onProfile,
    run(input, { iam }) {
      const profile = iam.profile(input.InstanceProfileName);
      if (profile.role !== iam.role(input.RoleName)) {
        throw new AwsError(
          'NoSuchEntity',
          `The role ${input.RoleName} is not in instance profile ${profile.name}.`,
          404,
        );
      }
      profile.role = undefined;
      profile.roleAddedAt = undefined;
      return {};
    },
  },
  TagInstanceProfile: {
    checks: (input, state, action) => [
      entityCheck(state, action, 'instance-profile', input.InstanceProfileName, requestTagContext(input.Tags)),
    ],
    run(input, { iam }) {
      const profile = iam.profile(input.InstanceProfileName);
      if (input.Tags.length === 0) throw new AwsError('InvalidInput', 'The provided tag list must not be empty.');
      profile.tags = withTags(profile.tags, input.Tags);
      return {};
    },
  },
  UntagInstanceProfile: {
    checks: (input, state, action) => [
      entityCheck(state, action, 'instance-profile', input.InstanceProfileName, { 'aws:TagKeys': input.TagKeys }),
    ],
    run(input, { iam }) {
      const profile = iam.profile(input.InstanceProfileName);
      profile.tags = tagsWithout(profile.tags, (key) => input.TagKeys.includes(key));
      return {};
    },
  },
  ListInstanceProfileTags: {
    checks: onProfile,
    run(input, state) {
      const tags = tagList(state.iam.profile(input.InstanceProfileName).tags).sort((a, b) => (a.Key < b.Key ? -1 : 1));
      const { items, ...paging } = iamPage(
        state,
        tags.map((tag, position) => ({ tag, position })),
        input,
      );
      return { Tags: items.map(({ tag }) => tag), ...paging };
    },
  },
};
