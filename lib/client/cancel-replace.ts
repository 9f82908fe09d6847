/** Calls off a replacement, by taking its `replaceToken` out of the item. */
import { getRow, readStored } from '../aws/dynamodb.js';
import { type MachineMemory, mayHaveBeenSent } from '../kinds/machine/memory.js';
import { digest } from '../model/digest.js';
import { keyText, parseRecord } from '../model/record.js';
import { OWN_TOKEN_PREFIX } from './changes.js';
import { MusterError, notFound } from './errors.js';
import { writeStored } from './stored.js';
import type { Tables } from './tables.js';

export interface CancelledReplacement {
  /** The token that was taken out. */
  replaceToken: string;
  /** `replace` did not write it, so whatever did, such as a manifest, would bring it back at its next write. */
  mayReturn: boolean;
}

/** How far the replacement that `token` asks for has come. */
export function stateOfToken(token: string, memory: MachineMemory = {}): 'outstanding' | 'sent' | 'used' {
  const { ending, usedReplaceTokens } = memory;
  // The ending comes first: a record may list its token as used although nothing was sent.
  if (ending?.token === digest(token)) return mayHaveBeenSent(ending) ? 'sent' : 'outstanding';
  return usedReplaceTokens?.includes(digest(token)) ? 'used' : 'outstanding';
}

/** @throws MusterError `Refused` if there is no replacement to call off, or it is too late. */
export async function cancelReplace(tables: Tables, name: string): Promise<CancelledReplacement> {
  const key = { kind: 'Machine', name };
  const refusal = (why: string): MusterError => new MusterError('Refused', `${keyText(key)} ${why}`);
  const readMemory = async () => parseRecord<MachineMemory>((await getRow(tables.state, key)) ?? key).memory;
  const before = await readStored(tables.desired, key);
  if (!before) throw notFound(key);
  const { replaceToken: { S: replaceToken } = {}, ...after } = before;
  if (replaceToken === undefined) throw refusal('has no replaceToken, so there is no replacement to call off.');
  const state = stateOfToken(replaceToken, await readMemory());
  if (state === 'used') throw refusal('has used its replaceToken already, so there is no replacement to call off.');
  if (state === 'sent') throw refusal('is being replaced: the call to end its instance was sent. Nothing was changed.');
  await writeStored(tables.desired, { key, before, after });
  // The workflow records a call before it sends it, so a call that got in ahead of this write shows by now.
  if (stateOfToken(replaceToken, await readMemory()) !== 'outstanding') {
    throw refusal('has lost its replaceToken, but the call to end its instance may have been sent just before.');
  }
  return { replaceToken, mayReturn: !replaceToken.startsWith(OWN_TOKEN_PREFIX) };
}
