import { lambda } from '../lib/engine/lambda.js';
import { stepHandler } from '../lib/engine/step.js';
import { KINDS } from '../lib/kinds/index.js';
import { profileWorkflow } from '../lib/kinds/profile/actions.js';

export const handler = lambda(KINDS, stepHandler(profileWorkflow));
