/** The listings that every sweep makes. If any page fails, there is no listing, and nothing changes. */
import { listInstances, listInterfaces, listVolumes } from '../../aws/ec2.js';
import { listProfiles } from '../../aws/iam.js';
import { byId } from '../../model/observed.js';
import type { Context } from '../../store/context.js';
import { scanTables } from '../../store/snapshot.js';
import type { Listing } from '../controller.js';

export async function listEverything(ctx: Context): Promise<Listing> {
  const { aws } = ctx;
  const startedAt = ctx.now();
  // EC2 before the tables: a claim is stored before its launch, so no instance can be listed ahead of its record.
  // All instances, not only tagged ones, so that one stripped of its tags is still known by its token.
  const [instances, interfaces, volumes, profiles] = await Promise.all([
    listInstances(aws),
    listInterfaces(aws),
    listVolumes(aws),
    listProfiles(aws),
  ]);

  // Records before items, so that an item put meanwhile does not look like a record without its item.
  const snapshot = await scanTables(ctx, 'records');
  const { control } = snapshot;
  return {
    ...snapshot,
    startedAt,
    instances: byId(instances),
    interfaces: byId(interfaces),
    volumes: byId(volumes),
    profiles: new Map(profiles.map((profile) => [profile.name.toLowerCase(), profile])),
    rotate: (all, most) =>
      all.length <= most
        ? all
        : Array.from({ length: most }, (_, index) => all[(control.sweeps * most + index) % all.length]!),
  };
}
