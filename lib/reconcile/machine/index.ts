import type { MachineMemory } from '../../model/machine-memory.js';
import type { Machine } from '../../model/machine.js';
import { planMachine } from '../../plan/machine/index.js';
import type { MachineAction, MachineObserved } from '../../plan/machine/types.js';
import { withoutMisses } from '../../plan/machine/window.js';
import { stepHandler } from '../step.js';
import type { Workflow } from '../workflow.js';
import { observeMachine } from './observe.js';
import { performMachine } from './perform.js';
import { freeSeat } from './seats.js';

export const machineWorkflow: Workflow<Machine, MachineMemory, MachineObserved, MachineAction> = {
  observe: observeMachine,
  plan: planMachine,
  perform: performMachine,
  lingers: (action) => action.do === 'tag' || action.do === 'associate' || (action.do === 'setPower' && !action.on),
  afterFailedRead: ({ instance, claim, ...memory }) => ({
    ...memory,
    instance: instance && withoutMisses(instance),
    claim: claim && withoutMisses(claim),
  }),
  async saved(ctx, before, after) {
    if (before?.seat && !after?.seat) await freeSeat(ctx);
  },
};

export const machineStep = stepHandler(machineWorkflow);
