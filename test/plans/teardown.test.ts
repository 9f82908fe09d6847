import { describe } from 'vitest';
import { planOf } from '../../lib/teardown/plan.js';
import { clusterSelector } from '../../lib/teardown/selector.js';
import { tiesOf } from '../../lib/teardown/ties.js';
import { answers } from './support.js';

const OWNED = { 'kubernetes.io/cluster/lab': 'owned' };
const TYPES = {
  i: 'instance',
  vol: 'volume',
  eni: 'network-interface',
  sg: 'security-group',
  subnet: 'subnet',
  vpc: 'vpc',
  sir: 'spot-request',
};

/** Each key is a resource's id, and has the cluster's tag unless it says otherwise. `rules` are the teardown's. */
function fates({ rules, ...listed }) {
  const resources = new Map(
    Object.entries(listed).map(([id, facts]) => [id, { id, key: id, type: TYPES[id], tags: OWNED, ...facts }]),
  );
  const none = { spare: new Map(), owned: new Map(), refused: new Map() };
  const plan = planOf(resources, tiesOf(resources), { selector: clusterSelector('lab'), ...none, ...rules });
  return Object.fromEntries([...plan].map(([{ id }, { is }]) => [id, is]));
}

describe('a teardown', () => {
  const foreign = { tags: {} };
  const because = (id) => new Map([[id, 'why']]);
  // prettier-ignore
  answers(fates, [
    ['deletes what matches, and has no plan for the rest', { i: {}, sg: foreign }, { i: 'doomed' }],
    ['keeps data', { vol: {} }, { vol: 'kept' }],
    ['unless that was asked for', { vol: {}, rules: { data: true } }, { vol: 'doomed' }],
    ['keeps what it was told to spare', { sg: {}, rules: { spare: because('sg') } }, { sg: 'kept' }],
    ['keeps what was released', { i: { tags: { ...OWNED, 'muster:released': 'muster' } } }, { i: 'kept' }],
    ['keeps what another cluster has too',
      { subnet: { tags: { ...OWNED, 'kubernetes.io/cluster/prod': 'shared' } } }, { subnet: 'kept' }],
    ['is blocked by what a live item owns', { i: {}, rules: { owned: because('i') } }, { i: 'blocked' }],
    ['counts a root volume as part of its instance',
      { i: { takes: ['vol'], rootVolume: 'vol' }, vol: {} }, { i: 'doomed', vol: 'along' }],
    ['does not end an instance that would take data with it',
      { i: { takes: ['vol'] }, vol: {} }, { i: 'blocked', vol: 'kept' }],
    ['deletes a group that only matches use', { eni: { holds: ['sg'] }, sg: {} }, { eni: 'doomed', sg: 'doomed' }],
    ["blocks a subnet that someone else's interface uses, and so its VPC",
      { eni: { ...foreign, holds: ['subnet'] }, subnet: { holds: ['vpc'] }, vpc: {} },
      { subnet: 'blocked', vpc: 'blocked' }],
    ['waits for a holder that is going already',
      { i: { ...foreign, going: true, holds: ['sg'] }, sg: {} }, { sg: 'doomed' }],
    ['cancels the untagged Spot request that would replace an instance',
      { i: {}, sir: { ...foreign, serves: 'i', holds: ['i'] } }, { i: 'doomed', sir: 'doomed' }],
    ["does not cancel a request if that would terminate someone else's stopped instance",
      { i: { ...foreign, stopped: true }, sir: { serves: 'i' } }, { sir: 'blocked' }],
  ]);
});
