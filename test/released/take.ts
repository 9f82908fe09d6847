/**
 * Takes the fixture from a built checkout of a release: `npx tsx test/released/take.ts CHECKOUT`.
 * First add that release's new settings to every-setting.json. Never run it to make a failing test pass.
 */
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { declarationsOf } from './declarations.js';
import { FIXTURE, released } from './fixture.js';
import { rolesOf } from './roles.js';
import { surfaceOf } from './surface.js';
import { templatesOf } from './templates.js';

/** JSON with one line for each value that lies `depth` levels down. */
function lines(value, depth: number, indent = ''): string {
  if (depth === 0 || typeof value !== 'object') return JSON.stringify(value);
  const isList = Array.isArray(value);
  const inner = Object.entries(value).map(
    ([key, one]) => `${indent}  ${isList ? '' : `${JSON.stringify(key)}: `}${lines(one, depth - 1, `${indent}  `)}`,
  );
  return `${isList ? '[' : '{'}\n${inner.join(',\n')}\n${indent}${isList ? ']' : '}'}`;
}

const write = (file: string, value: object, depth: number): void =>
  writeFileSync(`${FIXTURE}/${file}`, `${lines(value, depth)}\n`);

if (!process.argv[2]) throw new Error('Name a built checkout of the release.');
const root = resolve(process.argv[2]);

const { text, exported } = declarationsOf(root);
const settings = /interface MusterSettings \{([^]*?)^\}/m.exec(text)[1].match(/(?<=^ {4})\w+/gm);
const missing = settings.filter((name) => !(name in released('every-setting.json')));
if (missing.length > 0) throw new Error(`Add ${missing.join(', ')} to ${FIXTURE}/every-setting.json.`);
const filepath = `${FIXTURE}/types.d.ts`;
writeFileSync(filepath, await format(text, { ...(await resolveConfig(filepath)), filepath }));
write('exports.json', exported, 1);

const templates = await templatesOf(root);
write('surface.json', await surfaceOf(root, templates), 1);
write('roles.json', rolesOf(templates), 2);
for (const file of readdirSync(`${root}/statemachines`)) {
  write(file, JSON.parse(readFileSync(`${root}/statemachines/${file}`, 'utf8')), 2);
}
