/** Manifests, as people save them. Nothing here loads the SDK. */
import { keyText } from '../../model/record.js';
import type { Settings } from '../../model/settings.js';
import { type ManifestItem, type Parsed, parseItems } from './items.js';
import { ManifestError, type ManifestProblem, Unreadable } from './problem.js';
import { type Chunks, filesAt, readText } from './source.js';

async function parseFile(path: string, io: { stdin: Chunks }, settings?: Settings): Promise<Parsed> {
  const file = path === '-' ? '<stdin>' : path;
  try {
    return parseItems(await readText(path === '-' ? io.stdin : path), file, settings);
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    return { items: [], problems: [{ file, message: error.message }] };
  }
}

function duplicates(items: ManifestItem[]): ManifestProblem[] {
  const firsts = new Map<string, ManifestItem>();
  return items.flatMap((one) => {
    const key = keyText(one.item);
    const first = firsts.get(key);
    if (!first) firsts.set(key, one);
    const message = first && `${key} is already declared at ${first.file}:${first.line}; remove or rename one`;
    return message ? [{ file: one.file, line: one.line, message }] : [];
  });
}

/**
 * Reads files, folders and `-`. With `settings`, it also refuses what that deployment would.
 * @throws ManifestError with every problem in every file.
 */
export async function readManifest(
  paths: string[],
  io: { stdin: Chunks },
  settings?: Settings,
): Promise<ManifestItem[]> {
  const files = new Set((await Promise.all(paths.map(filesAt))).flat());
  const parsed: Parsed[] = [];
  for (const file of files) parsed.push(await parseFile(file, io, settings));
  const items = parsed.flatMap((one) => one.items);
  const problems = [...parsed.flatMap((one) => one.problems), ...duplicates(items)];
  if (problems.length > 0) throw new ManifestError(problems);
  if (items.length === 0) throw new ManifestError([{ file: paths.join(', '), message: 'holds no items' }]);
  return items;
}
