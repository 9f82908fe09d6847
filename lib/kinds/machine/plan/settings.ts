/** The attributes that one call changes in place. One that the item leaves out is not managed. */
import { ensure } from '../../../engine/plan/check.js';
import { canonical, same } from '../../../model/digest.js';
import type { InstanceScope, Operation } from './types.js';

export function ensureSetting(
  { builder }: Pick<InstanceScope, 'builder'>,
  resourceId: string,
  attribute: string,
  desired: unknown,
  actual: unknown,
  operation: Operation,
): void {
  if (desired === undefined) return;
  ensure(builder, {
    id: attribute,
    desired,
    met: same(desired, actual),
    fix: { ...operation, step: 'Update', summary: `set ${attribute} of ${resourceId} to ${canonical(desired)}` },
    drift: {
      type: 'SettingDrift',
      resourceId,
      message: `${attribute} of ${resourceId} is ${canonical(actual)}, not ${canonical(desired)}.`,
    },
  });
}

export function ensureProtection(
  scope: Pick<InstanceScope, 'builder' | 'observed'>,
  instanceId: string,
  desired: boolean | undefined,
): void {
  ensureSetting(scope, instanceId, 'terminationProtection', desired, scope.observed.protected, {
    do: 'setProtection',
    instanceId,
    on: desired ?? false,
  });
}

export function ensureSettings(scope: InstanceScope): void {
  const { spec, view } = scope;
  const instanceId = view.id;
  const primary = view.interfaces.find(({ index }) => index === 0);
  if (primary) {
    const interfaceId = primary.id;
    const groupIds = spec.securityGroupIds && [...new Set(spec.securityGroupIds)].sort();
    ensureSetting(scope, instanceId, 'securityGroupIds', groupIds, primary.groupIds.toSorted(), {
      do: 'setGroups',
      interfaceId,
      groupIds: groupIds ?? [],
    });
    ensureSetting(scope, instanceId, 'sourceDestCheck', spec.sourceDestCheck, primary.sourceDestCheck, {
      do: 'setSourceDestCheck',
      interfaceId,
      on: spec.sourceDestCheck ?? true,
    });
  }
  ensureSetting(scope, instanceId, 'monitoring', spec.monitoring, view.monitoring, {
    do: 'setMonitoring',
    instanceId,
    on: spec.monitoring ?? false,
  });
  if (!view.spot) ensureProtection(scope, instanceId, spec.terminationProtection);
  else if (spec.terminationProtection) scope.pending.add('terminationProtection');
  const options = spec.metadataOptions;
  if (options) {
    const actual = Object.fromEntries(Object.entries(view.metadata).filter(([name]) => name in options));
    ensureSetting(scope, instanceId, 'metadataOptions', options, actual, { do: 'setMetadata', instanceId, options });
  }
}
