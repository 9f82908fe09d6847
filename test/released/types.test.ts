/** Has the compiler compare the released declarations with those in dist/, and with copies that are edited on purpose. */
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { exec } from '../support/shell.js';
import { FIXTURE, released, releasedText } from './fixture.js';

/** What programs supply. They read every other type, and `Key` and the items as well. */
const SUPPLIED = /(Options|Props|Settings)$/;
const BOTH_WAYS = ['Key', 'Item', 'Machine', 'InstanceProfile', 'Cluster'];

const types = releasedText('types.d.ts');

const ADDITIONS = {
  'an export': [/$/, 'export type Further = string;'],
  'a member of a union': ["'NoRegion'", "'NoRegion' | 'Further'"],
  'an optional attribute': ['keyName?: string;', 'keyName?: string; further?: string;'],
  'a field of a result': ['current: boolean;', 'current: boolean; further: string;'],
  'an optional argument': ['replace(name: string)', 'replace(name: string, further?: string)'],
};

const BREAKS = {
  'an export that is gone': ['export interface PutOptions', 'export {}; interface PutOptions', "'PutOptions'"],
  'an optional attribute that is gone': ['keyName?: string;', '', 'Machine.keyName is gone'],
  'a nested setting that is gone': ['graceMinutes?: number;', '', 'MusterSettings.reaper.graceMinutes is gone'],
  'a new required option': ['ifRevision?:', 'further: string; ifRevision?:', 'PutOptions.further is required'],
  'an input that accepts less': ['string | null;', 'string;', 'PutOptions.ifRevision has lost a value'],
  'a member of a union that is gone': ["'NoRegion'", 'never', 'MusterErrorCode has lost a value'],
  'a result that may be absent': ['current: boolean;', 'current?: boolean;', 'Entry.current can be of another type'],
  "an event's field of another type": ['sequence: number;', 'sequence: string;', 'StatusChangedDetail.sequence'],
  'a method that is gone': ['findings(): Promise<Finding[]>;', '', 'MusterClient.findings is gone'],
  'another result': ['Promise<boolean>', 'Promise<string>', 'MusterClient.delete()'],
  'an argument of another type': ['replace(name: string)', 'replace(name: number)', 'replace(arguments).0 has lost'],
  "a constructor's argument of another type": [
    'message: string, options',
    'message: number, options',
    'new MusterError(arguments).1',
  ],
  'a new required argument': ['replace(name: string)', 'replace(name: string, b: 1)', 'MusterClient.replace takes'],
};

/** A program that compiles only if `from`, or else the package, still has all that was released. */
function comparison(from?: string): string {
  const entries = Object.entries(released('exports.json')).flatMap(([entry, names], index) => [
    `import type * as New${index} from '${from ?? entry}';`,
    ...names.flatMap((name) => {
      const [was, is] = [`Old.${name}`, `New${index}.${name}`];
      const way = SUPPLIED.test(name) ? "'in'" : BOTH_WAYS.includes(name) ? "'in' | 'out'" : "'out'";
      const made = `Arguments<ConstructorParameters<typeof ${was}>, ConstructorParameters<typeof ${is}>, 'in', 'new ${name}'>`;
      const checks = [`Breaks<${was}, ${is}, ${way}, '${name}'>`, ...(types.includes(`class ${name} `) ? [made] : [])];
      return checks.map((check, nth) => `export type ${name}${index}${nth} = None<${check}>;`);
    }),
  ]);
  return [
    `import type * as Old from '../../${FIXTURE}/types.js';`,
    "import type { Arguments, Breaks, None } from '../../test/released/compatible.js';",
    ...entries,
  ].join('\n');
}

// Inside the checkout, where the package can import itself by name.
mkdirSync('.cache', { recursive: true });
const folder = mkdtempSync('.cache/released-');
afterAll(() => rmSync(folder, { recursive: true }));

const fileOf = (name: string): string => name.replace(/\W/g, '-');
const write = (file: string, text: string): void => writeFileSync(join(folder, file), text);
write('package.ts', comparison());
for (const [name, [find, replacement]] of Object.entries({ ...ADDITIONS, ...BREAKS })) {
  const edited = types.replace(find, replacement);
  if (edited === types) throw new Error(`The fixture has nothing to edit for ${name}.`);
  write(`${fileOf(name)}.edited.d.ts`, edited);
  write(`${fileOf(name)}.ts`, comparison(`./${fileOf(name)}.edited.js`));
}
const compilerOptions = { noEmit: true, noErrorTruncation: true, rootDir: '../..', outDir: 'out' };
write('tsconfig.json', JSON.stringify({ extends: '../../tsconfig.json', compilerOptions, include: ['*.ts'] }));
const { stdout } = await exec(folder, ['node', '../../node_modules/typescript/bin/tsc', '--singleThreaded']);
const errors = stdout.split(/^(?=\S)/m).filter(Boolean);
const isIn = (name: string) => (error: string) => error.startsWith(`${fileOf(name)}.ts(`);

it('still exports every released type, accepts what it did, and gives what it gave', () => {
  expect(errors.filter((error) => !Object.keys(BREAKS).some((name) => isIn(name)(error)))).toEqual([]);
});

it.each(Object.keys(ADDITIONS))('passes %s', (name) => {
  expect(errors.filter(isIn(name))).toEqual([]);
});

it.each(Object.keys(BREAKS))('fails on %s', (name) => {
  expect(errors.filter(isIn(name)).join('')).toContain(BREAKS[name][2]);
});
