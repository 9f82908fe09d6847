/** The listings that every sweep makes. Each is whole or missing: one failed page discards its other pages. */
import { listInstances, listInterfaces, listVolumes } from '../../aws/ec2.js';
import { listProfiles } from '../../aws/iam.js';
import { byId } from '../../model/observed.js';
import type { Context } from '../../store/context.js';
import { scanTables } from '../../store/snapshot.js';
import type { Listing, ListingPart } from '../controller.js';

/** Goes on without a listing of EC2's or IAM's that fails. @throws if a table cannot be scanned. */
export async function listAvailable(ctx: Context): Promise<Listing> {
  const { aws } = ctx;
  const startedAt = ctx.now();
  const unlisted = new Map<ListingPart, unknown>();
  async function attempt<T>(part: ListingPart, listing: Promise<T>): Promise<() => T> {
    try {
      const listed = await listing;
      return () => listed;
    } catch (error) {
      unlisted.set(part, error);
      return () => {
        throw error;
      };
    }
  }

  // EC2 before the tables: a claim is stored before its launch, so no instance can be listed ahead of its record.
  // All instances, not only tagged ones, so that one stripped of its tags is still known by its token.
  const [instances, interfaces, volumes, profiles] = await Promise.all([
    attempt('instances', listInstances(aws).then(byId)),
    attempt('interfaces', listInterfaces(aws).then(byId)),
    attempt('volumes', listVolumes(aws).then(byId)),
    attempt(
      'profiles',
      listProfiles(aws).then((all) => new Map(all.map((one) => [one.name.toLowerCase(), one]))),
    ),
  ]);

  // Records before items, so that an item put meanwhile does not look like a record without its item.
  const snapshot = await scanTables(ctx, 'records');
  const { control } = snapshot;
  return {
    ...snapshot,
    startedAt,
    unlisted,
    get instances() {
      return instances();
    },
    get interfaces() {
      return interfaces();
    },
    get volumes() {
      return volumes();
    },
    get profiles() {
      return profiles();
    },
    rotate: (all, most) =>
      all.length <= most
        ? all
        : Array.from({ length: most }, (_, index) => all[(control.sweeps * most + index) % all.length]!),
  };
}

/** @throws if any listing fails. */
export async function listEverything(ctx: Context): Promise<Listing> {
  const listing = await listAvailable(ctx);
  for (const error of listing.unlisted.values()) throw error;
  return listing;
}
