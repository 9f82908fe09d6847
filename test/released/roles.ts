/** What each synthesized role may do, and what of that a later template has lost. */
import { isDeepStrictEqual } from 'node:util';
import { matchesAny } from '../../lib/model/settings.js';

/** By `SETTINGS/STACK ROLE`: the statements of its trust policy, and of its inline, attached and managed policies. */
export type Roles = Record<string, Record<string, unknown>[]>;

const list = (value): string[] => [value ?? []].flat();

export function rolesOf(templates: object): Roles {
  const roles = Object.entries(templates).flatMap(([stack, { Resources }]) => {
    const all = Object.entries(Resources).map(([id, { Type, Properties }]) => ({ id, Type, ...Properties }));
    return all
      .filter(({ Type }) => Type === 'AWS::IAM::Role')
      .map(({ id, AssumeRolePolicyDocument, Policies = [], ManagedPolicyArns = [], PermissionsBoundary }) => {
        const attached = all.filter(
          (one) => one.Roles?.includes(`<${id}>`) || ManagedPolicyArns.includes(`<${one.id}>`),
        );
        const documents = [AssumeRolePolicyDocument, ...[...Policies, ...attached].map((one) => one.PolicyDocument)];
        const statements = [
          ...documents.flatMap((document) => document?.Statement ?? []),
          // Policies from outside the stack, which can be compared only by name.
          ...ManagedPolicyArns.filter((arn) => !arn.startsWith('<')).map((ManagedPolicy) => ({ ManagedPolicy })),
          ...list(PermissionsBoundary).map((Boundary) => ({ Boundary })),
        ];
        return [`${stack} ${id}`, statements];
      });
  });
  return Object.fromEntries(roles);
}

/** One for each action and resource, so that statements may be merged, split or moved between policies. */
const rulesOf = (statements: Roles[string]) =>
  statements.flatMap(({ Action, Resource, Sid: _sid, ...rest }) =>
    list(Action ?? '').flatMap((action) => list(Resource ?? '').map((resource) => ({ action, resource, ...rest }))),
  );

/** A released rule that is gone or has other conditions, and a new Deny of an action that was allowed. */
export function lostGrants(before: Roles, after: Roles): string[] {
  return Object.entries(before).flatMap(([role, statements]) => {
    if (!after[role]) return [`${role} is gone`];
    const [was, is] = [rulesOf(statements), rulesOf(after[role])];
    const without = (some, others) => some.filter((one) => !others.some((other) => isDeepStrictEqual(one, other)));
    const allowed = was.filter(({ Effect }) => Effect === 'Allow').map(({ action }) => action);
    const overlaps = ({ action: denied }) =>
      denied === '' || allowed.some((action) => matchesAny([denied], action) || matchesAny([action], denied));
    const denials = without(is, was).filter((rule) => rule.Effect === 'Deny' && overlaps(rule));
    return [
      ...without(was, is).map((rule) => `${role} has lost ${JSON.stringify(rule)}`),
      ...denials.map((rule) => `${role} has gained ${JSON.stringify(rule)}`),
    ];
  });
}
