import { expect, it } from 'vitest';
import { simulate } from './run.js';

const SEEDS = Array.from({ length: 40 }, (_, index) => index + 1);

it.each(SEEDS)('keeps every promise: npm run simulate -- --from %i --runs 1 --trace', async (seed) => {
  const { violations } = await simulate(seed);

  expect(violations).toEqual([]);
});

it('replays a seed call for call, whatever ran before it and whether or not it is traced', async () => {
  const first = await simulate(7);
  await simulate(8);
  const lines: string[] = [];

  const again = await simulate(7, (line) => lines.push(line));

  expect(again).toEqual(first);
  expect(Object.keys(first.faults)).not.toEqual([]);
  expect(lines.length).toBeGreaterThan(first.calls);
});
