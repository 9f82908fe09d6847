/**
 * The brake: an ending that it counts waits for the delay, keeps to the hourly limit, and once held needs the user's
 * approval.
 */
import type { Machine } from '../../../lib/kinds/machine/spec.js';
import { HOUR_MS, SECOND_MS } from '../../../lib/model/timing.js';
import { expiryOf, type Version } from '../journal.js';
import type { Send } from '../sends.js';
import { isLive, type Witness } from '../witness.js';
import { type Asking, clusterConsents, consents, deletes } from './consent.js';

type Written = Version<Pick<Machine, 'expiresAt' | 'replaceToken' | 'deletionPolicy' | 'adopt'>>;

interface Cause {
  /** The time of the write since which the cause has stood unchanged. */
  since: number;
  /** As `since`, or earlier if the cause was withdrawn in between and Muster never acknowledged that. */
  firstAt: number;
  /**
   * Whether the brake counts the ending. It counts all but an expiry that was still in the future when it was written.
   */
  counted: boolean;
}

function causeOf({ journal }: Witness, { cause, by }: Asking): Cause {
  const versions: Written[] = journal.of(by.kind, by.name).slice(1, by.index + 1);
  const asking = versions.at(-1)!;
  const attribute = cause === 'expiry' ? 'expiresAt' : 'replaceToken';
  const asks = ({ item }: Written): boolean =>
    cause === 'removal' ? !item : item?.[attribute] === asking.item?.[attribute];
  const hasSamePolicy = ({ item }: Written): boolean =>
    item?.deletionPolicy === asking.item?.deletionPolicy && item?.adopt === asking.item?.adopt;
  const withdrawal = versions.findLastIndex((one) => !asks(one) && one.acknowledged);
  const firstAt = versions.slice(withdrawal + 1).find(asks)!.at;
  return {
    since: versions[versions.findLastIndex((one) => !asks(one) || !hasSamePolicy(one)) + 1]!.at,
    firstAt,
    counted: cause !== 'expiry' || expiryOf(asking.item) <= firstAt,
  };
}

export function watchBrake(witness: Witness): void {
  const { brake } = witness.world.settings;
  if (!brake) return;
  /** For each instance or cluster, the start of the step that last set it to AwaitingApproval. */
  const heldAt = new Map<string, number>();
  /** The calls that were sent with no approval, by their parameters: what each ends, and for which cause. */
  const unapproved = new Map<string, { what: string; key: string }>();
  /** When each unapproved ending first took effect. A call that AWS refused has ended nothing, and does not count. */
  const wentAt = new Map<string, number>();

  witness.on('record', ({ kind, name, before, after, began }) => {
    const target = kind === 'Cluster' ? name : after.instanceId;
    if (target && after.reason === 'AwaitingApproval' && before?.reason !== after.reason) heldAt.set(target, began);
  });

  function check(send: Send, what: string, target: string, askings: Asking[]): void {
    const now = Date.now();
    unapproved.delete(JSON.stringify(send.params));
    const causes = askings.map((asking) => causeOf(witness, asking));
    if (causes.length === 0 || causes.some(({ counted }) => !counted)) return;
    const firstAt = Math.min(...causes.map((cause) => cause.firstAt));
    if ((witness.approvals.get(send.sender.name) ?? -Infinity) >= firstAt) return;

    if (now < firstAt + brake!.delaySeconds * SECOND_MS)
      witness.violate('brake', `${what} ${(now - firstAt) / SECOND_MS} s after the write that asked for it`);
    if ((heldAt.get(target) ?? -Infinity) > Math.max(witness.lostAt, ...causes.map(({ since }) => since)))
      witness.violate('brake', `${what}, though it awaited an approval that never came`);
    unapproved.set(JSON.stringify(send.params), { what, key: `${target} ${firstAt}` });
  }

  witness.on('write', ({ caller, params, time }) => {
    const ending = caller === 'user' ? undefined : unapproved.get(JSON.stringify(params));
    if (!ending || wentAt.has(ending.key)) return;
    wentAt.set(ending.key, time);
    // The count is in the state table, and is lost with it.
    const inHour = [...wentAt.values()].filter((at) => at > Math.max(time - HOUR_MS, witness.lostAt));
    if (inHour.length > brake.maxPerHour)
      witness.violate('brake', `${ending.what}, which makes ${inHour.length} without approval in an hour`);
  });

  witness.on('send', (send) => {
    const { name } = send.sender;
    if (send.caller === 'cluster' && /^(Terminate|Delete(?!Tags))/.test(send.action))
      return check(send, `the Cluster ${name} is purged`, name, clusterConsents(witness, send, name));
    if (send.action !== 'TerminateInstances') return;
    for (const id of send.params.InstanceIds as string[]) {
      const life = witness.lifeOf(id);
      // A duplicate instance is ended by the reaper, which has its own cap and is not subject to the brake.
      if (!life || !isLive(life.instance) || witness.world.status(name)?.instanceId !== id) continue;
      const asking = consents(witness, send, life).filter(({ spec }) => deletes(witness, spec, life));
      check(send, `${id} of ${name} is terminated`, id, asking);
    }
  });
}
