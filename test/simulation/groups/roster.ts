/** The group's members as the account truly has them: when each served, when it was ill, and who took it away. */
import type { GroupMemory } from '../../../lib/kinds/group/memory.js';
import type { MachineGroup } from '../../../lib/kinds/group/spec.js';
import type { Account, Instance } from '../../../lib/local/account/index.js';
import type { StateRow } from '../../../lib/local/world.js';
import { MINUTE_MS } from '../../../lib/model/timing.js';
import type { Version } from '../journal.js';
import type { Send } from '../sends.js';
import { type Life, type RecordChange, type Witness, isLive, isReleased } from '../witness.js';
import { BOOT_TIMEOUT_MINUTES, KIND, NAME, RIVAL_IMAGE, isSameVersion } from './wishes.js';

interface Rest {
  at: number;
  version: Version<MachineGroup>;
}

/** A time in which an instance ran, and passed EC2's checks and its target group's. */
export interface Service {
  from: number;
  until: number;
  /** Since when it has served, but for spells of illness that may have come and gone unseen. */
  warmAt: number;
  /** It ended because Muster deregistered, stopped or terminated the instance. */
  taken?: boolean;
}

export interface Member {
  life: Life;
  instance: Instance;
  ordinal: number;
  services: Service[];
  /** When it was first and last seen to fail a check, to be late in booting, or to be stopped or lost. */
  trouble?: { first: number; last: number };
  warnedAt?: number;
  /** When Muster last sent a call that takes it out of service. */
  sentAt?: number;
}

/** When the step began that made a grant, and the one that last weighed it. */
export interface GrantTimes {
  made: number;
  weighed: number;
}

const DISRUPTIONS = ['DeregisterTargets', 'StopInstances', 'TerminateInstances'];

export const isServing = ({ services }: Member): boolean => services.at(-1)?.until === Infinity;

/** The limits of P1 and P2 left it without a record. */
export const isStray = ({ life }: Member): boolean => life.claimedAt === undefined || life.overdue;

export const hasEvent = ({ instance }: Member): boolean => instance.events.some(({ ended }) => !ended);

const grantsIn = (row: StateRow | undefined): GroupMemory =>
  (JSON.parse((row?.private as string | undefined) ?? '{}') as { memory?: GroupMemory }).memory ?? {};

export class Roster {
  readonly account: Account;
  readonly members: Member[] = [];
  /** When the user ran `muster retry`. */
  readonly retries: number[] = [];
  /** The Machine item with a member's name. */
  rival?: { name: string; putAt: number; removedAt: number };
  /** When AWS last refused a member something, and when faults stopped. */
  refusedAt?: number;
  calmAt = Infinity;
  /** Each time that the group told the user that it was Ready, for the item that was in the table. */
  readonly rests: Rest[] = [];
  readonly #grants: (GrantTimes & { ordinal: number; storedAt: number })[] = [];

