/** Writes the rules' decision down: grants in the group's memory, and orders for its members. */
import { digest } from '../../../model/digest.js';
import { asList } from '../../machine/spec.js';
import type { Assignment, MemberOrder, OrderedGrant } from '../memory.js';
import { type Version, isSameItem, memberItem, tokensOf, versionKey } from './version.js';
import { needsNewInstance } from './change.js';
import {
  isListed,
  isWithdrawable,
  matchOf,
  needsReplacing,
  repairsInARow,
  versionOf,
  wantedTokens,
} from './members.js';
import { isEmpty } from './ownership.js';
import type { Decision, Destination, Member, Move } from './rules/types.js';
import { ordinalsOf } from './slots.js';
import type { AimedScope, GroupScope, Held } from './types.js';

const TOKENS_KEPT = 8;

type Content = Omit<MemberOrder, 'owner' | 'id' | 'needs' | 'at' | 'epoch'> & { epoch?: string };

const newId = ({ now, observed }: GroupScope, ordinal: number): string =>
  digest([now, ordinal, observed.slots[ordinal]?.record.order?.id], 6);

/** Without an `epoch`, it begins a new one. @param isSame the member's item stays as it is, so it need not be told. */
function writeOrder(scope: GroupScope, ordinal: number, content: Content, isSame = false): void {
  const { kind, name } = scope.record;
  const { record } = scope.observed.slots[ordinal]!;
  const { order: old, status } = record;
  const { id, at } = old && isSame ? old : { id: newId(scope, ordinal), at: scope.now };
  const versions = new Set([content.version, content.grant?.was.version ?? content.version]);
  const needs = [...versions].map((version) => versionKey(name, version));
  const order = { ...content, owner: { kind, name }, id, at, needs, epoch: content.epoch ?? id };
  // A grant to a member with no instance replaces none, so a step that read the earlier order must not launch one.
  const forestallsLaunch = content.grant !== undefined && isEmpty(record);
  const fences = !old || status.phase === 'Deleted' || forestallsLaunch;
  scope.writes.set(ordinal, { ordinal, order, fences, wakes: !isSame });
}

export function giveUpName(scope: GroupScope, ordinal: number): void {
  const { hasItem, record } = scope.observed.slots[ordinal]!;
  // Its item changes with this, unless it was absent and stays so.
  const wakes = hasItem || record.reconcileState.absentSince === undefined;
  scope.writes.set(ordinal, { ordinal, order: undefined, fences: true, wakes });
}

/** A withdrawn grant takes its order back. The new epoch is how the group learns that the member has heard. */
export function takeBack(scope: GroupScope, held: Held): void {
  const { order, ordinal } = held;
  const { version, tokens } = order.grant && isWithdrawable(scope, held) ? order.grant.was : order;
  writeOrder(scope, ordinal, { ...order, version, tokens, grant: undefined, epoch: undefined, past: undefined });
}

/** For a member whose order, or whose version's row, is lost. It is told to be what it most likely is already. */
export function reorder(scope: GroupScope, ordinal: number, candidates: [string, Version][]): void {
  const { imageId } = scope.observed.slots[ordinal]!.record.status;
  const [version, content] =
    candidates.find(([, one]) => memberItem(one, scope.record.name, ordinal).imageId === imageId) ?? candidates[0]!;
  writeOrder(scope, ordinal, { version, tokens: tokensOf(content, ordinal) });
}

function assignmentTo(scope: AimedScope, ordinal: number, to: Destination, own: Partial<Assignment>): Assignment {
  const { aim, good } = scope.memory;
  const version = { aim, good, own: own.version }[to]!;
  // Used tokens are noted too, so that a member still knows them if the group's record is lost.
  const met = to === 'own' ? [] : tokensOf(versionOf(scope, { version })!, ordinal);
  const tokens = [...(own.tokens ?? []).filter((token) => !met.includes(token)), ...met].slice(-TOKENS_KEPT);
  return { version, tokens: tokens.length > 0 ? tokens : undefined };
}

/** What must happen to the instance that the member has now, or that a launch under way may have made. */
function meansOf(scope: AimedScope, held: Held, member: Member, move: Move, was: Assignment, to: Assignment) {
  const { record, ordinal, order } = held;
  const { instance, claim } = record.memory ?? {};
  const id = instance?.id ?? claim?.token;
  if (id === undefined || move.purpose === 'retire') return {};
  const [from, next] = [was, to].map((one) =>
    memberItem(versionOf(scope, one)!, scope.record.name, ordinal, order.shift),
  );
  const hasNewToken = move.to === 'aim' && wantedTokens(scope, ordinal).some((token) => !was.tokens?.includes(token));
  const isOutdated = hasNewToken || needsNewInstance(from!, next!, record.status);
  if (!instance) return isOutdated || order.grant?.replace === id ? { replace: id } : {};
  const isMending = move.purpose === 'repair' || move.purpose === 'maintenance';
  // A Spot instance cannot be stopped.
  if (isMending && scope.limits.repair === 'restart' && !from!.spot) return { stop: true as const };
  const isSound = move.purpose === 'rollout' && !member.fault && !needsReplacing(held);
  return isSound && !isOutdated ? {} : { replace: id };
}

