import { lambda } from '../lib/engine/lambda.js';
import { publish } from '../lib/engine/publish.js';
import { KINDS } from '../lib/kinds/index.js';

export const handler = lambda(KINDS, publish);
