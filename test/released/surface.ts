/** What users rely on, but for types and permissions: a list of named facts, each of which must stay as it is. */
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { released } from './fixture.js';

export type Facts = Record<string, unknown>;
type Fact = [name: string, value: unknown];

/** Each member is a fact of its own, so that the list may grow. */
const members = (what: string, names: unknown[]): Fact[] => names.map((name) => [`${what} ${String(name)}`, true]);

/** What a command demands is part of its own fact, since a further demand breaks a script. */
export function commandFacts(command, path = command.name()): Fact[] {
  const { registeredArguments, options, commands } = command;
  const demands = [
    ...registeredArguments.flatMap(({ required }, index) => (required ? [`argument ${index + 1}`] : [])),
    ...options.filter(({ mandatory }) => mandatory).map(({ long }) => long),
  ];
  const input = (name: string, one, more: object): Fact[] => [
    [name, { ...more, variadic: one.variadic || undefined, default: one.defaultValue }],
    ...members(`${name} accepts`, one.argChoices ?? []),
  ];
  return [
    [path, { demands }],
    ...members(`${path} alias`, command.aliases()),
    ...registeredArguments.flatMap((one, index) => input(`${path} argument ${index + 1}`, one, { name: one.name() })),
    ...options.flatMap((one) => [
      ...input(`${path} ${one.long}`, one, { value: one.required ? 'required' : one.optional ? 'optional' : 'none' }),
      ...(one.short ? [[`${path} ${one.short}`, one.long]] : []),
    ]),
    ...commands.flatMap((one) => commandFacts(one, `${path} ${one.name()}`)),
  ];
}

/** An attribute's constraints are one fact, so that a further constraint is a change. */
export function attributeFacts(path: string, schema): Fact[] {
  const { description: _, anyOf, properties = {}, items, enum: choices, ...constraints } = schema;
  const forms = anyOf?.flatMap((form, index) => attributeFacts(`${path}|${index + 1}`, form)) ?? [];
  return [
    [path, { ...constraints, enum: choices && true }],
    ...members(`${path} accepts`, choices ?? []),
    ...forms,
    ...(items ? attributeFacts(`${path}[]`, items) : []),
    ...Object.entries(properties).flatMap(([name, inner]) => attributeFacts(`${path}.${name}`, inner)),
  ];
}

/** `example` has every setting on, and so names those that have no default too. */
function settingFacts(path: string, example, defaults): Fact[] {
  if (typeof example !== 'object' || Array.isArray(example)) return [[path, defaults ?? null]];
  return Object.keys(example).flatMap((name) => settingFacts(`${path}.${name}`, example[name], defaults?.[name]));
}

/** CloudFormation replaces a resource whose logical id, type, name or key changes. */
export function templateFacts(stack: string, { Resources, Outputs = {} }): Fact[] {
  const resources = Object.entries(Resources).flatMap(([id, { Type, DeletionPolicy, Properties = {} }]): Fact[] => {
    const names = Object.entries(Properties).filter(([key]) => /(?<!Metric)Name$|^KeySchema$/.test(key));
    const indexes = Properties.GlobalSecondaryIndexes ?? [];
    return [
      [`${stack} ${id}`, { Type, DeletionPolicy, ...Object.fromEntries(names) }],
      ...indexes.map(({ IndexName, KeySchema }) => [`${stack} ${id} index ${IndexName}`, KeySchema]),
    ];
  });
  return [...resources, ...Object.entries(Outputs).map(([id, { Value }]): Fact => [`${stack} output ${id}`, Value])];
}

/** As the fixture holds them, which is without `undefined`. */
export const factsOf = (facts: Fact[]): Facts => JSON.parse(JSON.stringify(Object.fromEntries(facts)));

export async function surfaceOf(root: string, templates: object): Promise<Facts> {
  const load = (file: string) => import(resolve(root, 'lib', `${file}.ts`));
  const { bin, exports } = JSON.parse(readFileSync(resolve(root, 'package.json'), 'utf8'));
  const { buildProgram } = await load('cli/program');
  const { Item: _, ...kinds } = (await load('cli/json-schema')).manifestJsonSchema().definitions;
  const { parseSettings } = await load('model/settings');
  const status = await load('model/status');
  const events = await load('model/events');
  return factsOf([
    ...members('package bin', Object.keys(bin)),
    ...members('package entry', Object.keys(exports)),
    ...members('ec2-muster exports', Object.keys(await load('index')).sort()),
    ...members('ec2-muster/client exports', Object.keys(await load('client/index')).sort()),
    ...commandFacts(buildProgram(process)),
    ...Object.entries(kinds).flatMap(([kind, schema]) => attributeFacts(kind, schema)),
    ...settingFacts('settings', released('every-setting.json'), parseSettings({})),
    ...members('phase', status.PHASES),
    ...members('reason', status.REASONS),
    ...members('finding', status.FINDING_TYPES),
    ...members('status attribute', status.STATUS_ATTRIBUTES),
    // The events' details are held as types.
    ['event source', events.EVENT_SOURCE],
    ['event version', events.EVENT_VERSION],
    ...members('event type', [events.STATUS_CHANGED, events.DRIFT_DETECTED, events.DRIFT_RESOLVED]),
    ...Object.entries(templates).flatMap(([stack, template]) => templateFacts(stack, template)),
  ]);
}

export function brokenFacts(before: Facts, after: Facts): string[] {
  return Object.entries(before).flatMap(([name, value]) => {
    if (!(name in after)) return [`${name} is gone`];
    if (isDeepStrictEqual(value, after[name])) return [];
    return [`${name} was ${JSON.stringify(value)}, and is ${JSON.stringify(after[name])}`];
  });
}
