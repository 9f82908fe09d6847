/** The InstanceProfile kind's entry in the registry. */
import type { Definition } from '../../model/kind.js';
import type { ProfileMemory } from './memory.js';
import { profilePermissions } from './permissions.js';
import { mayEndProfile } from './plan/gate.js';
import { type InstanceProfile, profileProblems, profileSchema } from './spec.js';

export const profile: Definition<InstanceProfile, ProfileMemory, 'profile'> = {
  kind: 'InstanceProfile',
  workflow: 'profile',
  purpose: 'Makes one IAM instance profile equal to its item.',
  schema: profileSchema,
  problems: profileProblems,
  terms: ({ deletionPolicy }) => ({ deletionPolicy }),
  references: [{ attribute: 'role', kind: 'Role', caseless: true }],
  affects: ({ before, after }) =>
    after?.sequence !== undefined && before?.status.phase !== after.status.phase ? [{ target: after }] : [],
  holds: ({ record }) => (record.status.phase === 'Deleted' ? [] : [record.name]),
  mayEnd: (question) => (question.record.memory ? mayEndProfile(question) : { holds: [] }),
  steps: {
    Create: { does: 'Creates the profile with its tags, and puts the role in it if that exists.' },
    AttachRole: { does: 'Puts the role in the profile, in place of any other.' },
    Tag: { does: "Sets the profile's tags, and removes those that Muster set and the item has dropped." },
    Delete: { does: 'Deletes the profile, with or without a role.' },
    Release: { does: 'Marks the profile as released, and leaves it in IAM.' },
  },
  permissions: profilePermissions,
};
