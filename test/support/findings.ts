/** The drift findings that Muster has announced. */
import { DRIFT_DETECTED, DRIFT_RESOLVED, type DriftDetail } from '../../lib/model/events.js';
import { detailsOf } from './machines.js';
import type { World } from './world.js';

export const detected = (world: World) => detailsOf(world, DRIFT_DETECTED) as unknown as DriftDetail[];

export const resolved = (world: World) => detailsOf(world, DRIFT_RESOLVED) as unknown as DriftDetail[];

export const findingIdsOf = (findings: DriftDetail[]) => findings.map(({ findingId }) => findingId).sort();

export const openFindings = (world: World) =>
  detected(world).filter(({ findingId }) => !findingIdsOf(resolved(world)).includes(findingId));

/** Only the findings' types. */
export const driftOf = (world: World, detailType = DRIFT_DETECTED): unknown[] =>
  detailsOf(world, detailType).map(({ type }) => type);
