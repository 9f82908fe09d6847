/** What a profile's workflow reads. */
import { getProfile, roleExists } from '../../aws/iam.js';
import { dependents } from '../../engine/plan/dependents.js';
import { sameIamName } from '../../model/names.js';
import type { Resource } from '../../model/record.js';
import type { Context } from '../../store/context.js';
import { type ProfileObserved, type ProfileResource, needsIam } from './plan/index.js';

export async function observeProfile(
  ctx: Context,
  resource: ProfileResource,
  everyone: () => Promise<Resource[]>,
): Promise<ProfileObserved> {
  if (!needsIam(resource, ctx.place)) return {};
  const { item, record, readAt } = resource;
  const profile = await getProfile(ctx.aws, record.name);
  if (item.state === 'valid') {
    const { role } = item.spec;
    return { profile, roleMissing: !sameIamName(profile?.role, role) && !(await roleExists(ctx.aws, role)) };
  }
  if (!profile) return {};
  return {
    profile,
    machines: dependents(await everyone(), { kind: 'InstanceProfile', name: record.name }, ctx, readAt),
  };
}
