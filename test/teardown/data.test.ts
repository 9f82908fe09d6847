/** Answers of S3 and Route 53 that neither the local cloud nor moto gives. */
import { describe, expect, it } from 'vitest';
import { xmlResponse } from '../../lib/local/protocol.js';
import type { WireResponse } from '../../lib/local/wire.js';
import { whatBlocks } from '../../lib/teardown/index.js';
import { Builder } from '../support/builder.js';

const TAG = '<Tag><Key>muster:cluster</Key><Value>prod</Value></Tag>';
const reply = (body: string) => xmlResponse(`<Result>${body}</Result>`);

/** Returns the requests that no route answered. */
function serve(build: Builder, service: string, routes: [RegExp, WireResponse][]): string[] {
  const unexpected: string[] = [];
  build.world.cloud.services.set(service, async ({ request: { method, path } }) => {
    const route = routes.find(([pattern]) => pattern.test(`${method} ${path}`));
    if (!route) unexpected.push(`${method} ${path}`);
    return route?.[1] ?? xmlResponse('', 400);
  });
  return unexpected;
}

const ONE_BUCKET: [RegExp, WireResponse] = [
  /^GET \/\?/,
  reply('<Buckets><Bucket><Name>logs</Name><BucketRegion>eu-west-1</BucketRegion></Bucket></Buckets>'),
];

describe('a bucket', () => {
  it.each([
    ['keeps a teardown of data from finishing', { data: true }, false],
    ['does not matter once it is spared', { data: true, spare: ['logs'] }, true],
    ['does not matter when data stays anyway', {}, true],
  ])('whose tags are denied %s', async (_name, options, finished) => {
    const build = await Builder.open();
    const unexpected = serve(build, 's3', [
      ONE_BUCKET,
      [/tagging/, xmlResponse('<Error><Code>AccessDenied</Code></Error>', 403)],
    ]);

    const { last } = await build.tearDown(options);

    expect(last.finished).toBe(finished);
    expect(JSON.stringify(last)).toMatch(/logs.*AccessDenied/);
    expect(unexpected).toEqual([]);
  });

  it.each([
    [{}, true],
    [{ data: true }, false],
    [{ data: true, spare: ['arn:aws:s3:::logs'] }, true],
  ])('whose region is unreachable is named, and with %j finished is %s', async (options, finished) => {
    const build = await Builder.open();
    serve(build, 's3', [ONE_BUCKET]);
    build.world.faults.intercept(({ action }) => (action.includes('tagging') ? { loseReply: true } : undefined));

    const { last } = await build.tearDown(options);

    expect(last.finished).toBe(finished);
    expect(finished ? last.kept : last.failedListings).toMatchObject([{ type: 'bucket', id: 'logs' }]);
  });

  it('that another operation is changing is tried again', async () => {
    const build = await Builder.open();
    serve(build, 's3', [
      ONE_BUCKET,
      [/tagging/, reply(`<TagSet>${TAG}</TagSet>`)],
      [/versions/, reply('')],
      [/^DELETE/, xmlResponse('<Error><Code>OperationAborted</Code></Error>', 409)],
    ]);

    const { last } = await build.tearDown({ data: true });

    expect(last).toMatchObject({ blockers: [], waiting: [{ id: 'logs' }] });
  });

  it('with a locked object is named as a blocker, although the call succeeded', async () => {
    const build = await Builder.open();
    const unexpected = serve(build, 's3', [
      ONE_BUCKET,
      [/tagging/, reply(`<TagSet>${TAG}</TagSet>`)],
      [/versions/, reply('<Version><Key>audit</Key><VersionId>1</VersionId></Version>')],
      [
        /^POST .*delete/,
        reply('<Error><Key>audit</Key><Code>AccessDenied</Code><Message>object lock</Message></Error>'),
      ],
    ]);

    expect(whatBlocks((await build.tearDown({ data: true })).last)).toEqual([
      expect.stringMatching(/^bucket logs .*audit: object lock/),
    ]);
    expect(unexpected).toEqual([]);
  });
});

it('leaves the records of a zone that DNSSEC would keep from being deleted', async () => {
  const build = await Builder.open();
  const unexpected = serve(build, 'route53', [
    [/dnssec/, reply('<Status><ServeSignature>SIGNING</ServeSignature></Status>')],
    [
      /^POST .*\/tags\//,
      reply(
        `<ResourceTagSets><ResourceTagSet><ResourceId>Z1</ResourceId><Tags>${TAG}</Tags></ResourceTagSet></ResourceTagSets>`,
      ),
    ],
    [
      /^GET .*\/hostedzone\??$/,
      reply('<HostedZones><HostedZone><Id>/hostedzone/Z1</Id><Name>example.com.</Name></HostedZone></HostedZones>'),
    ],
  ]);

  expect(whatBlocks((await build.tearDown({ data: true })).last)).toEqual([
    'hosted-zone Z1 has DNSSEC signing or its keys',
  ]);
  expect(unexpected).toEqual([]);
});
