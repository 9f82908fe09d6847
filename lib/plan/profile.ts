/** The planner of the InstanceProfile kind. */
import { type Place, profilePath, roleProfileName, sameIamName } from '../model/names.js';
import type { ProfileView } from '../model/observed.js';
import { someOf } from '../model/phrases.js';
import { problem, quote } from '../model/problems.js';
import type { ProfileMemory } from '../model/profile-memory.js';
import type { InstanceProfile } from '../model/profile.js';
import type { Trouble } from '../model/status.js';
import { TAG, type Tags, missingTags, tagValue } from '../model/tags.js';
import { keep } from './concern.js';
import { Draft } from './draft.js';
import { heed } from './gate/heed.js';
import { mayEnd } from './gate/index.js';
import type { Question, Verdict } from './gate/types.js';
import { awaitMachines, standBy } from './leaving.js';
import type { Action, Plan, Situation, Subject } from './plan.js';

export interface ProfileObserved {
  /** The sweep leaves out the tags of most that are Ready, which are then taken to be as they were. */
  profile?: ProfileView;
  /** Read only when the profile lacks the role. */
  roleMissing?: boolean;
  /** Read only when the item is absent. */
  machines?: string[];
}

export type ProfileAction = Action &
  (
    | { step: 'Create'; tags: Tags; role?: string }
    | { step: 'AttachRole'; role: string; instead?: string }
    | { step: 'Tag'; set: Tags; remove: string[] }
    | { step: 'Delete'; role?: string }
    | { step: 'Release' }
  );

export type ProfileSubject = Subject<InstanceProfile, ProfileMemory>;
type ProfileDraft = Draft<InstanceProfile, ProfileMemory, ProfileObserved, ProfileAction>;
type ProfilePlan = Plan<ProfileMemory, ProfileAction>;

const isReserved = (name: string, place: Place): boolean =>
  name.toLowerCase().startsWith(roleProfileName(place, '').toLowerCase());

/** Whether the plan depends on what IAM shows. A tombstone's does, since a timed-out step may create a profile late. */
export function needsIam({ item, record }: ProfileSubject, place: Place): boolean {
  if (isReserved(record.name, place)) return false;
  return item.state === 'valid' || (item.state === 'absent' && record.status.reason !== 'Released');
}

/** IAM finds a profile by its name in any case, and keeps the case that it was made with: that tells two items apart. */
export const wasMadeFor = (name: string, profile: ProfileView, place: Place): boolean =>
  profile.path === profilePath(place) && profile.name === name;

const hasTag = ({ tags = {} }: ProfileView, key: string): boolean => tagValue(tags, key) !== undefined;

function whyNotOurs(name: string, profile: ProfileView, place: Place): string | undefined {
  if (profile.path !== profilePath(place)) {
    return `The profile ${profile.name} exists on the path ${profile.path}, so this deployment did not make it and never changes it. Choose another name; a machine can use that profile with no item for it.`;
  }
  if (profile.name !== name) {
    return `The profile ${profile.name} has this name in another case, which IAM counts as the same. Choose another name.`;
  }
  if (!hasTag(profile, TAG.released)) return undefined;
  return `The profile ${name} was released. To have it managed again, remove its tag ${TAG.released}.`;
}

function keepRole(draft: ProfileDraft, { name, role }: InstanceProfile, tags: Tags): void {
  const { profile, roleMissing } = draft.situation.observed;
  const waiting: Trouble = {
    reason: 'WaitingForRole',
    message: `The role ${role} does not exist. Muster never creates roles, and puts it in the profile once it does.`,
  };
  const holds = profile?.role ? `holds the role ${profile.role} instead of ${role}` : `has lost its role ${role}`;
  const create = `create the profile ${name}${roleMissing ? '' : ` with the role ${role}`}`;
  keep(draft, {
    id: 'role',
    wish: role.toLowerCase(),
    met: sameIamName(profile?.role, role),
    blocked: profile && roleMissing ? waiting : undefined,
    fix: profile
      ? { step: 'AttachRole', summary: `put the role ${role} in the profile ${name}`, role, instead: profile.role }
      : { step: 'Create', summary: create, tags, role: roleMissing ? undefined : role },
    drift: {
      type: 'RolelessProfile',
      resourceId: name,
      message: `The profile ${name} ${profile ? holds : 'was deleted'}.`,
    },
  });
}

