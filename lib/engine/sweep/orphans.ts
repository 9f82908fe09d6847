import { forEachOrThrow } from '../../model/lists.js';
import { ORPHAN_KIND } from '../../model/stored-names.js';
import type { Context } from '../../store/context.js';
import { setOrphanFindings } from '../../store/orphans.js';
import { type Listing, type Surveyors, resourcesOf } from '../controller.js';

/** Makes the orphan rows match the listing. `halt` is the reaper's message, while it is halted. */
export async function flagOrphans(ctx: Context, surveyors: Surveyors, listing: Listing, halt?: string): Promise<void> {
  const { deployment } = ctx.place;
  const found = Object.entries(surveyors).flatMap(
    ([kind, one]) => one.orphans?.(ctx, listing, resourcesOf(listing, kind)) ?? [],
  );
  if (halt)
    found.unshift([deployment, [{ type: 'ReaperHalted', resourceId: deployment, action: 'none', message: halt }]]);
  const flagsByRow = new Map(found.filter(([, flags]) => flags.length > 0));
  const rows = new Map(
    listing.privateRows.filter(({ kind }) => kind === ORPHAN_KIND).map((row) => [String(row.name), row]),
  );
  await forEachOrThrow(new Set([...flagsByRow.keys(), ...rows.keys()]), async (name) => {
    const row = rows.get(name);
    // Skip a row that an event wrote around or after the listing: it is the newer evidence.
    if (Number(row?.seenAt ?? 0) < listing.startedAt - 5 * ctx.timing.second)
      await setOrphanFindings(ctx, name, row, flagsByRow.get(name) ?? []);
  });
}
