/** `npm run generate`: writes each kind's state machine to `statemachines/`, where it can be read and reviewed. */
import { writeFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';
import { stateMachineOf } from '../lib/engine/state-machine.js';
import { KINDS } from '../lib/kinds/index.js';

for (const definition of KINDS.all) {
  const filepath = `statemachines/${definition.workflow}.asl.json`;
  writeFileSync(filepath, await format(stateMachineOf(definition), { ...(await resolveConfig(filepath)), filepath }));
}
