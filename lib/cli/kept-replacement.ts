/** Applying an earlier manifest looks like a way back from `muster replace`, but it keeps that command's token. */
import { stateOfToken } from '../client/cancel-replace.js';
import type { ItemChange } from '../client/changes.js';
import type { Item } from '../kinds/index.js';
import { type MachineMemory, mayHaveBeenSent } from '../kinds/machine/memory.js';
import { keyText } from '../model/record.js';
import type { Context } from '../store/context.js';
import { readResource } from '../store/records.js';

/** The warning for a change that keeps a replacement which the manifest does not ask for, and that can still be called off. */
export async function keptReplacementWarning(
  ctx: Context,
  item: Item,
  change: ItemChange,
): Promise<string | undefined> {
  const token = change.after?.replaceToken?.S;
  if (item.kind !== 'Machine' || item.replaceToken !== undefined || token === undefined) return undefined;
  const { memory = {} } = (await readResource<Item, MachineMemory>(ctx, change.key)).record;
  if (!memory.instance || mayHaveBeenSent(memory.ending) || stateOfToken(token, memory) !== 'outstanding')
    return undefined;
  return (
    `${keyText(change.key)} has a replacement outstanding from \`muster replace\`. Applying the manifest keeps it, ` +
    `and lets the replacement go ahead. To keep ${memory.instance.id}, run \`muster replace --cancel ${item.name}\`.`
  );
}
