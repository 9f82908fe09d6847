/** What the commands that talk to a deployment begin with. */
import { type OpenDeployment, openDeployment } from '../client/deployment.js';
import { type Item, KINDS } from '../kinds/index.js';
import { readManifest } from './manifest/index.js';
import type { Session } from './session.js';
import { styled } from './text.js';

export async function open(session: Session): Promise<OpenDeployment> {
  return openDeployment(await session.connection(), session.deployment);
}

export function warn(session: Session, text: string): void {
  session.note(styled('yellow', 'warning: '), text);
}

export function warnIfPaused(session: Session, { control }: OpenDeployment): void {
  if (control.paused) warn(session, 'The deployment is paused, so nothing changes in AWS until `muster resume`.');
}

/** A manifest's items, checked against the deployment's settings too. Its faults are told even if AWS is out of reach. */
export async function openWithManifest(session: Session, paths: string[]): Promise<OpenDeployment & { items: Item[] }> {
  const opening = open(session);
  const settings = (await opening.catch(() => undefined))?.control.settings;
  const manifest = await readManifest(paths, session, settings);
  return { ...(await opening), items: KINDS.inOrderOfNeed(manifest.map(({ item }) => item)) };
}
