/** Where the last release's surface is kept. take.ts writes it. */
import { readFileSync } from 'node:fs';

export const FIXTURE = 'test/fixtures/released';

export const releasedText = (file: string): string => readFileSync(`${FIXTURE}/${file}`, 'utf8');

export const released = (file: string) => JSON.parse(releasedText(file));
