import { FUNCTIONS, type FunctionName } from '../../lib/infra/wiring.js';
import type { Handler } from '../../lib/store/context.js';
import { createWorld, type World, type WorldOptions } from '../support/world.js';

/** A world whose functions do nothing but what is given, for testing the local cloud apart from Muster. */
export function bareWorld(
  handlers: Partial<Record<FunctionName, Handler>> = {},
  options: WorldOptions = {},
): Promise<World> {
  const idle = Object.fromEntries(Object.keys(FUNCTIONS).map((name) => [name, () => Promise.resolve(null)]));
  return createWorld({ sweeps: false, ...options, handlers: { ...idle, ...handlers } });
}
