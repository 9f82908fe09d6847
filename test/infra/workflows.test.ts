import { readFileSync, readdirSync } from 'node:fs';
import validate from 'asl-validator';
import { describe, expect, it } from 'vitest';
import { stateMachineOf } from '../../lib/engine/state-machine.js';
import { KINDS, WORKFLOW_NAMES } from '../../lib/kinds/index.js';
import { SECOND_MS, WORKFLOW_TIMEOUT_MS } from '../../lib/model/timing.js';

it('statemachines/ has one file for each kind, and no other', () => {
  expect(readdirSync('statemachines').sort()).toEqual(WORKFLOW_NAMES.map((name) => `${name}.asl.json`).sort());
});

describe.each(WORKFLOW_NAMES)('the %s workflow', (name) => {
  const text = readFileSync(`statemachines/${name}.asl.json`, 'utf8');
  const definition = JSON.parse(text.replaceAll('${FunctionArn}', 'arn:aws:lambda:us-east-1:123456789012:function:f'));
  const tasks = Object.values(definition.States).filter(({ Type }) => Type === 'Task');

  it("is what its kind's steps generate", () => {
    const generated = stateMachineOf(KINDS.all.find(({ workflow }) => workflow === name));
    const advice = `statemachines/${name}.asl.json is out of date: run \`npm run generate\``;
    expect(JSON.parse(text), advice).toEqual(JSON.parse(generated));
  });

  it('passes asl-validator', () => {
    expect(validate(definition).errors).toEqual([]);
  });

  it('has no placeholder that the stack does not fill', () => {
    expect(new Set(text.match(/\$\{[^}]*\}/g))).toEqual(new Set(['${FunctionArn}']));
  });

  it('times out when leases assume that it does', () => {
    const timeouts = [...text.matchAll(/"TimeoutSeconds":\s*(\d+)/g)].map(([, seconds]) => Number(seconds) * SECOND_MS);
    expect(definition.TimeoutSeconds * SECOND_MS).toBe(WORKFLOW_TIMEOUT_MS);
    expect(new Set(timeouts)).toEqual(new Set([WORKFLOW_TIMEOUT_MS]));
  });

  // Step Functions refuses anything else, and asl-validator does not look.
  it('names States.ALL only alone, in the last retrier or catcher', () => {
    const lists = tasks.flatMap(({ Retry, Catch }) => [Retry, Catch]).filter(Boolean);
    expect(lists.length).toBeGreaterThanOrEqual(tasks.length);
    for (const list of lists) {
      const withAll = list.filter(({ ErrorEquals }) => ErrorEquals.includes('States.ALL'));
      expect(withAll.filter((entry) => entry !== list.at(-1) || entry.ErrorEquals.length > 1)).toEqual([]);
    }
  });
});
