import { OnyxError } from '../../errors.js';
import { NO_BLOCK } from '../../oram/block-store.js';
import type { PartialRecord } from '../api/types.js';
import { admit } from '../schema/record.js';
import type { RecordBody } from '../schema/record-body.js';
import { type CheckedUpdate, updated } from '../schema/record-update.js';
import type { Serving } from '../serving/serving.js';
import type { Draft } from './draft.js';

/** What each record that exists becomes, at the position of its first update. Updates of one id apply in turn. */
function resultsOf(updates: CheckedUpdate[], found: (PartialRecord | undefined)[]): (RecordBody | undefined)[] {
  const firstOfId = new Map<string, number>();
  const results: (PartialRecord | undefined)[] = updates.map(() => undefined);
  updates.forEach((update, position) => {
    const first = firstOfId.get(update.id) ?? position;
    const record = results[first] ?? found[position];
    firstOfId.set(update.id, first);
    results[first] = record && updated(record, update);
  });
  return results.map(
    (record) =>
      record && { id: record.id, text: record.text, metadataJson: record.metadata && JSON.stringify(record.metadata) },
  );
}

/** Whether a result fits depends on what is stored, so a refusal must not end the write early: it would show a hit. */
function refusalOf({ layout }: Serving, bodies: (RecordBody | undefined)[]): OnyxError | undefined {
  try {
    for (const [position, body] of bodies.entries()) if (body) admit(body, layout.settings, position);
    return undefined;
  } catch (error) {
    if (error instanceof OnyxError) return error;
    throw error;
  }
}

/** The same reads and writes of the record store for each update, whether its id exists or not. */
export async function draftUpdates(serving: Serving, updates: CheckedUpdate[]): Promise<Draft> {
  const found = serving.slotsOf(updates.map(({ id }) => id));
  const bodies = resultsOf(updates, await serving.fetch(found));
  const refusal = refusalOf(serving, bodies);
  const slots = found.map((slot, position) => (bodies[position] && !refusal ? slot : NO_BLOCK));
  const { cells } = await serving.resident.records.draft(serving.recordBlocks, slots, bodies);
  const { offset, bytes } = serving.layout.record;
  const groups = [{ offset, width: bytes, slots, rows: cells }];
  const changes = { deletedSlots: new Uint32Array(0), deletedBitmap: new Uint8Array(0), groups };
  return { changes, inserted: 0, overwrites: true, count: slots.filter((slot) => slot !== NO_BLOCK).length, refusal };
}
