import { allowFor } from '../../clock/costs.js';
import type { OnyxError } from '../../errors.js';
import { sum } from '../../sum.js';
import { deletingFilter, listOf, optionsOf } from '../api/arguments.js';
import type { WriteBatch } from '../api/types.js';
import { type Answer, type Batch, resolveBatches } from '../commit/batches.js';
import { draftUpserts } from '../commit/draft-rows.js';
import type { Writer } from '../engine/writer.js';
import type { Resources } from '../planning/capacity.js';
import { needsRewrite, type WriteSize } from '../planning/write-route.js';
import { incomingOf } from '../rewrite/incoming.js';
import { allowForEncoding } from '../schema/allowances.js';
import { admit, type CheckedRecord, checkIds, checkRecord, firstRefusal } from '../schema/record.js';
import type { Settings } from '../schema/settings.js';

/** Copies the records at once, so that the caller may reuse them. */
export function checkBatch(batch: WriteBatch, dimensions: number): Batch {
  optionsOf(batch, ['deleteWhere', 'delete', 'upsert'], "write's batch");
  const condition = batch.deleteWhere === undefined ? undefined : deletingFilter(batch.deleteWhere);
  const deletions = { condition, ids: checkIds(batch.delete ?? []) };
  const records = Array.from(listOf(batch.upsert ?? [], 'records'), (record, position) =>
    checkRecord(record, position, new Float32Array(dimensions)),
  );
  allowFor('item', deletions.ids.length + 4 * records.length);
  allowFor('vectorValue', records.length * dimensions);
  return { deletions, records };
}

/** The rows of a frame that a batch takes. One with a filter takes a frame of its own. */
export function rowsOf({ deletions, records }: Batch): number {
  return deletions.condition ? Number.POSITIVE_INFINITY : deletions.ids.length + records.length;
}

function sizeOf(batches: Batch[]): WriteSize {
  return {
    upserts: sum(batches.map(({ records }) => records.length)),
    deletes: sum(batches.map(({ deletions }) => deletions.ids.length)),
    updates: 0,
    filtered: batches.some(({ deletions }) => deletions.condition !== undefined),
  };
}

async function refusalsUnder(settings: Settings, batches: Batch[]): Promise<(OnyxError | undefined)[]> {
  const refusals: (OnyxError | undefined)[] = [];
  for (const { records, wanted } of batches) {
    const check = (record: CheckedRecord, position: number): void => {
      if (wanted?.has(position) ?? true) admit(record, settings, position);
    };
    refusals.push(await firstRefusal(records, check));
  }
  return refusals;
}

/** While new settings are on their way, a write goes on only if it fares the same under both. Else it waits for them. */
async function admitted(writer: Writer, batches: Batch[]): Promise<(OnyxError | undefined)[]> {
  const { layout, head } = await writer.reader.version();
  allowForEncoding(layout, sizeOf(batches).upserts);
  const refusals = await refusalsUnder(layout.settings, batches);
  const pending = writer.pendingSettings;
  if (!pending) return refusals;
  const capacities = [layout.settings, pending].map(({ capacity }) => capacity ?? Number.POSITIVE_INFINITY);
  const mostRecords = layout.occupied + head.inserted + sizeOf(batches).upserts;
  const mayOverfill = capacities[0] !== capacities[1] && mostRecords > Math.min(...capacities);
  if (!mayOverfill && (await refusalsUnder(pending, batches)).every((refusal, index) => !refusal === !refusals[index]))
    return refusals;
  await writer.settle();
  return refusalsUnder(writer.reader.layout.settings, batches);
}

/** As one frame of the log. Undefined if that is not the way for them. */
export async function logBatches(
  writer: Writer,
  resources: Resources,
  batches: Batch[],
): Promise<Answer[] | undefined> {
  const size = sizeOf(batches);
  if (needsRewrite(resources, await writer.reader.version(), size)) return undefined;
  await writer.makeWay(size);
  let answers: Answer[] | undefined;
  const committed = await writer.commit(async (serving, rule) => {
    const resolved = await resolveBatches(serving, batches);
    answers = resolved.answers;
    return draftUpserts(serving, rule, resolved.upserts);
  });
  return committed ? answers : undefined;
}

async function rewriteWith(writer: Writer, batch: Batch): Promise<Answer> {
  const { layout } = writer.reader;
  const { refusal, deleted } = await writer.rewrite({
    sizing: 'grow',
    deletions: batch.deletions,
    incoming: ({ hash }) => incomingOf(batch, layout, hash),
  });
  return refusal ?? deleted;
}

async function commitBatches(writer: Writer, resources: Resources, batches: Batch[]): Promise<Answer[]> {
  do {
    const answers = await logBatches(writer, resources, batches);
    if (answers) return answers;
  } while (await writer.settle());
  if (batches.length === 1) return [await rewriteWith(writer, batches[0])];
  // Each call is then a commit of its own, and a failure must not be reported to those that are done.
  const answers: Answer[] = [];
  for (const batch of batches) {
    answers.push(...(await commitBatches(writer, resources, [batch]).catch((error: OnyxError) => [error])));
  }
  return answers;
}

/** Deletions and upserts, each batch as one commit. Answers how many records each has deleted. */
export async function write(writer: Writer, resources: Resources, batches: Batch[]): Promise<Answer[]> {
  const refusals = await admitted(writer, batches);
  const isDue = batches.map((batch, index) => !refusals[index] && rowsOf(batch) > 0);
  const due = batches.filter((_, index) => isDue[index]);
  const answers = due.length > 0 ? await commitBatches(writer, resources, due) : [];
  let next = 0;
  return batches.map((_, index) => (isDue[index] ? answers[next++] : (refusals[index] ?? 0)));
}
