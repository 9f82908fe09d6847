import { classify } from '../aws/errors.js';
import { OutOfTime } from './scope.js';

/** `gone`: nothing to delete. `later`: may work if tried again. `refused`: someone must act. */
export type FailureClass = 'gone' | 'later' | 'refused';

/** A refusal that came in a successful reply, as batch calls give. */
export function refusal(code: string | undefined, message: string | undefined): Error {
  const httpStatusCode = code === 'InternalError' ? 500 : 400;
  return Object.assign(new Error(message), { name: code ?? 'Unknown', $metadata: { httpStatusCode } });
}

/** Throws again what did not come from AWS or the network: missing credentials and bugs say nothing of a resource. */
export function failureOf(error: unknown): FailureClass {
  if (error instanceof OutOfTime) return 'later';
  if (!(error instanceof Error) || !('$metadata' in error)) throw error;
  const errorClass = classify(error);
  if (errorClass === 'missing') return 'gone';
  return ['busy', 'throttled', 'unknown'].includes(errorClass) ? 'later' : 'refused';
}
