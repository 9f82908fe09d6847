import type { Pattern } from './filters.js';

/** Past this many matches, reading the table in order is as quick as sorting them. */
const MAX_CANDIDATES = 1000;

/**
 * For one field, the resources that have ever had each value. Nothing is removed, so it serves stale reads too, and
 * callers must check each hit.
 */
export class ValueIndex<T> {
  private readonly holders = new Map<string, Set<T>>();
  /** The values in order. Built only when a prefix is first searched for. */
  private sorted: string[] | undefined;

  add(value: string, holder: T): void {
    const holders = this.holders.get(value);
    if (holders) return void holders.add(holder);
    this.holders.set(value, new Set([holder]));
    this.sorted?.splice(firstAtOrAfter(this.sorted, value), 0, value);
  }

  /** Everything that may match, or undefined if that is too much to be quicker than a scan. */
  candidates(patterns: Pattern[]): Set<T> | undefined {
    const found = new Set<T>();
    for (const { prefix, exact } of patterns) {
      for (const value of exact ? [prefix] : this.startingWith(prefix)) {
        const holders = this.holders.get(value);
        if (found.size + (holders?.size ?? 0) > MAX_CANDIDATES) return undefined;
        for (const holder of holders ?? []) found.add(holder);
      }
    }
    return found;
  }

  holdersOf(value: string): T[] {
    return [...(this.holders.get(value) ?? [])];
  }

  private *startingWith(prefix: string): Iterable<string> {
    const sorted = (this.sorted ??= [...this.holders.keys()].sort());
    for (let at = firstAtOrAfter(sorted, prefix); ; at++) {
      const value = sorted[at];
      if (value === undefined || !value.startsWith(prefix)) return;
      yield value;
    }
  }
}

function firstAtOrAfter(sorted: string[], value: string): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] ?? '') < value) low = middle + 1;
    else high = middle;
  }
  return low;
}
