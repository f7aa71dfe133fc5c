import type { Writer } from '../engine/writer.js';

/**
 * Nothing that was deleted before it lies under the new collection key, which is the first half of erasure. It may leave
 * the rewrite running, and the caller awaits `ended` after its turn.
 */
export async function compact(writer: Writer): Promise<{ ended?: Promise<void> }> {
  await writer.stopJob();
  return writer.startRewrite('compact', { sizing: 'fit', newKeys: 'collection' });
}
