/** A Cluster item: its schema, its defaults, and the checks that a schema cannot express. */
import * as z from 'zod/mini';
import { digest } from '../../model/digest.js';
import { common, expiresAt, lazyObject, matching, optional, tags } from '../../model/fields.js';
import type { Place } from '../../model/names.js';
import { type Problem, problem } from '../../model/problems.js';
import { type Settings, matchesAny } from '../../model/settings.js';
import { CLUSTER_TAG_PREFIX, type Tags, clusterTagKey, tagCountProblems, tagProblems } from '../../model/tags.js';

const MAX_SHARED = 100;

export const SHARED_ID = /^(subnet|sg|rtb|vpc)-[0-9a-f]{8,17}$/;
const sharedId = matching(SHARED_ID, 'the id of a subnet, security group, route table or VPC');

const purge = lazyObject(() => ({
  data: z.optional(z.boolean()),
  alsoMatch: z.optional(
    z
      .array(
        z.strictObject({
          key: z.string().check(z.minLength(1), z.maxLength(128)),
          value: z.string().check(z.maxLength(256)),
        }),
      )
      .check(z.maxLength(10)),
  ),
}));

export const clusterSchema = lazyObject(() => ({
  kind: z.literal('Cluster'),
  ...common,
  tags: optional(tags, 'Inherited by its machines, whose own win.'),
  shared: optional(
    z.array(sharedId).check(z.maxLength(MAX_SHARED)),
    'Your own subnets, security groups, route tables and VPCs, to tag as shared.',
  ),
  sharedTags: optional(z.record(z.string(), tags), 'Further tags for shared resources, by id.'),
  clusterId: optional(
    matching(/^[A-Za-z0-9._-]{1,100}$/, '1 to 100 of A-Z a-z 0-9 . _ -'),
    'Defaults to the name and a suffix computed from the account, region, deployment and name.',
  ),
  purge: optional(
    z.union([z.boolean(), purge()], 'must be true, false or a map'),
    'On deletion, also delete what carries its tags.',
  ),
  expiresAt: expiresAt(),
}));

export type Cluster = z.output<ReturnType<typeof clusterSchema>>;

export function clusterIdOf(cluster: Pick<Cluster, 'name' | 'clusterId'>, place: Place): string {
  return (
    cluster.clusterId ?? `${cluster.name}-${digest([place.account, place.region, place.deployment, cluster.name], 8)}`
  );
}

/** By resource id, all the tags that the cluster wants on it. */
export function sharedTagsOf({ shared = [], sharedTags = {} }: Cluster, clusterId: string): Map<string, Tags> {
  return new Map(shared.map((id) => [id, { [clusterTagKey(clusterId)]: 'shared', ...sharedTags[id] }]));
}

/** A pair that lacks the id, as a word of its own, could match what belongs to others. */
export function alsoMatchProblems(purge: Cluster['purge'], clusterId: string): Problem[] {
  const word = new RegExp(`(?<![A-Za-z0-9])${clusterId.replaceAll('.', '\\.')}(?![A-Za-z0-9])`);
  const complaint = `must have the cluster's id, ${clusterId}, in its key or its value; use a tag that does, or set clusterId`;
  return (typeof purge === 'object' ? (purge.alsoMatch ?? []) : []).flatMap(({ key, value }, index) =>
    word.test(key) || word.test(value) ? [] : [problem(['purge', 'alsoMatch', index], complaint)],
  );
}

/** The checks that need no account. Without a `clusterId`, `alsoMatch` is checked where the id is known. */
export function clusterProblems(cluster: Cluster, settings?: Settings): Problem[] {
  const tags = cluster.tags ?? {};
  const problems = [...tagProblems(tags, ['tags'], 'ec2'), ...tagCountProblems(Object.keys(tags).length, 5)];
  const refuseClusterKeys = (keys: string[], path: string[]): void => {
    for (const key of keys.filter((key) => key.startsWith(CLUSTER_TAG_PREFIX))) {
      problems.push(problem([...path, key], "is a cluster's tag, which Muster sets; remove it, and use clusterId"));
    }
  };
  refuseClusterKeys(Object.keys(tags), ['tags']);
  for (const [id, further] of Object.entries(cluster.sharedTags ?? {})) {
    const path = ['sharedTags', id];
    const keys = Object.keys(further);
    if (!cluster.shared?.includes(id)) problems.push(problem(path, 'is not listed in shared; add it there'));
    problems.push(...tagProblems(further, path, 'ec2'), ...tagCountProblems(keys.length, 1, path));
    refuseClusterKeys(keys, path);
    for (const key of keys.filter((key) => settings && !matchesAny(settings.sharedTagKeys, key))) {
      problems.push(problem([...path, key], "is not among the deployment's sharedTagKeys; remove it, or add it there"));
    }
  }
  if (cluster.clusterId !== undefined) problems.push(...alsoMatchProblems(cluster.purge, cluster.clusterId));
  if (cluster.purge && settings && !settings.purge) {
    problems.push(problem(['purge'], 'needs a deployment with the setting purge: true; set that, or remove it'));
  }
  return problems;
}
