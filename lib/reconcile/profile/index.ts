/** The InstanceProfile workflow. */
import { type Connection, singleAttempt } from '../../aws/connection.js';
import { classify } from '../../aws/errors.js';
import { addRole, createProfile, deleteProfile, removeRole, retagProfile } from '../../aws/iam.js';
import { profilePath } from '../../model/names.js';
import type { ProfileMemory } from '../../model/profile-memory.js';
import type { InstanceProfile } from '../../model/profile.js';
import { TAG, type Tags } from '../../model/tags.js';
import { type EndAction, granted } from '../../plan/gate/types.js';
import { type ProfileAction, type ProfileObserved, mayEndProfile, planProfile } from '../../plan/profile.js';
import { takeCensus } from '../census.js';
import { confirm } from '../gate.js';
import { stepHandler } from '../step.js';
import type { Turn, Workflow } from '../workflow.js';
import { observeProfile } from './observe.js';

type ProfileTurn = Turn<InstanceProfile, ProfileMemory, ProfileObserved>;

async function create(turn: ProfileTurn, tags: Tags, role: string | undefined): Promise<void> {
  const { ctx, situation } = turn;
  const { name, memory = { tagKeys: [] } } = situation.record;
  await turn.save({ memory: { ...memory, sentAt: ctx.now() } });
  let created: boolean;
  try {
    created = await createProfile(ctx.aws, name, profilePath(ctx.place), tags);
  } catch (error) {
    if (classify(error) !== 'unknown') turn.remember(memory);
    throw error;
  }
  // A name that was taken may be a stranger's: the next read tells.
  if (created && role) await addRole(ctx.aws, name, role);
}

/** @returns the connection for one call, which must be sent at once. */
async function throughGate(turn: ProfileTurn, action: EndAction): Promise<Connection> {
  await confirm(turn, (fresh) => granted(mayEndProfile(fresh))?.action === action);
  return singleAttempt(turn.ctx.aws);
}

async function perform(action: ProfileAction, turn: ProfileTurn): Promise<void> {
  const { aws, place } = turn.ctx;
  const { name } = turn.situation.record;
  switch (action.step) {
    case 'Create':
      return create(turn, action.tags, action.role);
    case 'AttachRole':
      if (action.instead) await removeRole(aws, name, action.instead);
      return addRole(aws, name, action.role);
    case 'Tag':
      return retagProfile(aws, name, action.set, action.remove);
    case 'Delete':
      if (action.role) await removeRole(await throughGate(turn, 'delete'), name, action.role);
      return deleteProfile(await throughGate(turn, 'delete'), { name });
    case 'Release':
      await retagProfile(await throughGate(turn, 'release'), name, { [TAG.released]: place.deployment }, []);
      return retagProfile(await throughGate(turn, 'release'), name, {}, [TAG.deployment]);
  }
}

export const profileWorkflow: Workflow<InstanceProfile, ProfileMemory, ProfileObserved, ProfileAction> = {
  observe: (ctx, subject) => observeProfile(ctx, subject, async () => (await takeCensus(ctx)).subjects),
  plan: planProfile,
  perform,
  lingers: ({ step }) => step === 'Create' || step === 'Tag',
};

export const profileStep = stepHandler(profileWorkflow);
