/** Holds what the last release gave its users. Anything may be added; nothing may go or change. */
import { Command } from 'commander';
import { describe, expect, it } from 'vitest';
import { released } from './fixture.js';
import { lostGrants, rolesOf } from './roles.js';
import { attributeFacts, brokenFacts, commandFacts, factsOf, surfaceOf, templateFacts } from './surface.js';
import { templatesOf } from './templates.js';

const templates = await templatesOf('.');

describe('the released surface', () => {
  it('is all still there', async () => {
    expect(brokenFacts(released('surface.json'), await surfaceOf('.', templates))).toEqual([]);
  });

  const sample = () => ({
    command: new Command('get').argument('[kind]').option('-t, --timeout <time>', '', '15m'),
    item: { required: ['name'], properties: { name: { type: 'string' }, power: { enum: ['on', 'off'] } } },
    Resources: { Desired: { Type: 'Table', Properties: { TableName: 'desired' } } },
  });
  const factsIn = ({ command, item, Resources }) =>
    factsOf([...commandFacts(command), ...attributeFacts('Item', item), ...templateFacts('stack', { Resources })]);
  const brokenBy = (edit) => {
    const edited = sample();
    edit(edited);
    return brokenFacts(factsIn(sample()), factsIn(edited));
  };

  it.each([
    ['a command', ({ command }) => command.command('more')],
    ['a flag', ({ command }) => command.option('--more')],
    ['an optional argument', ({ command }) => command.argument('[more]')],
    ['an attribute', ({ item }) => (item.properties.more = { type: 'string' })],
    ['a value', ({ item }) => item.properties.power.enum.push('more')],
    ['a resource', ({ Resources }) => (Resources.More = { Type: 'Queue' })],
  ])('may gain %s', (_, edit) => {
    expect(brokenBy(edit)).toEqual([]);
  });

  it.each([
    ['a flag', ({ command }) => command.options.pop(), 'get --timeout is gone'],
    ['a default', ({ command }) => command.options[0].default('5m'), 'get --timeout was'],
    ['what a command demands', ({ command }) => command.requiredOption('--more'), 'get was'],
    ['an attribute', ({ item }) => delete item.properties.power, 'Item.power is gone'],
    ['a value', ({ item }) => item.properties.power.enum.pop(), 'Item.power accepts off is gone'],
    ['a constraint', ({ item }) => (item.properties.name.maxLength = 9), 'Item.name was'],
    ['what an item demands', ({ item }) => item.required.push('power'), 'Item was'],
    ['a logical id', (all) => (all.Resources = { Other: all.Resources.Desired }), 'stack Desired is gone'],
    ['a physical name', ({ Resources }) => (Resources.Desired.Properties.TableName = 'other'), 'stack Desired was'],
  ])('may not lose or change %s', (_, edit, complaint) => {
    expect(brokenBy(edit)[0]).toContain(complaint);
  });
});

describe('the released roles', () => {
  it('still grant all that they did, and deny all that they did', () => {
    expect(lostGrants(released('roles.json'), rolesOf(templates))).toEqual([]);
  });

  const READ = { Effect: 'Allow', Action: ['s3:Get', 's3:List'], Resource: ['a', 'b'] };
  const GUARD = { Effect: 'Deny', Action: 's3:Put', Resource: '*', Condition: { Null: { tag: 'true' } } };
  const rolesWith = (inline, managed = []) => {
    const Policies = [{ PolicyDocument: { Statement: inline } }];
    const Role = { Type: 'AWS::IAM::Role', Properties: { Policies, ManagedPolicyArns: ['<Managed>'] } };
    const Managed = { Type: 'AWS::IAM::ManagedPolicy', Properties: { PolicyDocument: { Statement: managed } } };
    return rolesOf({ stack: { Resources: { Role, Managed } } });
  };
  const lostBy = (inline, managed?) => lostGrants(rolesWith([READ, GUARD]), rolesWith(inline, managed));

  it('may gain an action, and have a statement split or moved to a managed policy', () => {
    const more = { ...READ, Action: ['s3:List', 's3:More'] };
    expect(lostBy([{ ...READ, Action: 's3:Get' }], [more, GUARD])).toEqual([]);
  });

  it.each([
    ['lose an action', [{ ...READ, Action: 's3:Get' }, GUARD], /lost.*s3:List/],
    ['lose a resource', [{ ...READ, Resource: 'a' }, GUARD], /lost.*"resource":"b"/],
    ['gain a condition', [{ ...READ, Condition: GUARD.Condition }, GUARD], /lost.*s3:Get/],
    ['lose a Deny', [READ], /lost.*Deny/],
    ["change a Deny's condition", [READ, { ...GUARD, Condition: { Null: { tag: 'false' } } }], /lost.*Deny/],
    ['gain a Deny of what they allowed', [READ, GUARD, { ...GUARD, Action: 's3:G*' }], /gained.*Deny/],
  ])('may not %s', (_, statements, complaint) => {
    expect(lostBy(statements)[0]).toMatch(complaint);
  });
});
