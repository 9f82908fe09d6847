/** An InstanceProfile item: its schema, and the checks that a schema cannot express. */
import * as z from 'zod/mini';
import { common, deletionPolicy, lazyObject, optional, roleName, tags } from '../../model/fields.js';
import type { Problem } from '../../model/problems.js';
import { type Settings, roleProblems } from '../../model/settings.js';
import { tagCountProblems, tagProblems } from '../../model/tags.js';

export const profileSchema = lazyObject(() => ({
  kind: z.literal('InstanceProfile'),
  ...common,
  role: roleName,
  tags: optional(tags, "The profile's tags."),
  deletionPolicy,
}));

export type InstanceProfile = z.output<ReturnType<typeof profileSchema>>;

export function profileProblems(profile: InstanceProfile, settings?: Settings): Problem[] {
  const tags = profile.tags ?? {};
  return [
    ...tagProblems(tags, ['tags'], 'iam'),
    // Muster's two: the deployment's tag, and room for the mark of a release.
    ...tagCountProblems(Object.keys(tags).length, 2),
    ...(settings ? roleProblems('role', profile.role, settings) : []),
  ];
}
