import { dispatch } from '../lib/engine/dispatch.js';
import { lambda } from '../lib/engine/lambda.js';
import { KINDS } from '../lib/kinds/index.js';

export const handler = lambda(KINDS, dispatch);