/** @returns the grant's id. One that is renewed keeps it, so the member never finds itself without. */
function giveGrant(scope: AimedScope, held: Held, member: Member, move: Move): string {
  const { ordinal, order, record } = held;
  const id = scope.memory.grants?.[ordinal] ?? newId(scope, ordinal);
  const open = isWithdrawable(scope, held) ? order.grant : undefined;
  const was = open?.was ?? { version: order.version, tokens: order.tokens };
  const to = assignmentTo(scope, ordinal, move.to, was);
  const isRenewal = open?.id === id && open.purpose === move.purpose && !member.fault;
  if (isRenewal && order.version === to.version && !needsReplacing(held)) return id;

  const { instance, lost, departed } = record.memory ?? {};
  const means = meansOf(scope, held, member, move, was, to);
  const weighed = open ?? { replicas: scope.limits.replicas, wasDown: member.condition === 'down' || undefined };
  const grant: OrderedGrant = {
    id,
    purpose: move.purpose,
    was,
    replicas: weighed.replicas,
    wasDown: weighed.wasDown,
    ...means,
  };
  const isMending = !isRenewal && (move.purpose === 'repair' || move.purpose === 'maintenance');
  const repairs = isMending ? { count: repairsInARow(scope, held) + 1, at: scope.now } : order.repairs;
  const past = instance ? grant.replace : (lost?.id ?? departed?.at(-1));
  writeOrder(scope, ordinal, { ...to, grant, past, repairs, shift: order.shift });
  return id;
}

/** For a member that keeps its instance: the second half of a restart, and the aimed version's tags. */
function keepUp(scope: AimedScope, held: Held, isGranted: boolean): void {
  const { ordinal, order, record } = held;
  const { aim, memory } = scope;
  if (order.grant?.stop && (record.status.power === 'stopped' || !isGranted || !record.memory?.instance)) {
    const grant = isGranted ? { ...order.grant, stop: undefined } : undefined;
    return writeOrder(scope, ordinal, { ...order, grant });
  }
  const isRetiring = order.grant?.purpose === 'retire';
  if (order.version === memory.aim || isRetiring || !matchOf(scope, ordinal, order).aimed) return;
  const grant = isGranted ? order.grant : undefined;
  writeOrder(
    scope,
    ordinal,
    { ...order, version: memory.aim!, grant },
    isSameItem(versionOf(scope, order)!, aim, ordinal),
  );
}

/** Places a new extra member so that it starts in none of the pools that EC2 is taking back. */
function shiftFrom(scope: AimedScope, version: Version, ordinal: number, warned: Held[]): number | undefined {
  const firstChoice = (at: number, shift?: number): string[] => {
    const { instanceType, subnetId } = memberItem(version, scope.record.name, at, shift);
    return [asList(instanceType)[0] ?? '', asList(subnetId)[0] ?? ''];
  };
  const pools = warned.map(({ ordinal: at, order, record }) => {
    const [type, subnet] = firstChoice(at, order.shift);
    return [record.status.instanceType ?? type, subnet];
  });
  // Another type is surest: a member that had to fall back is not in the subnet that it prefers.
  const clashes = (shift: number): number => {
    const [type, subnet] = firstChoice(ordinal, shift);
    return pools.reduce((sum, pool) => sum + (pool[0] === type ? 2 : 0) + (pool[1] === subnet ? 1 : 0), 0);
  };
  const shifts = Array.from({ length: warned.length > 0 ? 20 : 0 }, (_, shift) => ({ shift, score: clashes(shift) }));
  return shifts.sort((a, b) => a.score - b.score)[0]?.shift || undefined;
}

export function planOrders(scope: AimedScope, all: Held[], members: Member[], decision: Decision): void {
  const { memory, observed } = scope;
  const grants: Record<number, string> = {};
  all.forEach((held, index) => {
    const { ordinal, order } = held;
    const move = decision.grants.get(ordinal);
    if (typeof move === 'object') return void (grants[ordinal] = giveGrant(scope, held, members[index]!, move));
    const isUntold = !isListed(scope, held) && memory.grants?.[ordinal] !== undefined;
    if (!move && (isUntold || isWithdrawable(scope, held))) return takeBack(scope, held);
    if (move && order.grant) grants[ordinal] = order.grant.id;
    keepUp(scope, held, move !== undefined);
  });
  memory.grants = Object.keys(grants).length > 0 ? grants : undefined;

  const warned = all.filter((_, index) => members[index]?.warned);
  for (const ordinal of ordinalsOf(scope, 'gone')) giveUpName(scope, ordinal);
  for (const [ordinal, to] of decision.added) {
    const assignment = assignmentTo(scope, ordinal, to, {});
    const isExtra = ordinal >= scope.limits.replicas;
    const shift = isExtra ? shiftFrom(scope, versionOf(scope, assignment)!, ordinal, warned) : undefined;
    const past = observed.slots[ordinal]?.record.memory?.departed?.at(-1);
    writeOrder(scope, ordinal, { ...assignment, shift, past });
  }
}
