/** Running or stopped, and the type, which changes only while stopped. */
import { ensure } from '../../../engine/plan/check.js';
import { type Machine, asList } from '../spec.js';
import { settingDrift } from './settings.js';
import type { InstanceScope } from './types.js';

/** @returns whether the instance must be, or stay, stopped for a change of type. */
function ensureType({ builder, spec, tracked, view, pending }: InstanceScope): boolean {
  const types = asList(spec.instanceType);
  const [type] = types;
  if (type === undefined) return false;
  const met = types.includes(view.type);
  const { seen, failure } = builder.checkState('instanceType', types);
  // Trying again would mean stopping it again, and again.
  if (failure?.until && (tracked.restarting || spec.power === 'running')) {
    tracked.refusedType = {
      reason: failure.reason,
      message: `${failure.message} It keeps its type until an edit or muster retry.`,
    };
  }
  if (met || builder.fresh) tracked.refusedType = undefined;

  const mayStop =
    !view.spot &&
    (spec.allowRestart || spec.power === 'stopped' || view.state === 'stopping' || view.state === 'stopped');
  if (!met && !mayStop) pending.add('instanceType');
  if (!met && !mayStop && !seen) return false;
  const message = `${view.id} is of type ${view.type}, not ${types.join(' or ')}.`;
  const summary = `change the type of ${view.id} to ${type}`;
  ensure(builder, {
    id: 'instanceType',
    desired: types,
    met,
    goal: summary,
    fix: view.state === 'stopped' ? { step: 'Update', do: 'setType', summary, instanceId: view.id, type } : undefined,
    blocked:
      tracked.refusedType ??
      (mayStop ? undefined : { reason: 'Drifted', message: `${message} Set allowRestart, or stop it.` }),
    drift: settingDrift(view.id, message),
  });
  const resizing = !met && mayStop === true && !tracked.refusedType;
  if (resizing && view.state === 'running' && spec.power !== 'stopped' && !builder.paused) tracked.restarting = true;
  return resizing;
}

/** The listed types to try, in order, when there is no capacity to start an instance as `current`. */
export const fallbackTypes = ({ instanceType }: Machine, current: string): string[] =>
  asList(instanceType).filter((type) => type !== current);

/**
 * Clears `restarting` once the instance runs again. If the edit was undone just after the stop, a stale read may still
 * show it running, so wait a minute unless it has been seen stopped.
 */
function settleRestart({ builder, spec, tracked, view, now, timing }: InstanceScope): void {
  const checkState = builder.checkState('restart', true);
  checkState.unmetSince ??= now;
  if (view.state === 'stopped' || view.state === 'pending') checkState.seen = true;
  const sureAt = checkState.seen ? now : checkState.unmetSince + timing.minute;
  if (spec.power === 'stopped' || (view.state === 'running' && now >= sureAt && builder.mayForget())) {
    tracked.restarting = undefined;
    delete builder.reconcileState.checks.restart;
  } else if (view.state === 'running' && now < sureAt) builder.waitUntil(sureAt);
}

export function ensurePower(scope: InstanceScope): void {
  const { builder, spec, tracked, view, timing } = scope;
  const resizing = ensureType(scope);
  if (!resizing && tracked.restarting) settleRestart(scope);
  const desired = resizing ? 'stopped' : (spec.power ?? (tracked.restarting ? 'running' : undefined));
  const steady = view.state === 'running' || view.state === 'stopped';
  if (desired === undefined && steady) return;
  const on = desired === 'running';
  ensure(builder, {
    id: 'power',
    desired,
    met: view.state === desired,
    goal: `see ${view.id} ${desired ?? (view.state === 'pending' ? 'running' : 'stopped')}`,
    fix: steady
      ? { step: 'Update', do: 'setPower', summary: `${on ? 'start' : 'stop'} ${view.id}`, instanceId: view.id, on }
      : undefined,
    drift:
      desired && desired === spec.power
        ? settingDrift(view.id, `${view.id} is not ${desired}, as power asks.`)
        : undefined,
    slow: { every: 10 * timing.second },
  });
}
