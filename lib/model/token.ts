/**
 * A launch's ClientToken: `muster-<hash of the deployment>-<hash of the name>-<random>`, 57 characters.
 * EC2 lets nobody edit it and no copy inherits it, so it proves which machine launched an instance.
 */
import { digest } from './digest.js';

export const deploymentTokenPrefix = (deployment: string): string => `muster-${digest(deployment, 12)}-`;

export const machineTokenPrefix = (deployment: string, name: string): string =>
  `${deploymentTokenPrefix(deployment)}${digest(name, 16)}-`;

/** The part of a token that `machineTokenPrefix` made. */
export const prefixOfToken = (token: string): string => token.slice(0, token.lastIndexOf('-') + 1);
