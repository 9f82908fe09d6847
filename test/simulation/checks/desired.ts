/**
 * The state that an item asks for, as predicates on one moment of the account. It is worked out here, apart from
 * Muster's planners.
 */
import type { Cluster } from '../../../lib/kinds/cluster/spec.js';
import type { Machine } from '../../../lib/kinds/machine/spec.js';
import type { InstanceProfile } from '../../../lib/kinds/profile/spec.js';
import type { Tags } from '../../../lib/model/tags.js';
import { type Moment, hasTags } from '../timeline.js';
import { idOfCluster } from '../user-resources.js';
import type { Life } from '../witness.js';

/** Predicates, by a description of what each requires. */
export type Desired = Record<string, (moment: Moment) => boolean>;

export const unmet = (desired: Desired, moments: Moment[]): string[] =>
  Object.keys(desired).filter((about) => !moments.some(desired[about]!));

export const ownedTag = (clusterId: string): Tags => ({ [`kubernetes.io/cluster/${clusterId}`]: 'owned' });

export function desiredOfMachine(
  spec: Machine,
  life: Life,
  clusterId: string | undefined,
  inherited: Tags = {},
): Desired {
  const { id } = life.instance;
  const owner = {
    'muster:deployment': 'muster',
    'muster:machine': spec.name,
    ...(clusterId && { 'muster:cluster': clusterId, ...ownedTag(clusterId) }),
  };
  const tags = { ...(!life.adopted && { Name: spec.name }), ...inherited, ...spec.tags, ...owner };
  const states = spec.power ? [spec.power] : ['running', 'stopped'];
  const desired: Desired = {
    [`${id} being ${states.join(' or ')}`]: ({ instances }) => states.includes(instances.get(id)?.state ?? ''),
    [`the tags of ${id}`]: (moment) => hasTags(moment.tags.get(id), tags),
  };
  for (const part of life.parts)
    desired[`the tags of ${part}`] = (moment) => hasTags(moment.tags.get(part), life.adopted ? owner : tags);

  const name = spec.iamRole ? `muster-us-east-1-${spec.iamRole}` : spec.instanceProfile;
  if (name === undefined) return desired;
  desired[`the profile ${name} on ${id}`] = ({ instances }) => instances.get(id)?.profile?.name === name;
  desired[`the role in the profile of ${id}`] = ({ profiles }) => {
    const role = profiles.get(name)?.role?.name;
    return role !== undefined && role === (spec.iamRole ?? role);
  };
  return desired;
}

export function desiredOfProfile({ name, role, tags }: InstanceProfile): Desired {
  return {
    [`the role ${role}`]: ({ profiles }) => profiles.get(name)?.role?.name === role,
    'its tags': ({ profiles }) => hasTags(profiles.get(name)?.tags, { ...tags, 'muster:deployment': 'muster' }),
  };
}

export function sharedPairs({
  name,
  shared = [],
  sharedTags = {},
}: Cluster): [id: string, key: string, value: string][] {
  return shared.flatMap((id) =>
    Object.entries({ [`kubernetes.io/cluster/${idOfCluster(name)}`]: 'shared', ...sharedTags[id] }).map(
      ([key, value]): [string, string, string] => [id, key, value],
    ),
  );
}

export function desiredOfCluster(spec: Cluster): Desired {
  return Object.fromEntries(
    sharedPairs(spec).map(([id, key, value]) => [
      `${key}=${value} on ${id}`,
      ({ tags }: Moment) => tags.get(id)?.[key] === value,
    ]),
  );
}
