/** The deployed sweep's own time and memory: its bundle runs alone, against the recorded answers of a fleet at rest. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import type { WireResponse } from '../lib/local/wire.js';
import type { World } from '../lib/local/world.js';
import type { Settings } from '../lib/model/settings.js';
import { type Invocation, invoke } from './invoke.js';
import { median } from './row.js';

const RUNS = 3;

export interface Recording {
  settings: Settings;
  answers: Map<string, WireResponse>;
}

// The key under which an answer is recorded. A write's body holds the time and so never repeats: its key is its action
// alone.
const keyOf = (target: unknown, body: string): string => (String(target).endsWith('.UpdateItem') ? 'UpdateItem' : body);

export async function recordSweep(world: World): Promise<Recording> {
  const { cloud } = world;
  const answers = new Map<string, WireResponse>();
  const handle = cloud.handle.bind(cloud);
  cloud.handle = async (request, origin) => {
    const response = await handle(request, origin);
    answers.set(keyOf(request.headers['x-amz-target'], request.body.toString()), response);
    return response;
  };
  await world.sweep();
  cloud.handle = handle;
  return { settings: world.settings, answers };
}

/** Needs the real clock, so the world must be closed. */
export async function replaySweep({ settings, answers }: Recording): Promise<Pick<Invocation, 'runMs' | 'peakMiB'>> {
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      const answer = answers.get(keyOf(request.headers['x-amz-target'], body));
      response.writeHead(answer?.status ?? 400, answer?.headers).end(answer?.body);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const runs: Invocation[] = [];
  try {
    while (runs.length < RUNS) runs.push(await invoke('dist/functions/sweep/index.mjs', { endpoint, settings }));
  } finally {
    server.close();
  }
  return { runMs: median(runs.map(({ runMs }) => runMs)), peakMiB: Math.max(...runs.map(({ peakMiB }) => peakMiB)) };
}
