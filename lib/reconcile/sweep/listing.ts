/** All that a sweep reads at rest. If any page fails, there is no listing, and nothing changes. */
import { scanRows } from '../../aws/dynamodb.js';
import { listInstances, listInterfaces, listVolumes } from '../../aws/ec2.js';
import { listProfiles } from '../../aws/iam.js';
import type { Plain } from '../../model/attributes.js';
import type { BrakeState } from '../../model/brake.js';
import { type Item, readItem } from '../../model/item.js';
import { type Key, keyOfRow } from '../../model/names.js';
import { byId } from '../../model/observed.js';
import { KEPT_KIND, emptyRecord, isPrivateKind, keyText } from '../../model/record.js';
import type { Subject } from '../../plan/plan.js';
import { BRAKE_KEY, parseBrake } from '../brake.js';
import type { Context } from '../context.js';
import { type Control, controlIn, findRow } from '../control.js';
import { readableRecord } from '../readable.js';
import { desiredTable, stateTable } from '../tables.js';
import type { Listing } from '../workflow.js';

export interface Survey {
  listing: Listing;
  control: Control;
  brake: BrakeState;
  /** Records that could not be read, by `keyText`. Their subjects have empty ones. */
  broken: Map<string, unknown>;
  startedAt: number;
}

export async function listEverything(ctx: Context): Promise<Survey> {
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

  const readAt = ctx.now();
  const subjects = new Map<string, Subject<Item, unknown>>();
  const broken = new Map<string, unknown>();
  const privateRows: Plain[] = [];
  const subjectOf = (key: Key): Subject<Item, unknown> => {
    const subject = subjects.get(keyText(key)) ?? {
      item: { state: 'absent' },
      record: emptyRecord(key),
      readAt,
      paused: false,
    };
    subjects.set(keyText(key), subject);
    return subject;
  };
  // Records before items, so that a machine put meanwhile does not look like a record without its item.
  for await (const row of scanRows(stateTable(ctx))) {
    const key = keyOfRow(row);
    // Copies of removed items are large, and nothing to the sweep.
    if (key.kind === KEPT_KIND) continue;
    try {
      if (isPrivateKind(key.kind)) privateRows.push(row);
      else subjectOf(key).record = readableRecord(row);
    } catch (error) {
      broken.set(keyText(key), error);
    }
  }
  for await (const row of scanRows(desiredTable(ctx))) {
    const key = keyOfRow(row);
    if (!isPrivateKind(key.kind)) subjectOf(key).item = readItem({ ...row, notes: undefined }, ctx.settings);
  }

  const control = controlIn(privateRows);
  const brake = parseBrake(findRow(privateRows, BRAKE_KEY));
  for (const subject of subjects.values()) Object.assign(subject, { paused: control.paused, brake });
  const listing: Listing = {
    instances: byId(instances),
    interfaces: byId(interfaces),
    volumes: byId(volumes),
    profiles: new Map(profiles.map((profile) => [profile.name.toLowerCase(), profile])),
    subjects,
    privateRows,
    rotate: (all, most) =>
      all.length <= most
        ? all
        : Array.from({ length: most }, (_, index) => all[(control.sweeps * most + index) % all.length]!),
  };
  return { listing, control, brake, broken, startedAt };
}
