import { describe, expect, it } from 'vitest';
import { detected, findingIdsOf, openFindings, resolved } from '../support/findings.js';
import { worldWithMachine, writesSince } from '../support/machines.js';
import { ROLE, outsider } from '../support/outsider.js';
import { createWorld } from '../support/world.js';
import { WAYS } from './support.js';

const settings = { watch: { tags: [{ key: 'owner', value: 'legacy' }], profilePrefixes: ['legacy-'] } };

describe.each(WAYS)('watch, by $way alone', ({ options, notice, actor }) => {
  async function watchedInstance() {
    const world = await createWorld({ ...options, settings });
    const other = outsider(world);
    const id = await other.launch({ owner: 'legacy' });
    await other.launch({ owner: 'someone-else' });
    await notice(world);
    return { world, other, id, interfaceId: world.account.instance(id)!.interfaceIds[0]! };
  }

  it('flags a watched instance and its untagged interface once, and changes neither', async () => {
    const { world, other, id, interfaceId } = await watchedInstance();
    await other.tag(id, { unrelated: 'yes' });
    await notice(world);
    expect(detected(world)).toMatchObject([
      { type: 'OrphanInstance', resourceId: id, action: 'none' },
      { type: 'UntaggedInterface', resourceId: interfaceId, action: 'none' },
    ]);
    expect(detected(world)[0]!.actor).toEqual(actor);
    expect(writesSince(world, 0)).toEqual([]);
    expect(world.executions).toEqual([]);
  });

  it('resolves when the interface is tagged, and when the instance no longer is', async () => {
    const { world, other, id, interfaceId } = await watchedInstance();
    await other.tag(interfaceId, { owner: 'legacy' });
    await notice(world);
    expect(openFindings(world)).toMatchObject([{ resourceId: id }]);
    await other.untag(id, 'owner');
    await notice(world);
    expect(openFindings(world)).toEqual([]);
  });

  it('resolves every finding when the instance is terminated', async () => {
    const { world, other, id } = await watchedInstance();
    await other.attachInterface(id);
    await notice(world);
    expect(openFindings(world)).toHaveLength(3);
    await other.terminate(id);
    await notice(world);
    expect(findingIdsOf(resolved(world))).toEqual(findingIdsOf(detected(world)));
  });

  it('flags a watched profile without a role, until it has one or is deleted', async () => {
    const world = await createWorld({ ...options, settings });
    const other = outsider(world);
    for (const name of ['Legacy-A', 'legacy-b', 'unwatched']) await other.createProfile(name);
    await other.createProfile('legacy-whole', ROLE);
    await notice(world);
    expect(
      openFindings(world)
        .map(({ type, resourceId }) => `${type} ${resourceId}`)
        .sort(),
    ).toEqual(['RolelessProfile Legacy-A', 'RolelessProfile legacy-b']);
    expect(openFindings(world)[0]!.actor).toEqual(actor);

    await other.deleteProfile('legacy-a');
    await other.addRole('legacy-b');
    await notice(world);
    expect(openFindings(world)).toEqual([]);
    expect(writesSince(world, 0)).toEqual([]);
  });

  it("does not take a machine's own instance for a watched one, even without Muster's tags", async () => {
    const { world, instanceId } = await worldWithMachine({ tags: { owner: 'legacy' } }, { ...options, settings });
    await outsider(world).untag(instanceId, 'muster:deployment', 'muster:machine');
    await outsider(world).untag(world.account.instance(instanceId)!.interfaceIds[0]!);
    await notice(world);
    expect(detected(world).map(({ action }) => action)).toEqual(['repair', 'repair']);
  });
});

it('agrees with itself: a sweep announces nothing that events have', async () => {
  const world = await createWorld({ sweeps: false, settings });
  await outsider(world).launch({ owner: 'legacy' });
  await outsider(world).createProfile('legacy-a');
  await world.settle();
  await WAYS[1]!.notice(world);
  expect(detected(world)).toHaveLength(3);
  expect(resolved(world)).toEqual([]);
  expect(world.metrics.findLast(({ name }) => name === 'OpenFindings')!.value).toBe(3);
});
