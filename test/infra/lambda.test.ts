import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { lambda } from '../../lib/engine/lambda.js';
import { KINDS } from '../../lib/kinds/index.js';
import { environmentOf } from '../../lib/model/environment.js';
import { parseSettings } from '../../lib/model/settings.js';

const place = { partition: 'aws', account: '123456789012', region: 'eu-west-1', deployment: 'prod' };
const env = { AWS_REGION: place.region, ...environmentOf(place, parseSettings({ name: 'prod', sweepMinutes: 2 })) };
const invocation = { awsRequestId: 'request-1', functionName: 'prod-sweep' };

/** The JSON lines that CloudWatch would receive. */
function output() {
  const lines = [];
  for (const stream of [process.stdout, process.stderr]) {
    vi.spyOn(stream, 'write').mockImplementation((text) => lines.push(JSON.parse(text)) > 0);
  }
  return lines;
}
afterEach(() => vi.restoreAllMocks());

describe('a deployed function', () => {
  it('gives every invocation one context, made from its environment', async () => {
    const handler = lambda(KINDS, async (context, event) => ({ context, event }), env);
    const [first, second] = [await handler(1, invocation), await handler(2, invocation)];
    expect(second.event).toBe(2);
    expect(second.context).toBe(first.context);
    expect(first.context).toMatchObject({ place, aws: { region: 'eu-west-1' }, timing: { sweep: 120_000 } });
    expect(first.context.randomId()).toMatch(/^[0-9a-f]{20}$/);
  });

  it("sends each invocation's metrics once, under the deployment alone, also when it fails", async () => {
    const lines = output();
    const handler = lambda(
      KINDS,
      async (context, fails) => {
        if (!fails) return;
        context.metric('OpenFindings', 1);
        throw new RangeError('broken');
      },
      env,
    );
    await expect(handler(true, invocation)).rejects.toThrow(RangeError);
    await handler(false, invocation);
    expect(lines).toMatchObject([
      {
        _aws: { CloudWatchMetrics: [{ Namespace: 'Muster', Dimensions: [['Deployment']] }] },
        Deployment: 'prod',
        OpenFindings: 1,
      },
    ]);
  });

  it('logs what the handler says, and never the event', async () => {
    const lines = output();
    const fields = { message: 'kept', error: new Error('denied') };
    await lambda(KINDS, async ({ log }) => log.warn('Gave up', fields), env)({ userData: 'hunter2' }, invocation);
    expect(lines).toMatchObject([
      {
        level: 'WARN',
        message: 'Gave up',
        function_request_id: 'request-1',
        fields: { message: 'kept', error: { message: 'denied' } },
      },
    ]);
    expect(JSON.stringify(lines)).not.toContain('hunter2');
  });

  it.each([true, false])('reports a cold start for the first invocation alone (it logs: %s)', async (logsFirst) => {
    vi.stubEnv('AWS_LAMBDA_INITIALIZATION_TYPE', 'on-demand');
    onTestFinished(() => vi.unstubAllEnvs());
    const lines = output();
    const handler = lambda(KINDS, async ({ log }, logs) => logs && ['a', 'b'].forEach((text) => log.info(text)), env);
    await handler(logsFirst, invocation);
    await handler(true, { ...invocation, awsRequestId: 'request-2' });
    const [cold, warm] = [
      { function_request_id: 'request-1', cold_start: true },
      { function_request_id: 'request-2', cold_start: false },
    ];
    expect(lines).toMatchObject([...(logsFirst ? [cold, cold] : []), warm, warm]);
  });

  it('names the variable that is missing', () => {
    expect(() => lambda(KINDS, async () => {}, { ...env, MUSTER_ACCOUNT: undefined })).toThrow(
      /MUSTER_ACCOUNT is not set/,
    );
  });
});
