/** A deployment's own resources, judged as its sweep would judge them now, and with no write. */
import type { Connection } from '../../aws/connection.js';
import { errorText } from '../../aws/errors.js';
import { MusterError } from '../../client/errors.js';
import { clusterIdOf } from '../../model/cluster.js';
import type { ClusterMemory } from '../../model/cluster-memory.js';
import type { Item } from '../../model/item.js';
import type { Kind, Place } from '../../model/names.js';
import { type InstanceView, isLive } from '../../model/observed.js';
import { keyText } from '../../model/record.js';
import type { Entrant } from '../../plan/dependants.js';
import type { Flag } from '../../plan/findings.js';
import type { Subject } from '../../plan/plan.js';
import { isMarkedReleased } from '../../plan/machine/witness.js';
import { accountant, looksOurs } from '../../plan/strays.js';
import { clusterSurveyor } from '../../reconcile/cluster/survey.js';
import type { Context } from '../../reconcile/context.js';
import { machineSurveyor } from '../../reconcile/machine/survey.js';
import { profileSurveyor } from '../../reconcile/profile/survey.js';
import { type Survey, listEverything } from '../../reconcile/sweep/listing.js';
import { type Surveyor, situationOf } from '../../reconcile/workflow.js';
import { contextOf } from '../context.js';
import { machinesIn } from '../holders.js';
import { commandLine } from '../shell.js';
import type { AuditFinding, NotChecked, Verdicts } from './types.js';

const TYPE_BY_PREFIX = new Map([
  ['i', 'instance'],
  ['eni', 'network-interface'],
  ['vol', 'volume'],
  ['eipalloc', 'address'],
  ['subnet', 'subnet'],
  ['sg', 'security-group'],
  ['rtb', 'route-table'],
  ['vpc', 'vpc'],
]);

function resourceOf({ type, resourceId: id }: Flag): AuditFinding['resources'][number] {
  if (type === 'RolelessProfile') return { type: 'instance-profile', id };
  return { type: TYPE_BY_PREFIX.get(/^(\w+)-[0-9a-f]{8,17}$/.exec(id)?.[1] ?? '') ?? 'resource', id };
}

const CURES = {
  repair: 'Muster repairs this itself. If it lasts, see what holds it up.',
  reap: 'The reaper deals with this after its grace period, unless it is halted or paused.',
  none: 'Muster leaves this to you.',
};

const command = ({ deployment, region }: Place, ...words: string[]): string =>
  commandLine('muster', ...words, '--deployment', deployment, '--region', region);

function planned(flag: Flag, place: Place): AuditFinding {
  const { type, message, action, owner } = flag;
  return {
    type,
    confidence: 'certain',
    summary: message,
    tool: 'Muster',
    resources: [resourceOf(flag)],
    why: `The records of the deployment "${place.deployment}" were compared with AWS.`,
    cure: CURES[action],
    command: owner ? command(place, 'describe', owner.kind, owner.name) : command(place, 'drift'),
  };
}

const stray = ({ id }: InstanceView, place: Place): AuditFinding => ({
  type: 'LeakedInstance',
  confidence: 'certain',
  summary: `No machine holds ${id}.`,
  tool: 'Muster',
  resources: [{ type: 'instance', id }],
  why: `It has the token or the tags of the deployment "${place.deployment}", and none of its records accounts for it.`,
  cure: 'Muster will not end it unasked. Keep it with muster import, or end it.',
  command: command(place, 'reap', id),
});

async function plannedFlags(ctx: Context, { listing, broken }: Survey, notChecked: NotChecked[]): Promise<Flag[]> {
  const skip = (key: string, error: unknown): void =>
    void notChecked.push({ what: `${key} of the deployment "${ctx.place.deployment}"`, why: errorText(error) });
  for (const [key, error] of broken) skip(key, error);

  async function flagsOf<S extends Item, M, O>(kind: Kind, surveyor: Surveyor<S, M, O>): Promise<Flag[]> {
    const subjects = [...listing.subjects.values()].filter(
      ({ record }) => record.kind === kind && !broken.has(keyText(record)),
    ) as Subject<S, M>[];
    const flags: Flag[] = [];
    try {
      const observe = await surveyor.survey(ctx, listing, subjects);
      for (const subject of subjects)
        flags.push(...surveyor.plan(situationOf(ctx, subject, await observe(subject))).content.findings);
    } catch (error) {
      skip(`the ${kind} items`, error);
    }
    return flags;
  }
  return [
    ...(await flagsOf('Machine', machineSurveyor)),
    ...(await flagsOf('InstanceProfile', profileSurveyor)),
    ...(await flagsOf('Cluster', clusterSurveyor)),
  ];
}

function clusterIds(entrants: Entrant[], place: Place): Pick<Verdicts, 'liveClusters' | 'deletedClusters'> {
  const clusters = entrants.filter(({ record }) => record.kind === 'Cluster');
  const idOf = ({ item, record }: Entrant): string =>
    record.status.clusterId ??
    (record.memory as ClusterMemory | undefined)?.id ??
    clusterIdOf(item.state === 'valid' && item.spec.kind === 'Cluster' ? item.spec : record, place);
  return {
    liveClusters: clusters.filter(({ record }) => record.status.phase !== 'Deleted').map(idOf),
    deletedClusters: clusters.filter(({ record }) => record.status.phase === 'Deleted').map(idOf),
  };
}

/** What it must pass over is added to `notChecked`. */
export async function askDeployment(
  aws: Connection,
  name: string,
  notChecked: NotChecked[],
): Promise<Verdicts | 'absent'> {
  let ctx: Context;
  try {
    ctx = await contextOf(aws, name);
  } catch (error) {
    if (error instanceof MusterError && error.code === 'NoDeployment') return 'absent';
    throw error;
  }
  const survey = await listEverything(ctx);
  const { place } = ctx;
  const subjects = [...survey.listing.subjects.values()];
  const instances = [...survey.listing.instances.values()];
  const standingOf = accountant(machinesIn(subjects), place, survey.listing.instances);
  const ours = instances.filter(
    (view) => looksOurs(view, place) || (standingOf(view) !== 'stray' && !isMarkedReleased(view)),
  );
  // A record that cannot be read may hold any of them.
  const unheld = survey.broken.size > 0 ? [] : ours.filter((view) => isLive(view) && standingOf(view) === 'stray');
  return {
    findings: [
      ...(await plannedFlags(ctx, survey, notChecked)).map((flag) => planned(flag, place)),
      ...unheld.map((view) => stray(view, place)),
    ],
    instanceIds: ours.map(({ id }) => id),
    ...clusterIds(subjects, place),
  };
}
