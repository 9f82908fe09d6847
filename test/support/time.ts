/** Timestamps relative to the clock, as an item's `expiresAt` takes them. */
import { HOUR_MS, MINUTE_MS } from '../../lib/model/timing.js';

export const inMs = (ms: number): string => new Date(Date.now() + ms).toISOString();
export const inMinutes = (minutes: number): string => inMs(minutes * MINUTE_MS);
export const past = (): string => inMs(-HOUR_MS);
