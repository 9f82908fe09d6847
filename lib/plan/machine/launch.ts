/** From no instance to a stored claim, and its sends. */
import { expiryOf } from '../../model/item.js';
import type { Claim, MachineMemory, Membership } from '../../model/machine-memory.js';
import { type Machine, asList, missingForLaunch } from '../../model/machine.js';
import { isLive } from '../../model/observed.js';
import type { Status, Trouble } from '../../model/status.js';
import { TAG, tagValue } from '../../model/tags.js';
import { SECOND_MS } from '../../model/timing.js';
import type { Subject } from '../plan.js';
import { closesAt } from './claim.js';
import { heldOf, unrecorded } from './identity.js';
import { keepProfile } from './role.js';
import type { Work } from './types.js';
import { adoptionOf, birthOf, hasExpired, launchTags, newReplaceToken, onLossOf } from './wishes.js';
import { isMarkedReleased } from './witness.js';

/** Launches that all came this late for their slots would come all at once. */
const SLOT_LIFE_MS = 30 * SECOND_MS;

/** It has never had an instance or a claim, and adopts none: only a lost state table could have left it one. */
export function isNewcomer({ item, record: { memory = {} } }: Subject<Machine, MachineMemory>): boolean {
  const adopts = item.state === 'valid' && adoptionOf(item.spec, memory) !== undefined;
  return !(memory.instance || memory.claim || memory.retiredTokens || adopts);
}

/** A newcomer asks AWS nothing before its slot, or ten thousand would all ask at once. */
export function isInLine(subject: Subject<Machine, MachineMemory>): boolean {
  const { item, record, readAt } = subject;
  const { reason = 'WaitingForTurn' } = record.status;
  const early = reason === 'WaitingForTurn' && readAt < (record.memory?.slotAt ?? Infinity);
  return isNewcomer(subject) && (item.state !== 'valid' || early);
}

/** Every subnet is tried for one type before the next type is. A template may supply either. */
export function choicesOf(spec: Machine): { type?: string; subnetId?: string }[] {
  const orNone = (list: string[]): (string | undefined)[] => (list.length > 0 ? list : [undefined]);
  return orNone(asList(spec.instanceType)).flatMap((type) =>
    orNone(asList(spec.subnetId)).map((subnetId) => ({ type, subnetId })),
  );
}

/** The cluster that a new instance would join, or why it cannot yet. */
function clusterToJoin(
  { observed, now }: Work,
  { cluster: name }: Machine,
): { cluster?: Membership; obstacle?: Trouble } {
  if (name === undefined) return {};
  const { item, status } = observed.clusters.get(name) ?? {};
  const open =
    item?.state === 'valid' && expiryOf(item.spec) > now && (status?.phase === 'Ready' || status?.phase === 'Degraded');
  if (open && status.clusterId) return { cluster: { name, id: status.clusterId } };
  const why =
    !item || item.state === 'absent'
      ? 'has no item; put one'
      : `is ${item.state === 'invalid' ? 'Invalid' : 'not Ready'}`;
  return { obstacle: { reason: 'WaitingForCluster', message: `Waiting for the Cluster ${name}, which ${why}.` } };
}

function adoptionObstacle({ observed, place }: Work, id: string): Trouble | undefined {
  const view = observed.instances?.find((one) => one.id === id);
  const refuse = (why: string): Trouble => ({ reason: 'NotAdoptable', message: `${id} cannot be adopted: ${why}.` });
  if (!view || !isLive(view)) return refuse(view ? 'it is terminated' : `EC2 does not show it in ${place.region}`);
  const owner = isMarkedReleased(view) ? undefined : tagValue(view.tags, TAG.deployment);
  if (owner !== undefined && owner !== place.deployment) return refuse('it belongs to another deployment');
  if (tagValue(view.tags, TAG.adoptable) === place.deployment) return undefined;
  return refuse(`it lacks the tag ${TAG.adoptable}=${place.deployment}, which muster import sets`);
}

/** What stands between the item and its next instance, its profile aside. Checked before an old one is ended, too. */
export function obstacleOf(work: Work, spec: Machine): Trouble | undefined {
  const adopt = adoptionOf(spec, work.memory);
  const missing = adopt ? [] : missingForLaunch(spec);
  if (missing.length > 0) {
    return {
      reason: 'LaunchRefused',
      message: `adopt has been used, and a new instance needs ${missing.join(', ')}; add them.`,
    };
  }
  return clusterToJoin(work, spec).obstacle ?? (adopt ? adoptionObstacle(work, adopt) : undefined);
}

