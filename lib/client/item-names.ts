/** Items named with or without their kind. */
import type { Key } from '../model/names.js';
import { keyText } from '../model/record.js';
import { MusterError } from './errors.js';

/** `kind` may be left out if the name fits only one. */
export interface ItemName {
  kind?: string;
  name: string;
}

export const nameText = ({ kind, name }: ItemName): string => (kind === undefined ? name : keyText({ kind, name }));

export const ambiguous = (keys: Key[]): MusterError =>
  new MusterError(
    'Invalid',
    `That name fits ${keys.map(keyText).join(' and ')}. Give its kind too. Nothing was changed.`,
  );
