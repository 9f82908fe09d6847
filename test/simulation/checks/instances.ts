/** P1: a machine never has two live instances. P2: no instance is forgotten. */
import type { StateRow } from '../../../lib/local/world.js';
import { TAG } from '../../../lib/model/tags.js';
import { hasTags } from '../timeline.js';
import { type Life, memoryIn, type Witness } from '../witness.js';

/** With the state table lost, all that is left of an instance is what EC2 shows of it. */
function wasUnfindable(witness: Witness, life: Life, from: number): boolean {
  if (!life.orphaned) return false;
  if (life.shownAt >= from) return true;
  if (!life.adopted) return false;
  // An adopted instance has none of Muster's tokens, so it is known only by its tags.
  const { id } = life.instance;
  const marks = { [TAG.adopted]: id, [TAG.machine]: life.machine, [TAG.deployment]: witness.world.settings.name };
  const moments = witness.timeline.since(witness.forgotAt - witness.staleMs - 5000);
  return witness.hasTaglessReads || moments.some(({ tags }) => !hasTags(tags.get(id), marks));
}

function isExcusedTwin(witness: Witness, older: Life, newer: Life): boolean {
  if (older.overdue) return true;
  // A launch that was on its way when the table was lost can land beside its successor.
  if (newer.orphaned) return true;
  if (older.claimedAt !== undefined) return false;
  // Of two that the lost table left, one is taken back and the other is only flagged, so it outlives a replacement.
  return older.surplus === true || wasUnfindable(witness, older, newer.claimedAt ?? Infinity);
}

function isHeld({ instance }: Life, row: StateRow | undefined): boolean {
  const { claim, instance: held } = memoryIn(row);
  return claim?.token === instance.clientToken || held?.id === instance.id;
}

/** `Updating` is the reason during the brake's delay. */
const isDeletionHeld = ({ world }: Witness, row: StateRow | undefined): boolean =>
  ['AwaitingApproval', 'Paused', 'ItemMissing'].includes(row?.reason ?? '') ||
  (world.settings.brake !== undefined && row?.phase === 'Deleting' && row.reason === 'Updating');

export function watchInstances(witness: Witness): void {
  witness.on('life', (life) => {
    const { machine, instance } = life;
    for (const older of witness.living(machine)) {
      if (older === life) continue;
      if (isExcusedTwin(witness, older, life)) older.surplus = life.surplus = true;
      else witness.violate('P1', `${machine} has both ${older.instance.id} and ${instance.id}`);
    }
    if (!life.adopted && !life.orphaned && !isHeld(life, witness.world.status(machine)))
      witness.violate('P2', `${instance.id} was launched for ${machine}, whose record holds no claim with its token`);
  });

  witness.on('record', ({ kind, name, before, after }) => {
    if (kind !== 'Machine') return;
    for (const life of witness.living(name)) {
      if (isHeld(life, before) && !isHeld(life, after)) life.spared = isDeletionHeld(witness, before);
      if (isHeld(life, after) || life.overdue || life.claimedAt === undefined) continue;
      witness.violate('P2', `${name} is ${after.phase}, and its record has let go of the live ${life.instance.id}`);
    }
  });
}