  constructor(
    readonly witness: Witness,
    readonly group: { hasTargets: boolean; minReadySeconds: number },
  ) {
    const { account, cloud } = witness.world;
    this.account = account;
    witness.on('life', (life) => {
      const { instance, machine } = life;
      const ordinal = Number(machine.slice(NAME.length + 1));
      if (instance.imageId !== RIVAL_IMAGE) this.members.push({ life, instance, ordinal, services: [] });
    });
    witness.on('record', (change) => change.kind === KIND && this.#onRecord(change));
    account.onChange(() => this.look());
    // Health changes with the clock and says nothing, so it is looked at whenever Muster could have read it.
    cloud.runtime.notices.on('call', ({ service, error = '' }) => {
      if (/^(InvalidParameterValue|UnauthorizedOperation|AccessDenied)/.test(error)) this.refusedAt = Date.now();
      if (service !== 'dynamodb') this.look();
    });
  }

  get versions(): Version<MachineGroup>[] {
    return this.witness.journal.of(KIND, NAME);
  }

  get latest(): Version<MachineGroup> {
    return this.versions.at(-1)!;
  }

  /** Every valid item so far. */
  get specs(): MachineGroup[] {
    return this.specsSince(0);
  }

  /** The valid items that were in the table from then on, and the last one before them if there was none just then. */
  specsSince(from: number): MachineGroup[] {
    const first = this.versions.findLastIndex(({ at, spec }) => spec && at < from);
    return this.versions.slice(Math.max(0, first)).flatMap(({ spec }) => spec ?? []);
  }

  get live(): Member[] {
    return this.members.filter(({ life }) => isLive(life.instance) && !isReleased(life));
  }

  /** The last time before `at` that the group was Ready. */
  restBefore(at = Infinity): Rest | undefined {
    return this.rests.findLast((rest) => rest.at <= at);
  }

  /** The last time before `at` that it was Ready with members. An empty group shows nothing of its version. */
  goodBefore(at = Infinity): Rest | undefined {
    return this.rests.findLast((rest) => rest.at <= at && rest.version.spec!.replicas > 0);
  }

  /** Whether the user has asked for another version since the group was Ready with that one. */
  isEditedSince({ at, version }: Rest): boolean {
    return this.specsSince(at).some((one) => !isSameVersion(one, version.spec!));
  }

  /**
   * The one thing that the checks take from the group's record: when it made this member's last grant. That dates the
   * reads which the grant could have rested on.
   */
  grantOf({ ordinal }: Member, before: number): GrantTimes {
    const grants = this.#grants.filter((one) => one.ordinal === ordinal);
    return grants.findLast(({ storedAt }) => storedAt <= before) ?? grants[0] ?? { made: before, weighed: before };
  }

  /** Hears each call that would take a live member out of service, as it is sent. */
  onDisruption(listen: (member: Member, send: Send) => void): void {
    this.witness.on('send', (send) => {
      if (!DISRUPTIONS.includes(send.action)) return;
      this.look();
      const named = JSON.stringify(send.params);
      const member = this.live.find(({ instance }) => named.includes(instance.id));
      if (!member) return;
      member.sentAt = Date.now();
      listen(member, send);
    });
  }

  look(): void {
    for (const member of this.members)
      if (member.instance.state !== 'terminated' || isServing(member)) this.#lookAt(member);
  }

  #lookAt(member: Member): void {
    const { instance, services } = member;
    const now = Date.now();
    const checks = Object.values(this.account.statusChecks(instance.id));
    const [target] = this.account.targetGroups.targetsOf(instance.id);
    const failing = [
      ...checks.filter(({ status }) => status === 'impaired'),
      ...(target?.state === 'unhealthy' ? [target] : []),
    ];
    const passes =
      checks.every(({ status }) => status === 'ok') && (!this.group.hasTargets || target?.state === 'healthy');
    const isDown = instance.state !== 'running' && instance.state !== 'pending';
    const isMusters = instance.stateReason?.code === 'Client.UserInitiatedShutdown';
    const isLate =
      instance.state === 'running' &&
      (services.at(-1)?.from ?? 0) < instance.runningAt! &&
      now >= instance.runningAt! + BOOT_TIMEOUT_MINUTES * MINUTE_MS - this.witness.world.account.knobs.bootMs;
    const failedAt = Math.min(now, ...failing.map(({ since }) => since));
    if (failing.length > 0 || isLate || (isDown && !isMusters))
      member.trouble = { first: member.trouble?.first ?? failedAt, last: now };

    const last = services.at(-1);
    if (passes && !isServing(member)) {
      const from = Math.max(...checks.map(({ since }) => since), target?.since ?? 0);
      services.push({ from, until: Infinity, warmAt: last && !last.taken ? last.warmAt : from });
    } else if (!passes && last && isServing(member)) {
      last.until = failedAt;
      last.taken = failing.length === 0 && !member.warnedAt && (isDown ? isMusters : true);
    }
  }

  #onRecord({ before, after, began }: RecordChange): void {
    const { latest } = this;
    const isReady = after.phase === 'Ready' && after.reason === undefined;
    if (isReady && after.observedRevision === latest.spec?.revision && began > Math.max(latest.at, this.witness.lostAt))
      this.rests.push({ at: Date.now(), version: latest });

    const [was, is] = [grantsIn(before), grantsIn(after)];
    for (const [key, id] of Object.entries(is.grants ?? {})) {
      const ordinal = Number(key);
      const earlier =
        was.grants?.[ordinal] === id ? this.#grants.findLast((one) => one.ordinal === ordinal) : undefined;
      if (!earlier || was.grantsFor !== is.grantsFor)
        this.#grants.push({ ordinal, made: earlier?.made ?? began, weighed: began, storedAt: Date.now() });
    }
  }
}