/** Looks for a doubtful claim's instance until the claim can be closed. */
export function awaitClaim({ draft, readAt, timing }: Work, claim: Claim, step: string): Trouble {
  draft.poll(claim.lastSentAt, 10 * timing.second, step);
  if (readAt < closesAt(claim, timing)) draft.waitUntil(closesAt(claim, timing), step);
  const cause = claim.silencedBy ? ` A later try was refused: ${claim.silencedBy}` : '';
  return {
    reason: 'LaunchUnconfirmed',
    message: `A launch may have gone through unseen, so Muster is looking for it.${cause}`,
  };
}

const stalledOr = ({ memory: { stall } }: Work, status: Status): Status =>
  stall ? { phase: stall.phase, reason: stall.reason, message: stall.message } : status;

export function planClaim(work: Work, spec: Machine, claim: Claim): Status {
  // A claim from a restored table may be long superseded: sending it could launch a twin.
  if (claim.silencedBy || unrecorded(work).length > 0 || hasExpired(work, spec))
    return { phase: 'Launching', ...awaitClaim(work, claim, 'AwaitRunning') };
  work.draft.act({ step: 'Create', do: 'resend', summary: 'send the launch again', choices: choicesOf(spec).length });
  return stalledOr(work, { phase: 'Launching' });
}

function planNewInstance(work: Work, spec: Machine): void {
  const { draft, memory, observed } = work;
  const { cluster } = clusterToJoin(work, spec);
  const adoptee = observed.instances?.find(({ id }) => id === adoptionOf(spec, memory));
  if (adoptee) {
    return draft.act({
      step: 'Create',
      do: 'adopt',
      summary: `adopt ${adoptee.id}`,
      spec,
      held: heldOf(work, spec, adoptee, cluster, true),
    });
  }
  const choices = choicesOf(spec);
  const choice = choices[memory.choice ?? 0] ?? choices[0];
  const birth = { ...birthOf(work, spec, cluster), bare: memory.bareNext };
  const summary = [
    'launch an instance',
    choice?.type && `of type ${choice.type}`,
    choice?.subnetId && `in ${choice.subnetId}`,
  ];
  const order = { spec, ...choice, birth, tags: launchTags(work, spec, cluster), choices: choices.length };
  draft.act({ step: 'Create', do: 'launch', summary: summary.filter(Boolean).join(' '), order });
}

function planTurn(work: Work, spec: Machine): Status {
  const { draft, memory, observed, readAt, now, settings, timing } = work;
  if (settings.maxMachines === 0 || (memory.turnedAway && !observed.seatFree)) {
    const message = `The deployment has its limit of ${settings.maxMachines} machines; delete one, or raise maxMachines.`;
    return { phase: 'Pending', reason: 'MachineLimit', message };
  }
  if (memory.slotAt !== undefined && now - memory.slotAt > SLOT_LIFE_MS + 30 * timing.second) memory.slotAt = undefined;
  if (memory.slotAt === undefined) {
    const adopt = adoptionOf(spec, memory);
    draft.act({ step: 'Create', do: 'takeSlot', summary: adopt ? `adopt ${adopt}` : 'launch an instance' });
  } else if (readAt < memory.slotAt || !observed.instances) draft.waitUntil(memory.slotAt, 'Create');
  else planNewInstance(work, spec);
  return stalledOr(work, {
    phase: 'Pending',
    reason: 'WaitingForTurn',
    message: "Waiting for its turn under EC2's launch rate.",
  });
}

/** For a valid item with no instance and no open claim. */
export function planLaunch(work: Work, spec: Machine, hasDuplicates: boolean): Status {
  const { draft, memory, observed, now, timing } = work;
  const asked = newReplaceToken(spec, memory) ?? adoptionOf(spec, memory);
  if (memory.lost && onLossOf(spec, memory) === 'report' && !asked && !memory.replacing) {
    return {
      phase: 'Failed',
      reason: 'InstanceLost',
      message: `${memory.lost.message} onLoss is report; for a new instance, set a new replaceToken.`,
    };
  }
  const obstacle = obstacleOf(work, spec);
  if (obstacle?.reason === 'NotAdoptable') draft.poll(draft.books.itemSince ?? now, 30 * timing.second);
  if (obstacle) return { phase: obstacle.reason === 'WaitingForCluster' ? 'Pending' : 'Failed', ...obstacle };
  const unread = !observed.instances && !observed.roleExists;
  if (isInLine(work) || unread) return planTurn(work, spec);
  // Boot scripts need credentials, so the role comes first.
  if (!keepProfile(work, spec))
    return { phase: 'Pending', reason: 'WaitingForProfile', message: 'Waiting for its instance profile.' };
  if (hasDuplicates) return { phase: 'Pending' };
  if (memory.stall && memory.stall.until > now) {
    draft.waitUntil(memory.stall.until, 'Create');
    return stalledOr(work, { phase: 'Pending' });
  }
  return planTurn(work, spec);
}
