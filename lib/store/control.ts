/**
 * The state table's rows for the deployment as a whole.
 *
 * `paused` in the control row is the switch. A backup copied over the table would flip it back, so a pause also has a
 * row of its own, which exists only while it lasts and so is in no earlier backup. Both rows hold the pause's id: a
 * control row with another id has been restored, and its `paused` is not believed.
 */
import { deleteRow, getRow, updateRow } from '../aws/dynamodb.js';
import type { Plain } from '../model/attributes.js';
import type { Key } from '../model/names.js';
import type { ReaperState } from '../model/record.js';
import type { Settings } from '../model/settings.js';
import type { Context } from './context.js';
import { type Deployment, stateTable } from './tables.js';

export const CONTROL_KEY = { kind: 'muster:control', name: 'muster:deployment' };
export const PAUSE_KEY = { kind: CONTROL_KEY.kind, name: 'muster:pause' };

export interface Control extends ReaperState {
  paused: boolean;
  /** These two are absent until the first sweep ends. */
  lastSweepAt?: number;
  settings?: Settings;
  /** How many sweeps have ended. `Listing.rotate` uses it to pick each sweep's share. */
  sweeps: number;
}

export const findRow = (rows: (Plain | undefined)[], key: Key): Plain | undefined =>
  rows.find((row) => row?.kind === key.kind && row.name === key.name);

export function parseControl(row: Plain = {}, pause?: Plain): Control {
  const paused = row.paused === true || (pause !== undefined && pause.pauseId !== row.pauseId);
  return { sweeps: 0, reaped: [], ...row, paused };
}

export const controlIn = (rows: (Plain | undefined)[]): Control =>
  parseControl(findRow(rows, CONTROL_KEY), findRow(rows, PAUSE_KEY));

// One by one, since whoever may pause has been granted GetItem, and perhaps no more.
const readRows = (ctx: Deployment): Promise<(Plain | undefined)[]> =>
  Promise.all([CONTROL_KEY, PAUSE_KEY].map((key) => getRow(stateTable(ctx), key)));

export const readControl = async (ctx: Deployment): Promise<Control> => controlIn(await readRows(ctx));

function isAligned(rows: (Plain | undefined)[]): boolean {
  const [control, pause] = [findRow(rows, CONTROL_KEY), findRow(rows, PAUSE_KEY)];
  return control?.paused === true ? pause !== undefined && pause.pauseId === control.pauseId : pause === undefined;
}

/**
 * Makes the two rows agree: writes a pause's own row, undoes a restore, or clears up after a resume.
 * It runs at each change of either row, so a pause that only set `paused` gets its row within moments.
 * @param listed rows from a scan. They may not be from one moment, so they only decide whether to read again.
 */
export async function alignPause(ctx: Deployment & Pick<Context, 'randomId'>, listed?: Plain[]): Promise<void> {
  const table = stateTable(ctx);
  if (listed && isAligned(listed)) return;
  const rows = await readRows(ctx);
  if (isAligned(rows)) return;
  const [control = {}, pause] = rows;
  const unchanged = control.pauseId === undefined ? 'attribute_not_exists(#pauseId)' : '#pauseId = :read';
  const values = { read: control.pauseId, on: true };
  if (!pause) {
    // The id goes in the control row first. The other way round, a resume in between would look like a restore.
    const set = { pauseId: ctx.randomId() };
    if (await updateRow(table, CONTROL_KEY, { set, when: `#paused = :on AND ${unchanged}`, values }))
      await updateRow(table, PAUSE_KEY, { set });
  } else if (pause.pauseId !== control.pauseId) {
    await updateRow(table, CONTROL_KEY, { set: { paused: true, pauseId: pause.pauseId }, when: unchanged, values });
  } else await deleteRow(table, PAUSE_KEY, { when: unchanged, values });
}

export async function setPaused(ctx: Deployment & Pick<Context, 'randomId'>, paused: boolean): Promise<void> {
  const table = stateTable(ctx);
  const pause = await getRow(table, PAUSE_KEY);
  await updateRow(table, CONTROL_KEY, { set: { paused, ...(pause && { pauseId: pause.pauseId }) } });
  if (paused && !pause) await alignPause(ctx);
}
