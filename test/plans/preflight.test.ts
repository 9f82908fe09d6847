import { describe, expect } from 'vitest';
import { launchComplaint } from '../../lib/kinds/machine/plan/preflight.js';
import { answers } from './support.js';

describe('the check before a replacement', () => {
  const FINE = {};
  const WRONG = { complaint: 'Wrong architecture.' };
  const notIn = (zone) => ({ notOffered: `Not in ${zone}.` });
  // prettier-ignore
  answers(launchComplaint, [
    ['passes if the first pair does, whatever follows', [FINE, WRONG], undefined],
    ['passes over a pair that is not offered', [notIn('a'), FINE], undefined],
    ['fails with the first pair that is offered', [notIn('a'), WRONG], WRONG.complaint],
    ['fails though a later pair would do, and says so',
      [WRONG, FINE], expect.stringMatching(/^Wrong .*change the list/)],
    ['gives each cause once if none is offered', [notIn('a'), notIn('a'), notIn('b')], 'Not in a. Not in b.'],
  ]);
});
