import { readFileSync, readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parseRecord } from '../../lib/model/record.js';
import { fromStoredNames, toStoredNames } from '../../lib/model/stored-names.js';

const FIXTURES = new URL('../fixtures/', import.meta.url);

describe('stored names', () => {
  const texts = (...all) => ({ tagKeys: all, message: all.join() });
  const lookalikes = texts('checks', 'books', '{"checks":1,"books":2}', 'a,"failure":', '\\",\\"want\\":', ',');
  // prettier-ignore
  test.each([
    ["are format 1's for the state of every kind",
      { reconcileState: { checks: { role: { desiredHash: 'a', failure: {} } } } },
      { books: { tracks: { role: { want: 'a', setback: {} } } } }],
    ["are format 1's for a machine's memory",
      { hasQuota: true, overQuota: true, launchBackoff: {}, claim: { snapshot: {} } },
      { seat: true, turnedAway: true, stall: {}, claim: { birth: {} } }],
    ['match whole keys only',
      { failures: 1, rechecks: 2, 'tags:want': 3 }, { failures: 1, rechecks: 2, 'tags:want': 3 }],
    ["leave a user's text as it is, though it looks like a key", lookalikes, lookalikes],
  ])('%s', (_, inCode, stored) => {
    expect(toStoredNames(JSON.stringify(inCode))).toBe(JSON.stringify(stored));
    expect(fromStoredNames(JSON.stringify(stored))).toBe(JSON.stringify(inCode));
  });

  test('of every fixture are read, and written back with the same keys', () => {
    const found = [];
    for (const file of readdirSync(FIXTURES, { recursive: true }).filter((name) => name.endsWith('.json'))) {
      JSON.parse(readFileSync(new URL(file, FIXTURES), 'utf8'), (key, value) => {
        if (key === 'private' && typeof value === 'string') found.push(value);
        return value;
      });
    }
    expect(found.length).toBeGreaterThan(13);
    for (const stored of found) {
      const { reconcileState, memory } = parseRecord({ kind: 'Machine', name: 'web', private: stored });
      expect(Object.keys(reconcileState.checks)).toEqual(Object.keys(JSON.parse(stored).books.tracks));
      expect(JSON.parse(toStoredNames(JSON.stringify({ reconcileState, memory })))).toEqual(JSON.parse(stored));
    }
  });
});