/** @returns the keys that are Muster's once this plan's actions have begun. */
function keepTags(draft: ProfileDraft, name: string, wanted: Tags, tagKeys: string[]): string[] {
  const { profile } = draft.situation.observed;
  const wantedKeys = Object.keys(wanted).sort();
  const dropped = tagKeys.filter((key) => !wantedKeys.includes(key));
  const late = dropped.length > 0 && !draft.mayForget() ? dropped : [];
  if (!profile) return draft.paused ? tagKeys : [...wantedKeys, ...late].sort();
  const actual = profile.tags ?? wanted;
  const set = missingTags(wanted, actual);
  const remove = dropped.filter((key) => tagValue(actual, key) !== undefined);
  const changed = [...Object.keys(set), ...remove].map(quote);
  keep(draft, {
    id: 'tags',
    wish: wanted,
    met: changed.length === 0,
    fix: { step: 'Tag', summary: `change the tags ${someOf(changed)} of the profile ${name}`, set, remove },
    drift: {
      type: 'TagDrift',
      resourceId: name,
      message: `Tags of the profile ${name} were changed: ${someOf(changed)}.`,
    },
  });
  return draft.paused ? tagKeys : [...new Set([...wantedKeys, ...remove, ...late])].sort();
}

function planPresent(draft: ProfileDraft, spec: InstanceProfile, before: ProfileMemory): ProfilePlan {
  const { observed, place } = draft.situation;
  const { profile } = observed;
  const refusal = profile && whyNotOurs(spec.name, profile, place);
  if (refusal) return draft.finish({ phase: 'Failed', reason: 'NotOurs', message: refusal }, undefined);

  const tags = { ...spec.tags, [TAG.deployment]: place.deployment };
  keepRole(draft, spec, tags);
  const tagKeys = keepTags(draft, spec.name, tags, before.tagKeys);
  const [trouble] = draft.troubles;
  const ready = before.ready ?? (!trouble && draft.underWay.length === 0 ? true : undefined);
  const memory = { tagKeys, ready, sentAt: profile ? undefined : before.sentAt };
  if (ready) return draft.conclude({}, memory);
  if (!trouble) return draft.conclude({}, memory, 'Pending');
  const isWaiting = ['WaitingForRole', 'Paused', 'Updating'].includes(trouble.reason);
  return draft.finish({ phase: isWaiting ? 'Pending' : profile ? 'Degraded' : 'Failed' }, memory);
}

export const mayEndProfile = (question: Question): Verdict =>
  mayEnd(question, {
    resourceId: question.record.name,
    actionOf: (policy) => (policy === 'retain' ? 'release' : 'delete'),
  });

function planAbsent(draft: ProfileDraft, memory: ProfileMemory): ProfilePlan {
  const { observed, record, place, now, timing } = draft.situation;
  const { name } = record;
  const { profile, machines = [] } = observed;
  if (record.status.reason === 'Released') return draft.finish(record.status, undefined);
  if (!profile && memory.sentAt !== undefined && now < memory.sentAt + timing.window) {
    draft.poll(memory.sentAt, 2 * timing.second);
    const message = 'IAM may yet show a profile that Muster has asked for.';
    return draft.finish({ phase: 'Deleting', reason: 'Updating', message }, memory);
  }
  if (!profile || !wasMadeFor(name, profile, place)) return draft.finish({ phase: 'Deleted' }, undefined);

  const released = hasTag(profile, TAG.released);
  const halfReleased = memory.ending !== undefined && hasTag(profile, TAG.deployment);
  const leftInIam = { phase: 'Deleted', reason: 'Released', message: `The profile ${name} was left in IAM.` } as const;
  if (released && !halfReleased) return draft.finish(leftInIam, undefined);

  const request = heed(draft, mayEndProfile(draft.situation), 'OrphanRecord');
  if (!request) return standBy(draft);
  const retain = request.action === 'release';
  // The mark is the profile's own word, and is never overruled.
  if (released && !retain) return draft.finish(leftInIam, undefined);
  const ending = { cause: request.id, terms: request.terms };
  const fix: ProfileAction = retain
    ? { step: 'Release', summary: `release the profile ${name}` }
    : { step: 'Delete', summary: `delete the profile ${name}`, role: profile.role };
  if (!retain && machines.length > 0) awaitMachines(draft, machines);
  else keep(draft, { id: 'end', wish: fix.step, met: false, fix });
  return draft.finish({ phase: 'Deleting' }, { ...memory, sentAt: undefined, ending });
}

export function planProfile(situation: Situation<InstanceProfile, ProfileMemory, ProfileObserved>): ProfilePlan {
  const draft: ProfileDraft = new Draft(situation);
  const { item, record, place } = situation;
  const memory = record.memory ?? { tagKeys: [] };
  if (item.state === 'absent') return planAbsent(draft, memory);
  // An item that is put back, valid or not, calls its deletion off.
  const kept = record.memory && { ...record.memory, ending: undefined };
  if (item.state === 'invalid') return draft.invalid(item.problems, {}, kept);
  if (!isReserved(record.name, place)) return planPresent(draft, item.spec, memory);
  const complaint = `starts with ${roleProfileName(place, '')}, as do the profiles that Muster keeps for iamRole; choose another`;
  return draft.invalid([problem(['name'], complaint)], {}, kept);
}
