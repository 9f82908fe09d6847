/** RunInstances, and what a ClientToken does and does not promise. */
import { createHash } from 'node:crypto';
import type { EC2, Reservation, RunInstancesRequest } from '@aws-sdk/client-ec2';
import { AwsError, invalidCombination, invalidValue } from '../errors.js';
import type { Actions } from '../service.js';
import type { State } from '../state.js';
import { launchChecks } from './launch-checks.js';
import { isSpot, planLaunch, type LaunchPlan } from './launch-plan.js';
import { checkAvailable, checkCapacityFor, launch } from './launch.js';
import type { Instance } from './resources.js';
import { launchSpot } from './spot.js';
import { MAX_IDS } from './table.js';
import { withTemplate } from './templates.js';
import { reservationsView } from './views.js';

interface Binding {
  fingerprint: string;
  /** Empty when the launch that bound the token found no capacity. */
  instances: Instance[];
}

/** What each ClientToken has launched, by scope and token. */
const bindings = (): Map<string, Binding> => new Map();

/** Where a token is idempotent: in one zone if the request names a subnet or a zone, and otherwise in the region. */
function scopeOf({ request, primary }: LaunchPlan): string {
  const inInterface = request.NetworkInterfaces?.some((it) => it.SubnetId ?? it.NetworkInterfaceId);
  return request.SubnetId || request.Placement?.AvailabilityZone || inInterface ? primary.subnet.zone : 'region';
}

/**
 * What a retry must repeat. It includes the template's resolved version, so a retry after `$Latest` has moved is a
 * mismatch.
 */
const fingerprintOf = (input: RunInstancesRequest, plan: LaunchPlan): string =>
  createHash('sha256')
    .update(JSON.stringify([input, plan.request.LaunchTemplate]))
    .digest('base64');

function replay(state: State, binding: Binding, fingerprint: string, token: string): Instance[] {
  if (binding.fingerprint !== fingerprint) {
    throw new AwsError(
      'IdempotentParameterMismatch',
      `Arguments on this idempotent request are inconsistent with arguments used in previous request(s).`,
    );
  }
  if (!state.knobs.replayReturnsTerminated && binding.instances.some((instance) => instance.state === 'terminated')) {
    throw new AwsError(
      'IdempotentInstanceTerminated',
      `The instance that was launched with the client token '${token}' has been terminated.`,
    );
  }
  return binding.instances;
}

function reply(state: State, instances: Instance[]): Reservation {
  const [reservation = {}] = reservationsView(state, instances, Date.now());
  // EC2 answers before it has attached the volumes.
  for (const view of reservation.Instances ?? []) if (view.State?.Name === 'pending') view.BlockDeviceMappings = [];
  return reservation;
}

function checkCounts(min: number, max: number, plan: LaunchPlan): void {
  if (![min, max].every(Number.isInteger) || min < 1 || max < min)
    throw invalidValue(`Invalid instance count: minCount ${min}, maxCount ${max}`);
  if (max > MAX_IDS) throw new AwsError('InstanceLimitExceeded', `A call may launch at most ${MAX_IDS} instances.`);
  if (max > 1 && plan.interfaces.some((it) => it.existing ?? it.specification.PrivateIpAddress)) {
    throw invalidCombination('An existing interface or a private IP address can be given to only one instance.');
  }
}

export const launchActions: Actions<EC2> = {
  RunInstances: {
    checks: launchChecks,
    // AWS promises only a check of permissions, but is seen to check the parameters too. It binds no token.
    dryRun(input, state) {
      const plan = planLaunch(state, withTemplate(state, input));
      checkCounts(input.MinCount, input.MaxCount, plan);
      checkAvailable(state, plan);
    },
    run(input, state, { caller }) {
      const token = input.ClientToken;
      if (token && !/^\p{ASCII}{1,64}$/u.test(token))
        throw invalidValue('Client token must be at most 64 ASCII characters');
      // The request is checked before its token, so a retry can be refused although the first attempt launched.
      const plan = planLaunch(state, withTemplate(state, input));
      checkCounts(input.MinCount, input.MaxCount, plan);

      const key = `${scopeOf(plan)} ${token}`;
      const fingerprint = fingerprintOf(input, plan);
      const bound = state.slot(bindings).get(key);
      const earlier = token && bound ? replay(state, bound, fingerprint, token) : [];
      if (earlier.length > 0) return reply(state, earlier);

      checkAvailable(state, plan);
      const instances: Instance[] = [];
      if (token) state.slot(bindings).set(key, { fingerprint, instances });
      checkCapacityFor(state, plan);

      const reservationId = `r-${state.uniqueHex()}`;
      const create = isSpot(plan.request) ? launchSpot : launch;
      for (let launchIndex = 0; launchIndex < input.MaxCount; launchIndex++) {
        instances.push(create(state, plan, { reservationId, launchIndex, launchedBy: caller.name }));
      }
      return reply(state, instances);
    },
  },
};
