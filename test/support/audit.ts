/** Runs `muster audit`, and reads its findings. */
import type { AuditReport } from '../../lib/ops/audit/index.js';
import { muster } from './cli.js';

export async function audited(target: Parameters<typeof muster>[0], flags: string[] = [], stdin?: string) {
  const { code, stdout, stderr } = await muster(target, ['audit', '--json', ...flags], { stdin });
  if (stderr) throw new Error(stderr);
  const report = JSON.parse(stdout) as AuditReport;
  const found = report.findings.map(({ confidence, type, resources }) => ({
    is: `${confidence} ${type}`,
    ids: resources.map(({ id }) => id).sort(),
  }));
  return { code, report, found };
}

export const finding = (is: string, ...ids: string[]) => ({ is, ids: ids.sort() });
