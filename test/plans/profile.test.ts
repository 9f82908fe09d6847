import { describe, test } from 'vitest';
import { planProfile } from '../../lib/kinds/profile/plan/index.js';
import { profilePath } from '../../lib/model/names.js';
import { PLACE, SOON, VANISHED, expectRest, havingSeen, inputOf } from './support.js';
import { outcomeOf, plans, removed } from './support.js';

const WEB = { kind: 'InstanceProfile', name: 'web', role: 'muster-web' };
const TAGS = { 'muster:deployment': 'muster' };

const plan = (given) => planProfile(inputOf(WEB, { observed: {}, ...given }));
const shows = (changes = {}, more = {}) => ({
  observed: { profile: { name: 'web', path: profilePath(PLACE), role: WEB.role, tags: TAGS, ...changes }, ...more },
});
const READY = { ...shows(), status: { phase: 'Ready' }, memory: { tagKeys: Object.keys(TAGS), ready: true } };
const ready = (...given) => havingSeen(plan, READY, Object.assign({}, ...given));

describe('a profile', () => {
  const DRIFTED = { phase: 'Degraded', reason: 'Drifted' };
  const NOT_OURS = { phase: 'Failed', reason: 'NotOurs' };
  // prettier-ignore
  plans((given) => outcomeOf(plan(given)), [
    ['is created with its role and tag',
      {}, { phase: 'Pending', reason: 'Updating', actions: ['Create'], action: { role: WEB.role, tags: TAGS } }],
    ['waits for a role that does not exist',
      shows({ role: undefined }, { roleMissing: true }), { phase: 'Pending', reason: 'WaitingForRole' }],
    ['is Ready once IAM shows the role, in any case', shows({ role: 'MUSTER-WEB' }), { phase: 'Ready' }],
    ['is never changed if someone else made it', shows({ path: '/', role: undefined }), NOT_OURS],
    ['takes an edited role with no finding',
      ready({ edit: { role: 'muster-db' } }), { phase: 'Ready', reason: 'Updating', actions: ['AttachRole'] }],
    ['gets back a role that was removed',
      ready(shows({ role: undefined })), { ...DRIFTED, actions: ['AttachRole'], findings: ['RolelessProfile repair'] }],
    ["gets back a tag, and keeps others'",
      ready(shows({ tags: { owner: 'ops' } })),
      { ...DRIFTED, actions: ['Tag'], action: { set: TAGS, remove: [] }, findings: ['TagDrift repair'] }],
    ['is deleted with its item', ready(removed()), { phase: 'Deleting', actions: ['Delete'] }],
    ['but not while a machine uses it',
      ready(removed(), shows({}, { machines: ['web-1'] })),
      { phase: 'Deleting', reason: 'WaitingForMachines', wait: SOON }],
    ['is released under retain, in use or not',
      ready(removed({ deletionPolicy: 'retain' }), shows({}, { machines: ['web-1'] })),
      { phase: 'Deleting', actions: ['Release'] }],
    ["is not deleted if it is someone else's", ready(removed(), shows({ path: '/' })), { phase: 'Deleted' }],
    ['is left to the reaper if no removal was seen',
      ready(VANISHED), { reason: 'ItemMissing', findings: ['OrphanRecord reap'] }],
  ]);

  test('at rest reproduces its record', () => expectRest(planProfile, inputOf(WEB, shows()), 'Ready'));
});
