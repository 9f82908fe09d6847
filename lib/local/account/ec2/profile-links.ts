/** The association between an instance and its profile. EC2 sees changes in IAM only after a delay. */
import type { IamInstanceProfileSpecification } from '@aws-sdk/client-ec2';
import type { Check } from '../access.js';
import { invalidCombination, invalidValue } from '../errors.js';
import type { Profile } from '../iam/directory.js';
import type { State } from '../state.js';
import type { Instance, ProfileAssociation, ProfileReference } from './resources.js';

export function namedProfile(state: State, { Name, Arn }: IamInstanceProfileSpecification = {}): Profile | undefined {
  const profile = state.iam.findProfile(Name ?? Arn?.split('/').at(-1) ?? '');
  return Arn === undefined || profile?.arn === Arn ? profile : undefined;
}

export function passRoleChecks(state: State, specification: IamInstanceProfileSpecification | undefined): Check[] {
  const role = namedProfile(state, specification)?.role;
  if (!role) return [];
  const check = state.iam.passRoleCheck(role.name);
  return [{ ...check, context: { ...check.context, 'iam:AssociatedResourceArn': state.instances.arn('*') } }];
}

/** A profile that is too new is refused in the same words as one that is misspelt. */
export function usableProfile(state: State, specification: IamInstanceProfileSpecification): ProfileReference {
  const { Name, Arn } = specification;
  if (Name && Arn)
    throw invalidCombination(
      "The parameter 'iamInstanceProfile.name' may not be used in combination with 'iamInstanceProfile.arn'",
    );
  const hasArrived = (at: number | undefined): boolean =>
    at !== undefined && state.later(state.knobs.profileLagMs, at) <= Date.now();
  const profile = namedProfile(state, specification);
  if (!profile || !hasArrived(profile.createdAt)) {
    const [field, label] = Arn ? ['arn', 'ARN'] : ['name', 'name'];
    throw invalidValue(
      `Value (${Arn ?? Name}) for parameter iamInstanceProfile.${field} is invalid. Invalid IAM Instance Profile ${label}`,
    );
  }
  if (!hasArrived(profile.roleAddedAt))
    throw invalidValue(`IAM Instance Profile "${profile.arn}" has no associated IAM Roles`);
  return { name: profile.name, id: profile.id, arn: profile.arn };
}

export function linkProfile(state: State, instance: Instance, profile: ProfileReference): ProfileAssociation {
  const { associations } = state;
  const association = associations.add({
    id: associations.newId(),
    tags: {},
    instanceId: instance.id,
    profile,
    state: 'associating',
  });
  state.instances.update(instance, { profile, associationId: association.id });
  state.surroundings.after(state.knobs.transitionMs, () => {
    if (association.state === 'associating') associations.update(association, { state: 'associated' });
  });
  return association;
}

export function unlinkProfile(state: State, association: ProfileAssociation): void {
  state.associations.update(association, { state: 'disassociating' });
  state.surroundings.after(state.knobs.transitionMs, () => state.associations.remove(association));
}
