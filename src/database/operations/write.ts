import { deletingFilter, listOf, optionsOf } from '../api/arguments.js';
import type { WriteBatch } from '../api/types.js';
import { type Batch, draftBatch } from '../commit/draft-batch.js';
import type { Writer } from '../engine/writer.js';
import type { Allowance } from '../planning/capacity.js';
import { needsRewrite } from '../planning/write-route.js';
import { incomingOf } from '../rewrite/incoming.js';
import { admit, checkIds, checkRecord } from '../schema/record.js';

/** Copies the records at once, so that the caller may reuse them. */
export function checkBatch(batch: WriteBatch, dimensions: number): Batch {
  optionsOf(batch, ['deleteWhere', 'delete', 'upsert'], "write's batch");
  const condition = batch.deleteWhere === undefined ? undefined : deletingFilter(batch.deleteWhere);
  const deletions = { condition, ids: checkIds(batch.delete ?? []) };
  const records = Array.from(listOf(batch.upsert ?? [], 'records'), (record, position) =>
    checkRecord(record, position, new Float32Array(dimensions)),
  );
  return { deletions, records };
}

/** Deletions and upserts as one commit: a frame of the log, or a new snapshot. Returns how many were deleted. */
export async function write(writer: Writer, allowance: Allowance, batch: Batch): Promise<number> {
  const { deletions, records } = batch;
  const { layout } = writer.reader;
  for (const [position, record] of records.entries()) admit(record, layout.settings, position);
  const filtered = deletions.condition !== undefined;
  const size = { upserts: records.length, deletes: deletions.ids.length, updates: 0, filtered };
  if (size.upserts + size.deletes === 0 && !filtered) return 0;
  if (!needsRewrite(allowance, await writer.reader.version(), size)) {
    return writer.commit((serving) => draftBatch(serving, batch));
  }
  const { deleted } = await writer.rewrite({
    deletions,
    incoming: async ({ hash }) => incomingOf(records, layout, hash),
  });
  return deleted;
}
