/** Keys that format 1 stores under an older name than the code's. This is the only file that knows those names. */
const STORED_AS: Record<string, string> = {
  reconcileState: 'books',
  checks: 'tracks',
  desiredHash: 'want',
  failure: 'setback',
  snapshot: 'birth',
  launchBackoff: 'stall',
  hasQuota: 'seat',
  overQuota: 'turnedAway',
};

/** The state of a lease whose holder is in a long wait, and yields to any wake. */
export const YIELDED = 'napping';

/** The kind of a row that holds only the `findings` of an orphan. */
export const ORPHAN_KIND = 'muster:stray';

/** JSON escapes a quotation mark inside a string, so this can match only keys, and never a user's text. */
function keyRenamer(pairs: [string, string][]): (json: string) => string {
  const names = new Map(pairs);
  const keys = new RegExp(`(?<=[{,]")(${[...names.keys()].join('|')})(?=":)`, 'g');
  return (json) => json.replace(keys, (key) => names.get(key)!);
}

export const toStoredNames = keyRenamer(Object.entries(STORED_AS));
export const fromStoredNames = keyRenamer(Object.entries(STORED_AS).map(([name, stored]) => [stored, name]));
