import type { Writer } from '../engine/writer.js';

/** It may leave the rewrite running. The caller awaits `ended` after its turn. */
export async function compact(writer: Writer): Promise<{ ended?: Promise<void> }> {
  await writer.stopJob();
  return writer.startRewrite('compact', { sizing: 'fit' });
}
