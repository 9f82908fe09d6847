/** The groups of `all` that have equal keys, in order of first appearance. An undefined key leaves its entry out. */
export function groupBy<T>(all: Iterable<T>, keyOf: (one: T) => unknown): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const one of all) {
    const key = keyOf(one);
    if (key === undefined) continue;
    const group = groups.get(JSON.stringify(key));
    if (group) group.push(one);
    else groups.set(JSON.stringify(key), [one]);
  }
  return [...groups.values()];
}

export const distinct = <T>(all: Iterable<T>): T[] => [...new Set(all)];

export function batchesOf<T>(all: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(all.length / size) }, (_, index) =>
    all.slice(index * size, (index + 1) * size),
  );
}

/** `task` for each, `size` at a time, with the results in order. */
export async function mapInBatches<T, R>(all: readonly T[], size: number, task: (one: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (const batch of batchesOf(all, size)) results.push(...(await Promise.all(batch.map(task))));
  return results;
}

/** Reads every page. A page may be empty and still have a successor. */
export async function allPages<P, T>(
  read: (token: string | undefined) => Promise<P>,
  split: (page: P) => [items: T[] | undefined, next: string | undefined],
): Promise<T[]> {
  const all: T[] = [];
  let token: string | undefined;
  do {
    const [items = [], next] = split(await read(token));
    all.push(...items);
    token = next;
  } while (token);
  return all;
}

const AT_ONCE = 10;

/** Runs `task` on every entry, a few at a time. One failure stops no other. @returns the failures. */
export async function forEachSettled<T>(
  entries: Iterable<T>,
  task: (entry: T) => Promise<unknown>,
): Promise<{ entry: T; error: unknown }[]> {
  const queue = [...entries].values();
  const failures: { entry: T; error: unknown }[] = [];
  const worker = async (): Promise<void> => {
    for (const entry of queue) {
      try {
        await task(entry);
      } catch (error) {
        failures.push({ entry, error });
      }
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, worker));
  return failures;
}

/** The same, but throws the first failure once all have been tried. */
export async function forEachOrThrow<T>(entries: Iterable<T>, task: (entry: T) => Promise<unknown>): Promise<void> {
  const [failure] = await forEachSettled(entries, task);
  if (failure) throw failure.error;
}
