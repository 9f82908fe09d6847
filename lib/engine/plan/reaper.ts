/** Whether the reaper may act at all. Many candidates at once look like an accident, so it then ends none. */
import type { ReaperState } from '../../model/record.js';
import type { Settings } from '../../model/settings.js';
import type { Timing } from '../../model/timing.js';

export interface ReapVerdict extends ReaperState {
  /** Those candidates that are due may be reaped. */
  allowed: boolean;
  /** Why it is halted. */
  halt?: string;
}

export interface Candidates {
  count: number;
  due: number;
  /** Some have an open finding. Until then they may be ordinary deletions that the stream has yet to report. */
  flagged: boolean;
}

export function judgeReaping(
  state: ReaperState,
  { count, due, flagged }: Candidates,
  { reaper }: Settings,
  now: number,
  timing: Timing,
): ReapVerdict {
  const reaped = state.reaped.filter((at) => now - at < 60 * timing.minute);
  const idle = { reaped, haltedAt: state.haltedAt, allowed: false };
  if (reaper.mode === 'flag' || count === 0) return idle;
  if (count + reaped.length > reaper.maxPerHour) {
    const halt = `The reaper has ${count} candidates and has reaped ${reaped.length} in the last hour; maxPerHour is ${reaper.maxPerHour}, so it ends none. Put back the items that should stay, and run muster reap for the rest.`;
    return flagged ? { ...idle, haltedAt: now, halt } : idle;
  }
  // Someone who is putting items back one by one must not lose the last few as the count falls under the cap.
  if (now < (state.haltedAt ?? -Infinity) + timing.sweep + timing.grace) return idle;
  return { reaped: [...reaped, ...Array<number>(due).fill(now)], allowed: true };
}
