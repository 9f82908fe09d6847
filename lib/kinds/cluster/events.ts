/** From the shared resources that events name, to the clusters that tag them. */
import { actorsOf } from '../../engine/drift/actors.js';
import { Batch, Mentions } from '../../engine/drift/batch.js';
import type { Signal } from '../../engine/drift/signals.js';
import type { Context } from '../../store/context.js';
import { clustersSharing } from './rows.js';

export async function followSharedTags(ctx: Context, signals: Signal[], batch: Batch): Promise<void> {
  const mentions = new Mentions(signals);
  const shared = mentions.ids(/^(subnet|sg|rtb|vpc)-/);
  await batch.attempt(mentions.of(...shared), async () => {
    for (const { resourceId, key } of await clustersSharing(ctx, shared)) {
      const about = mentions.of(resourceId);
      batch.addWake(key, { signals: about, actors: actorsOf(about, resourceId) });
    }
  });
}
