import { type WriteOutcome, changeToPut } from '../../client/changes.js';
import type { OpenDeployment } from '../../client/deployment.js';
import type { Preview } from '../../engine/controller.js';
import { preview } from '../../engine/preview.js';
import { clusterIdOf } from '../../kinds/cluster/spec.js';
import { WORKFLOWS } from '../../kinds/controllers.js';
import type { Item } from '../../kinds/index.js';
import { fromAttributes } from '../../model/attributes.js';
import { mapInBatches } from '../../model/lists.js';
import type { Key } from '../../model/names.js';
import { keyText } from '../../model/record.js';
import { LENIENT } from '../../model/settings.js';
import type { Finding, Status } from '../../model/status.js';
import { openWithManifest, warn, warnIfPaused } from '../deployment.js';
import { type Difference, differenceLines, differences } from '../diff.js';
import { keptReplacementWarning } from '../kept-replacement.js';
import type { Session } from '../session.js';
import { type Span, count, styled } from '../text.js';

interface Planned extends Key {
  /** What `apply` would do to the stored item. */
  action: 'create' | 'update' | 'none';
  attributes: Difference[];
  /** What the reconciler would do first. */
  changes: string[];
  status: Status;
  findings: Finding[];
  replacement: Preview['replacement'];
  warning?: string;
}

/** Each preview makes several reads of EC2 and IAM, which share their limits with the reconciler. */
const PREVIEWS_AT_ONCE = 5;

const ACTIONS: Partial<Record<WriteOutcome, Planned['action']>> = { created: 'create', updated: 'update' };

/** Whether a machine waits only for something that the same apply creates. */
function awaitsOneOf(declared: Set<string>, item: Item, { reason }: Status): boolean {
  if (item.kind !== 'Machine') return false;
  if (reason === 'WaitingForCluster') return declared.has(`Cluster/${item.cluster}`);
  return reason === 'WaitingForProfile' && declared.has(`InstanceProfile/${item.instanceProfile}`);
}

async function planItem({ ctx, tables, control }: OpenDeployment, item: Item, declared: Set<string>): Promise<Planned> {
  const change = await changeToPut(tables.desired, item);
  const { key, before, after = {}, outcome } = change;
  const applied = fromAttributes(after);
  const seen = await preview(
    control.settings ? ctx : { ...ctx, settings: { ...ctx.settings, ...LENIENT } },
    WORKFLOWS[item.kind],
    applied,
  );
  const { changes, findings, replacement } = seen;
  const status: Status = awaitsOneOf(declared, item, seen.status)
    ? { ...seen.status, reason: undefined, message: undefined }
    : seen.status;
  const clusterId = status.clusterId ?? (item.kind === 'Cluster' ? clusterIdOf(item, ctx.place) : undefined);
  return {
    ...key,
    action: ACTIONS[outcome] ?? 'none',
    attributes: differences(before && fromAttributes(before), applied),
    changes,
    status: { ...status, clusterId },
    findings,
    replacement,
    warning: await keptReplacementWarning(ctx, item, change),
  };
}

const changesAnything = ({ action, changes }: Planned): boolean => action !== 'none' || changes.length > 0;

/** Reasons that get no line of their own, since the other lines say as much. */
const TOLD = new Set<Status['reason']>([undefined, 'Updating', 'PendingReplacement', 'WaitingForTurn']);

function consequences({ changes, status, findings, replacement }: Planned): Span[][] {
  const { phase, reason, message, pendingReplacement = [] } = status;
  const { obstacle, unchecked = [] } = replacement ?? {};
  const when = obstacle ? 'once the launch could work: ' : '';
  const lines: Span[][] = changes.map((change) => [styled('cyan', '>'), ` ${when}${change}`]);
  const flag = (text: string): number => lines.push([styled(phase === 'Invalid' ? 'red' : 'yellow', '!'), ` ${text}`]);
  if (obstacle) flag(`the replacement would not begin, and ${status.instanceId} would stay. ${obstacle.message}`);
  for (const failure of unchecked) flag(`not checked for the replacement: ${failure}`);
  if (pendingReplacement.length > 0) {
    const restart = pendingReplacement.includes('instanceType') ? ' For the type, allowRestart: true may do.' : '';
    flag(`needs replacement: ${pendingReplacement.join(', ')}. That waits for \`muster replace\`.${restart}`);
  }
  const told = TOLD.has(reason) || (obstacle && (reason === 'Replacing' || message?.endsWith(obstacle.message)));
  if (!told) flag(`${phase} (${reason}): ${message ?? ''}`);
  for (const finding of findings.filter((one) => one.message !== message)) flag(`${finding.type}: ${finding.message}`);
  return lines;
}

const HEADINGS = {
  create: [styled('green', '+'), 'will be created'],
  update: [styled('yellow', '~'), 'will be updated'],
  none: [' ', 'is stored as given'],
} as const;

function printPlanned(session: Session, planned: Planned): void {
  const lines = [...differenceLines(planned.attributes), ...consequences(planned)];
  if (planned.action === 'none' && lines.length === 0) return;
  const [sign, fate] = HEADINGS[planned.action];
  const id = planned.kind === 'Cluster' ? `, with clusterId ${planned.status.clusterId}` : '';
  session.print(sign, ' ', styled('bold', keyText(planned)), ` ${fate}${id}`);
  for (const line of lines) session.print('    ', ...line);
  session.print();
}

function summary(plans: Planned[]): string {
  if (!plans.some(changesAnything)) return `No changes: ${count(plans.length, 'item')} stored as given.`;
  const having = (action: Planned['action']): number => plans.filter((one) => one.action === action).length;
  const behind = plans.filter((one) => one.action === 'none' && changesAnything(one)).length;
  const rest = behind > 0 ? ` AWS has yet to match ${behind} of the unchanged.` : '';
  return `Plan: ${having('create')} to create, ${having('update')} to update, ${having('none')} unchanged.${rest}`;
}

const asJson = (planned: Planned): object => ({
  ...planned,
  attributes: planned.attributes.map(({ path, before, after }) => ({
    path,
    before: before?.shown,
    after: after?.shown,
  })),
});

export async function run(
  _: string[],
  options: { file: string[]; detailedExitcode?: boolean },
  session: Session,
): Promise<number> {
  const deployment = await openWithManifest(session, options.file);
  const declared = new Set(deployment.items.map(keyText));
  const plans = await mapInBatches(deployment.items, PREVIEWS_AT_ONCE, (item) => planItem(deployment, item, declared));
  if (session.json) {
    session.printJson(plans.map(asJson));
  } else {
    for (const planned of plans) printPlanned(session, planned);
    session.print(styled('bold', summary(plans)));
  }
  for (const { warning } of plans) if (warning) warn(session, warning);
  warnIfPaused(session, deployment);
  const invalid = plans.filter(({ status }) => status.phase === 'Invalid');
  for (const one of invalid)
    session.note(styled('red', 'error: '), `${keyText(one)} would be Invalid: ${one.status.message}`);
  if (invalid.length > 0) return 1;
  return options.detailedExitcode && plans.some(changesAnything) ? 2 : 0;
}
