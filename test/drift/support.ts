/** What only the tests of drift need. */
import { expect } from 'vitest';
import { MINUTE_MS } from '../../lib/model/timing.js';
import { PROFILE } from '../support/outsider.js';
import type { World } from '../support/world.js';

export const USER = /^arn:aws:iam::\d{12}:user\//;

/** The two ways in which drift is found. Each must do without the other. */
export const WAYS = [
  {
    way: 'event',
    options: { sweeps: false },
    actor: expect.stringMatching(USER),
    notice: (world: World) => world.settle(),
  },
  {
    way: 'sweep',
    options: { sweeps: false, events: false },
    actor: undefined,
    notice: async (world: World) => {
      await world.advance(MINUTE_MS);
      await world.sweep();
      await world.settle();
    },
  },
];

export const phases = (world: World) => world.records().map(({ phase }) => phase);
export const profileOf = (world: World, name = PROFILE) => world.account.profiles().find((one) => one.name === name);
