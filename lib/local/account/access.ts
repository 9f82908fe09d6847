/** Authorisation: the account works out what AWS would check, and tests decide what is denied. */
import type { Call, Caller } from '../wire.js';
import type { Tags } from './tags.js';

export type CheckContext = Record<string, string | string[]>;

/** One question to IAM. A call is allowed only if all of its checks are. */
export interface Check {
  /** Such as `ec2:CreateTags`. */
  action: string;
  resourceArn: string;
  /** Condition keys. */
  context: CheckContext;
  /** The call named a resource that does not exist, so the context lacks its tags. */
  missing?: boolean;
}

/** Returns true to deny the check. */
export type Policy = (check: Check, caller: Caller) => boolean;
export type CheckListener = (check: Check, caller: Caller, call: Call) => void;

export class Access {
  readonly policies = new Set<Policy>();
  readonly listeners = new Set<CheckListener>();

  /** Why the call is denied, if it is. The checks are worked out only if there is a policy or a listener. */
  denial(call: Call, checksOf: () => Check[]): string | undefined {
    if (this.policies.size === 0 && this.listeners.size === 0) return undefined;
    const { caller } = call;
    const checks = checksOf().map((check) => ({
      ...check,
      context: { 'aws:RequestedRegion': call.region, ...check.context },
    }));
    for (const check of checks) for (const listener of this.listeners) listener(check, caller, call);
    const denied = checks.find((check) => [...this.policies].some((policy) => policy(check, caller)));
    if (!denied) return undefined;
    return (
      `User: ${caller.arn} is not authorized to perform: ${denied.action} on resource: ${denied.resourceArn} ` +
      `because no identity-based policy allows the ${denied.action} action`
    );
  }
}

export const tagContext = (prefix: string, tags: Tags): CheckContext =>
  Object.fromEntries(Object.entries(tags).map(([key, value]) => [`${prefix}/${key}`, value]));

export function requestTagContext(tags: { Key?: string; Value?: string }[] = []): CheckContext {
  if (tags.length === 0) return {};
  const context: CheckContext = { 'aws:TagKeys': tags.map((tag) => tag.Key ?? '') };
  for (const { Key, Value } of tags) if (Value !== undefined) context[`aws:RequestTag/${Key}`] = Value;
  return context;
}

/** Leaves out the keys that do not apply, since IAM tells an absent key from an empty one. */
export function contextOf(keys: Record<string, string | number | boolean | undefined>): CheckContext {
  const context: CheckContext = {};
  for (const [key, value] of Object.entries(keys)) if (value !== undefined) context[key] = String(value);
  return context;
}
