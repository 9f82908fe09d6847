import { lambda } from '../lib/engine/lambda.js';
import { sweep } from '../lib/engine/sweep/index.js';
import { SURVEYORS } from '../lib/kinds/controllers.js';
import { KINDS } from '../lib/kinds/index.js';

export const handler = lambda(KINDS, (ctx) => sweep(SURVEYORS, ctx));
