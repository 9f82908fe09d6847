/** What a machine's workflow reads from AWS. */
import { getInstances, listInstances, literal } from '../../aws/ec2.js';
import { getProfile, roleExists } from '../../aws/iam.js';
import type { InstanceView } from '../../model/observed.js';
import { TAG } from '../../model/tags.js';
import { MINUTE_MS } from '../../model/timing.js';
import { machineTokenPrefix } from '../../model/token.js';
import type { Context } from '../../store/context.js';
import { readOthers } from '../../store/records.js';
import type { Cluster } from '../cluster/spec.js';
import { waitsFor } from './lifecycle.js';
import { type MachineResource, clusterNames, specOf } from './needs.js';
import { NO_PARTS, readParts } from './observe-parts.js';
import { adoptionOf, profileNameOf } from './plan/desired.js';
import { isInLine, isNewcomer } from './plan/launch.js';
import { needsFilling } from './plan/role.js';
import type { ClusterFacts, MachineObserved } from './plan/types.js';
import { hasRoom, readQuota } from './quota.js';
import { shared } from './shared-reads.js';
import { confirmTags } from './sightings.js';

async function readInstances(ctx: Context, resource: MachineResource): Promise<InstanceView[]> {
  const { aws, place } = ctx;
  const { name, memory = {} } = resource.record;
  const spec = specOf(resource);
  const { instance: tracked, claim } = memory;
  const found = new Map<string, InstanceView>();
  const add = (views: InstanceView[]): void => views.forEach((view) => found.set(view.id, view));

  if (!tracked?.adopted || memory.retiredTokens) {
    // The tokens that matter most are named in full too, so that nothing rests on the wildcard alone.
    const known = [claim?.token, tracked?.token, ...(memory.retiredTokens ?? [])].filter(
      (token) => token !== undefined,
    );
    add(
      await listInstances(aws, [
        { Name: 'client-token', Values: [`${machineTokenPrefix(place.deployment, name)}*`, ...known] },
      ]),
    );
  }
  const ids = [tracked?.id, spec && adoptionOf(spec, memory)].filter((id) => id !== undefined);
  add(
    await getInstances(
      aws,
      ids.filter((id) => !found.has(id)),
    ),
  );
  if (spec && !claim && !(tracked && (found.has(tracked.id) || !tracked.ran))) {
    const filters = [
      { Name: `tag:${TAG.deployment}`, Values: [literal(place.deployment)] },
      { Name: 'tag-key', Values: [TAG.adopted] },
    ];
    // An adopted instance has none of our tokens, so after a lost state table only its tags can bring it back.
    const adopted = await shared(ctx, 'adopted', () => listInstances(aws, filters), { forMs: MINUTE_MS });
    add(adopted.filter(({ id, tags }) => tags[TAG.machine] === name && !found.has(id) && id !== tracked?.id));
  }
  // Skip instances that it has ended or released, and one that it is to adopt, which has no tags of Muster's yet.
  const isJudged = ({ id }: InstanceView): boolean =>
    id === tracked?.id || !(memory.departed?.includes(id) || ids.includes(id));
  return Promise.all([...found.values()].map(async (view) => (isJudged(view) ? confirmTags(ctx, view, name) : view)));
}

export async function readClusters(ctx: Context, names: string[]): Promise<Map<string, ClusterFacts>> {
  const clusters = await readOthers<Cluster, unknown>(
    ctx,
    names.map((name) => ({ kind: 'Cluster', name })),
  );
  return new Map(clusters.map(({ item, record }) => [record.name, { item, status: record.status }]));
}

async function readProfile(
  ctx: Context,
  resource: MachineResource,
): Promise<Pick<MachineObserved, 'profile' | 'roleExists'>> {
  const spec = specOf(resource);
  const name = spec && profileNameOf(spec, ctx.place);
  if (!spec || name === undefined) return {};
  const { memory, wokenAt = 0 } = resource.record;
  const read = async (): Promise<Pick<MachineObserved, 'profile' | 'roleExists'>> => {
    const profile = await getProfile(ctx.aws, name);
    return {
      profile,
      roleExists:
        spec.iamRole && needsFilling(spec, profile, ctx.place) ? await roleExists(ctx.aws, spec.iamRole) : undefined,
    };
  };
  // Share the read only among launching machines, and none from before the wake, which may be about this profile.
  if (memory?.instance?.ready) return read();
  return shared(ctx, `profile ${name} ${spec.iamRole}`, read, {
    since: wokenAt,
    shareIf: (answer) => answer.profile?.role !== undefined && answer.roleExists === undefined,
  });
}

export async function observeMachine(ctx: Context, resource: MachineResource): Promise<MachineObserved> {
  const { memory = {} } = resource.record;
  const [clusters, quota] = await Promise.all([
    readClusters(ctx, clusterNames(resource)),
    memory.overQuota && readQuota(ctx),
  ]);
  const tables = { ...NO_PARTS, clusters, quotaFree: quota && hasRoom(ctx, quota) };
  if (isInLine(resource)) return tables;

  const early = isNewcomer(resource) ? await readProfile(ctx, resource) : undefined;
  // Its profile must be made first. Skip EC2 for now: it is read after that, just before the launch.
  const filling = early?.roleExists && waitsFor(resource.record, 'slot', 'profile');
  if (filling) return { ...tables, ...early };

  const instances = await readInstances(ctx, resource);
  const booting =
    !memory.instance?.ran && instances.some(({ id, state }) => id === memory.instance?.id && state === 'pending');
  const [parts, profile] = await Promise.all([
    readParts(ctx, resource, instances),
    early ?? (booting && !specOf(resource)?.replaceToken ? {} : readProfile(ctx, resource)),
  ]);
  return { ...tables, instances, ...parts, ...profile };
}
