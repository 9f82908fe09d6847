/** What a machine's workflow reads from AWS. */
import { getRows } from '../../aws/dynamodb.js';
import { getInstances, listInstances, literal } from '../../aws/ec2.js';
import { getProfile, roleExists } from '../../aws/iam.js';
import type { Cluster } from '../../model/cluster.js';
import { readItem } from '../../model/item.js';
import type { InstanceView } from '../../model/observed.js';
import { parseRecord } from '../../model/record.js';
import { TAG } from '../../model/tags.js';
import { MINUTE_MS } from '../../model/timing.js';
import { machineTokenPrefix } from '../../model/token.js';
import { isInLine, isNewcomer } from '../../plan/machine/launch.js';
import { needsFilling } from '../../plan/machine/role.js';
import type { ClusterFacts, MachineObserved } from '../../plan/machine/types.js';
import { adoptionOf, profileNameOf } from '../../plan/machine/wishes.js';
import type { Context } from '../context.js';
import { desiredTable, stateTable } from '../tables.js';
import { type MachineSubject, clusterNames, specOf } from './needs.js';
import { NO_PARTS, readParts } from './observe-parts.js';
import { hasRoom, readSeats } from './seats.js';
import { shared } from './shared-reads.js';
import { confirmTags } from './sightings.js';

async function readInstances(ctx: Context, subject: MachineSubject): Promise<InstanceView[]> {
  const { aws, place } = ctx;
  const { name, memory = {} } = subject.record;
  const spec = specOf(subject);
  const { instance: held, claim } = memory;
  const found = new Map<string, InstanceView>();
  const add = (views: InstanceView[]): void => views.forEach((view) => found.set(view.id, view));

  if (!held?.adopted || memory.retiredTokens) {
    // The tokens that matter most are named in full too, so that nothing rests on the wildcard alone.
    const known = [claim?.token, held?.token, ...(memory.retiredTokens ?? [])].filter((token) => token !== undefined);
    add(
      await listInstances(aws, [
        { Name: 'client-token', Values: [`${machineTokenPrefix(place.deployment, name)}*`, ...known] },
      ]),
    );
  }
  const ids = [held?.id, spec && adoptionOf(spec, memory)].filter((id) => id !== undefined);
  add(
    await getInstances(
      aws,
      ids.filter((id) => !found.has(id)),
    ),
  );
  if (spec && !claim && !(held && (found.has(held.id) || !held.ran))) {
    const filters = [
      { Name: `tag:${TAG.deployment}`, Values: [literal(place.deployment)] },
      { Name: 'tag-key', Values: [TAG.adopted] },
    ];
    // An adopted instance has none of our tokens, so after a lost state table only its tags can bring it back.
    const adopted = await shared(ctx, 'adopted', () => listInstances(aws, filters), { forMs: MINUTE_MS });
    add(adopted.filter(({ id, tags }) => tags[TAG.machine] === name && !found.has(id) && id !== held?.id));
  }
  // Those that it has parted with are of no account, and one that it is to adopt has yet to get its tags.
  const isJudged = ({ id }: InstanceView): boolean =>
    id === held?.id || !(memory.departed?.includes(id) || ids.includes(id));
  return Promise.all([...found.values()].map(async (view) => (isJudged(view) ? confirmTags(ctx, view, name) : view)));
}

export async function readClusters(ctx: Context, names: string[]): Promise<Map<string, ClusterFacts>> {
  const keys = names.map((name) => ({ kind: 'Cluster', name }));
  const rows = await getRows(
    keys.flatMap((key) =>
      [desiredTable(ctx), stateTable(ctx)].map((table): [typeof table, typeof key] => [table, key]),
    ),
  );
  return new Map(
    names.map((name, index) => {
      const [item, record] = rows.slice(2 * index);
      return [name, { item: readItem<Cluster>(item, ctx.settings), status: record && parseRecord(record).status }];
    }),
  );
}

async function readProfile(
  ctx: Context,
  subject: MachineSubject,
): Promise<Pick<MachineObserved, 'profile' | 'roleExists'>> {
  const spec = specOf(subject);
  const name = spec && profileNameOf(spec, ctx.place);
  if (!spec || name === undefined) return {};
  const { memory, wokenAt = 0 } = subject.record;
  const read = async (): Promise<Pick<MachineObserved, 'profile' | 'roleExists'>> => {
    const profile = await getProfile(ctx.aws, name);
    return {
      profile,
      roleExists:
        spec.iamRole && needsFilling(spec, profile, ctx.place) ? await roleExists(ctx.aws, spec.iamRole) : undefined,
    };
  };
  // Only launches share, and never an answer from before the wake, which may have been about this very profile.
  if (memory?.instance?.ready) return read();
  return shared(ctx, `profile ${name} ${spec.iamRole}`, read, {
    since: wokenAt,
    keeps: (answer) => answer.profile?.role !== undefined && answer.roleExists === undefined,
  });
}

export async function observeMachine(ctx: Context, subject: MachineSubject): Promise<MachineObserved> {
  const { memory = {}, status } = subject.record;
  const [clusters, seats] = await Promise.all([
    readClusters(ctx, clusterNames(subject)),
    memory.turnedAway && readSeats(ctx),
  ]);
  const tables = { ...NO_PARTS, clusters, seatFree: seats && hasRoom(ctx, seats) };
  if (isInLine(subject)) return tables;

  const early = isNewcomer(subject) ? await readProfile(ctx, subject) : undefined;
  // Its profile is about to be made, and EC2 is read after that, just before the launch.
  const filling = early?.roleExists && (status.reason === 'WaitingForTurn' || status.reason === 'WaitingForProfile');
  if (filling) return { ...tables, ...early };

  const instances = await readInstances(ctx, subject);
  const booting =
    !memory.instance?.ran && instances.some(({ id, state }) => id === memory.instance?.id && state === 'pending');
  const [parts, profile] = await Promise.all([
    readParts(ctx, subject, instances),
    early ?? (booting && !specOf(subject)?.replaceToken ? {} : readProfile(ctx, subject)),
  ]);
  return { ...tables, instances, ...parts, ...profile };
}
