/** Synthesizes any checkout's stack, with that checkout's own CDK. */
import { mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { released } from './fixture.js';

const ENV = { account: '123456789012', region: 'eu-west-1' };
const PSEUDO = { 'AWS::Partition': 'aws', 'AWS::AccountId': ENV.account, 'AWS::Region': ENV.region };

/** Works out joins and pseudo parameters, and writes any other reference as `<id>` or `<id.Arn>`. */
function flatten(_key, value) {
  if (value?.Ref) return PSEUDO[value.Ref] ?? `<${value.Ref}>`;
  if (value?.['Fn::GetAtt']) return `<${value['Fn::GetAtt'].join('.')}>`;
  if (value?.['Fn::Join']) return value['Fn::Join'][1].join(value['Fn::Join'][0]);
  return value;
}

/** @returns each template by `SETTINGS/STACK`. The roles Writer and Reader stand for a user's own. */
export async function templatesOf(root: string) {
  // CDK's own validator would take most of each synthesis.
  process.env.CDK_VALIDATION = 'false';
  const require = createRequire(resolve(root, 'package.json'));
  const { App } = require('aws-cdk-lib');
  const { AccountRootPrincipal, Role } = require('aws-cdk-lib/aws-iam');
  const { MusterStack } = await import(resolve(root, 'lib/index.ts'));

  const templates = {};
  for (const [label, settings] of Object.entries({ default: {}, every: released('every-setting.json') })) {
    const outdir = mkdtempSync(join(tmpdir(), 'muster-released-'));
    try {
      const app = new App({ outdir, context: { 'aws:cdk:disable-asset-staging': true }, stackTraces: false });
      const stack = new MusterStack(app, 'Muster', { settings, env: ENV });
      const user = (id: string) => new Role(stack, id, { assumedBy: new AccountRootPrincipal() });
      stack.muster.grantWrite(user('Writer'));
      stack.muster.grantReadStatus(user('Reader'));
      for (const { stackName, template } of app.synth().stacks) {
        templates[`${label}/${stackName}`] = JSON.parse(JSON.stringify(template), flatten);
      }
    } finally {
      rmSync(outdir, { recursive: true });
    }
  }
  return templates;
}
