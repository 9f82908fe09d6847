/** The gate, for a profile. */
import { mayEnd } from '../../../engine/plan/gate/index.js';
import type { Question, Verdict } from '../../../model/gate.js';

export const mayEndProfile = (question: Question): Verdict =>
  mayEnd(question, {
    resourceId: question.record.name,
    actionOf: (policy) => (policy === 'retain' ? 'release' : 'delete'),
  });
