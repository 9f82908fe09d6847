import type { Terms } from './item.js';

/** The deletion of a profile or a cluster that has begun. It authorizes nothing. This is a stored format. */
export interface Leave {
  /** A digest of the removal, or of the expired item, that it is for. */
  cause: string;
  terms: Terms;
}
