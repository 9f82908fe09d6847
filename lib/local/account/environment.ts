import type { Surroundings } from '../wire.js';
import type { Knobs } from './knobs.js';

const hex = (value: number, digits: number): string => Math.floor(value).toString(16).padStart(digits, '0');

/** What every store of resources needs from the account: its knobs, its time, and new ids and ARNs. */
export class Environment {
  private ids = 0;
  private requests = 0;

  constructor(
    readonly surroundings: Surroundings,
    readonly knobs: Knobs,
  ) {}

  /** The time that is a simulated delay after `from`. */
  later(delayMs: number, from: number = Date.now()): number {
    return from + delayMs / this.surroundings.speed;
  }

  /** Seventeen hex digits: random, so that ids sort in no useful order, and counted, so that none repeats. */
  uniqueHex(): string {
    return `0${hex(this.surroundings.random() * 16 ** 8, 8)}${hex(++this.ids, 8)}`;
  }

  requestId(): string {
    return `00000000-0000-4000-8000-${hex(++this.requests, 12)}`;
  }

  arn(service: string, resource: string): string {
    const { region, account } = this.surroundings;
    return `arn:aws:${service}:${service === 'iam' ? '' : region}:${account}:${resource}`;
  }
}
