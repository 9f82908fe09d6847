import type { MachineMemory } from '../../model/machine-memory.js';
import type { Machine } from '../../model/machine.js';
import { STRAY_KIND } from '../../model/record.js';
import type { Flag } from '../../plan/findings.js';
import type { Subject } from '../../plan/plan.js';
import { accountant, instanceFlags, profileFlags, profilesNamed } from '../../plan/strays.js';
import type { Context } from '../context.js';
import { every } from '../each.js';
import { profileStrayName, setStray } from '../strays.js';
import type { Survey } from './listing.js';

/** Makes the stray rows say what the listing shows. `halt` is the reaper's message, while it is halted. */
export async function flagStrays(ctx: Context, survey: Survey, halt: string | undefined): Promise<void> {
  const { listing, startedAt } = survey;
  const { deployment } = ctx.place;
  const machines = [...listing.subjects.values()].filter(({ record }) => record.kind === 'Machine') as Subject<
    Machine,
    MachineMemory
  >[];
  const standingOf = accountant(machines, ctx.place, listing.instances);
  const named = profilesNamed(
    machines.flatMap(({ item }) => (item.state === 'valid' ? [item.spec] : [])),
    ctx.place,
  );
  const flagsByRow = new Map<string, Flag[]>();
  const add = (name: string, flags: Flag[]): void => {
    if (flags.length > 0) flagsByRow.set(name, flags);
  };
  if (halt) add(deployment, [{ type: 'ReaperHalted', resourceId: deployment, action: 'none', message: halt }]);
  for (const view of listing.instances.values())
    add(view.id, instanceFlags(view, standingOf(view), ctx, listing.interfaces));
  for (const [name, profile] of listing.profiles)
    if (!named.has(name)) add(profileStrayName(name), profileFlags(profile, ctx));

  const rows = new Map(
    listing.privateRows.filter(({ kind }) => kind === STRAY_KIND).map((row) => [String(row.name), row]),
  );
  await every(new Set([...flagsByRow.keys(), ...rows.keys()]), async (name) => {
    const row = rows.get(name);
    // An event may have shown what the listing was too early for.
    if (Number(row?.seenAt ?? 0) < startedAt - 5 * ctx.timing.second)
      await setStray(ctx, name, row, flagsByRow.get(name) ?? []);
  });
}
