import { lambda } from '../lib/engine/lambda.js';
import { stepHandler } from '../lib/engine/step.js';
import { clusterWorkflow } from '../lib/kinds/cluster/actions.js';
import { KINDS } from '../lib/kinds/index.js';

export const handler = lambda(KINDS, stepHandler(clusterWorkflow));
