/** Gathers what a built checkout's entry points declare, and all that it refers to, into one file. */
import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { API, TypeFormatFlags } from 'typescript/sync';

const ENTRIES = { 'ec2-muster': 'dist/lib/index.d.ts', 'ec2-muster/client': 'dist/lib/client/index.d.ts' };
const DECLARED = /^(?:export )?(?:declare )?(?:interface|type|class|const|function) (\w+)/;

/** The compiler begins each statement, and nothing else, with a letter in the first column. */
const statementsOf = (file: string): string[] =>
  readFileSync(file, 'utf8')
    .replace(/^ *\/\*\*[^]*?\*\/\n|^ *(#private|private [\w ]+);\n/gm, '')
    .split(/^(?=[a-z])/m);

/** The names that a file imports or passes on, each with its source. */
const linksOf = (file: string): [name: string, from: string][] =>
  statementsOf(file).flatMap((statement) => {
    const [, names, from] = /^(?:import|export) (?:type )?\{(.*)\} from '(.*)'/.exec(statement) ?? [];
    return names?.split(',').map((name) => [name.replace('type ', '').trim(), from]) ?? [];
  });

export function declarationsOf(root: string): { text: string; exported: Record<string, string[]> } {
  const entries = Object.entries(ENTRIES).map(([entry, file]) => [entry, resolve(root, file)]);
  const api = new API({ cwd: root });
  const options = { strict: true, skipLibCheck: true, types: ['node'] };
  const { checker } = api.createProgram(Object.values(Object.fromEntries(entries)), options).getProject();
  const imports = new Set<string>();
  const found = new Map<string, { file: string; text: string }>();

  /** A type that is computed from a value, such as a schema, is written out. */
  function writtenOut(file: string, name: string): string {
    const position = readFileSync(file, 'utf8').search(new RegExp(`(?<=type )${name} =`));
    const type = checker.getDeclaredTypeOfSymbol(checker.getSymbolAtPosition(file, position));
    const text = checker.typeToString(type, undefined, TypeFormatFlags.NoTruncation | TypeFormatFlags.InTypeAlias);
    return `export type ${name} = ${text.replaceAll(' | undefined', '')};\n`;
  }

  function gather(file: string, name: string): void {
    const from = linksOf(file).find(([linked]) => linked === name)?.[1];
    if (from?.startsWith('.')) return gather(resolve(dirname(file), from.replace(/js$/, 'd.ts')), name);
    if (from) return void imports.add(`import type { ${name} } from '${from}';\n`);
    const statement = statementsOf(file).find((one) => DECLARED.exec(one)?.[1] === name);
    if (!statement || found.get(name)?.file === file) return;
    if (found.has(name)) throw new Error(`${file} and ${found.get(name).file} both declare ${name}.`);
    const isComputed = /^(export )?type \w+ = .*(typeof |z\.output)/.test(statement);
    const text = isComputed ? writtenOut(file, name) : statement;
    found.set(name, { file, text });
    for (const word of new Set(text.replace(/'.*?'|".*?"/g, '').match(/\b[A-Z]\w*/g))) gather(file, word);
  }

  const exported = entries.map(([entry, file]) => {
    const names = linksOf(file).map(([name]) => name);
    for (const name of names) gather(file, name);
    return [entry, names];
  });
  api.close();
  const text = [...imports, ...[...found.values()].map((one) => one.text)].join('');
  return { text, exported: Object.fromEntries(exported) };
}
