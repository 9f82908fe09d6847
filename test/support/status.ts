/** Waits for what Muster reports of an item. */
import type { World } from './world.js';

/** Moves time until the item is in `phase`, and has `reason` if one is given. */
export const untilStatus = (
  world: World,
  kind: string,
  name: string,
  phase: string,
  reason?: string,
  limitMs?: number,
) =>
  world.until(() => {
    const status = world.status(name, kind);
    return status?.phase === phase && (reason === undefined || status.reason === reason);
  }, limitMs);

export const untilAllReady = (world: World, limitMs?: number) =>
  world.until(() => world.records().every(({ phase }) => phase === 'Ready'), limitMs);
