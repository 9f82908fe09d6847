/** Reads what is attached to a machine's instance. */
import { getInterfaces, getVolumes, isProtected, listAddresses, listTags } from '../../aws/ec2.js';
import { type InstanceView, byId, isLive } from '../../model/observed.js';
import type { Tags } from '../../model/tags.js';
import type { Context } from '../../store/context.js';
import { type MachineResource, needsProtection, specOf } from './needs.js';
import type { MachineObserved } from './plan/types.js';

type Parts = Pick<MachineObserved, 'interfaces' | 'volumes' | 'addresses' | 'partTags' | 'protected'>;

export const NO_PARTS: Parts = { interfaces: new Map(), volumes: new Map(), addresses: new Map() };

/** Most launches need only their parts' tags, in one call. Undefined if a part shows none: it may be unseen. */
async function readTagsAlone(
  { aws }: Context,
  resource: MachineResource,
  view: InstanceView,
): Promise<Map<string, Tags> | undefined> {
  const spec = specOf(resource);
  const tracked = resource.record.memory?.instance;
  if (!spec || !tracked || tracked.parts || tracked.bare || spec.rootVolume || spec.volumes || spec.elasticIp)
    return undefined;
  const ids = [...view.interfaces, ...view.volumes].map(({ id }) => id);
  const tags = ids.length > 0 ? await listTags(aws, [{ Name: 'resource-id', Values: ids }]) : undefined;
  return ids.every((id) => tags?.has(id)) ? tags : undefined;
}

export async function readParts(ctx: Context, resource: MachineResource, instances: InstanceView[]): Promise<Parts> {
  const { aws } = ctx;
  const { instance: tracked, ending } = resource.record.memory ?? {};
  const spec = specOf(resource);
  const views = instances.filter((one) => isLive(one) && one.state !== 'pending' && one.id === (tracked?.id ?? one.id));
  const [view] = views;
  // A terminating instance's parts go with it, unread. With an item, the ending may be called off in this plan.
  if (!view || (!spec && ending?.policy === 'delete' && !ending.refused)) return NO_PARTS;

  const protection = needsProtection(resource) ? await isProtected(aws, view.id) : undefined;
  const partTags = await readTagsAlone(ctx, resource, view);
  if (partTags) return { ...NO_PARTS, partTags, protected: protection };

  const interfaceIds = views.flatMap((one) => one.interfaces.map(({ id }) => id));
  const volumeIds = views.flatMap((one) => one.volumes.map(({ id }) => id));
  const [interfaces, volumes, addresses] = await Promise.all([
    getInterfaces(aws, interfaceIds),
    getVolumes(aws, [...volumeIds, ...(spec?.volumes ?? []).flatMap(({ volumeId }) => volumeId ?? [])]),
    spec?.elasticIp ? listAddresses(aws, [{ Name: 'allocation-id', Values: [spec.elasticIp] }]) : [],
  ]);
  return {
    interfaces: byId(interfaces),
    volumes: byId(volumes),
    addresses: new Map(addresses.map((one) => [one.allocationId, one])),
    protected: protection,
  };
}
