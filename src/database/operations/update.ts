import { draftUpdates } from '../commit/draft-updates.js';
import type { Writer } from '../engine/writer.js';
import type { Allowance } from '../planning/capacity.js';
import { needsCompactionFirst } from '../planning/write-route.js';
import type { CheckedUpdate } from '../schema/record-update.js';

/** Returns how many of the records existed. */
export async function update(writer: Writer, allowance: Allowance, updates: CheckedUpdate[]): Promise<number> {
  if (updates.length === 0) return 0;
  if (needsCompactionFirst(allowance, await writer.reader.version(), updates.length)) await writer.rewrite({});
  return writer.commit((serving) => draftUpdates(serving, updates));
}
