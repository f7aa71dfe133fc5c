// Works out what calls of `update` make of the stored records. The reads are the same whether an id exists or not.

import { mapBreathing } from '../../breather.js';
import type { OnyxError } from '../../errors.js';
import { NO_BLOCK } from '../../oram/block-store.js';
import { Bitset } from '../../slots/bitset.js';
import type { PartialRecord } from '../api/types.js';
import { throwFailedEdit } from '../schema/metadata-edit.js';
import { admit, firstRefusal } from '../schema/record.js';
import type { RecordBody } from '../schema/record-body.js';
import { type CheckedUpdate, updated } from '../schema/record-update.js';
import type { Settings } from '../schema/settings.js';
import { encodeSparse } from '../schema/sparse.js';
import type { Serving } from '../serving/serving.js';
import type { Answer, Batch } from './batches.js';
import { NO_DELETIONS } from './outcome.js';

type Result = RecordBody & { vector?: Float32Array };

export interface Updated {
  ids: string[];
  /** For each update, its record's slot and what the record has become, if it is the last to change it. Else padding. */
  slots: Uint32Array;
  results: (Result | undefined)[];
  answers: Answer[];
}

export function resultOf({ id, vector, text, metadata, sparse }: PartialRecord): Result {
  return { id, vector, text, metadataJson: metadata && JSON.stringify(metadata), sparseBytes: encodeSparse(sparse) };
}

/** Whether a result fits depends on what is stored, so a refusal must not end the write early: it would show a hit. */
export function refusalOf(
  settings: Settings,
  updates: CheckedUpdate[],
  records: Map<string, PartialRecord>,
): Promise<OnyxError | undefined> {
  return firstRefusal(updates, ({ id }, position) => {
    const record = records.get(id);
    if (!record) return;
    throwFailedEdit(record);
    admit(resultOf(record), settings, position);
  });
}

/** Updates of one id apply in turn. A call that is refused changes nothing. */
export async function resolveUpdates(
  serving: Serving,
  calls: CheckedUpdate[][],
  withVector: boolean,
): Promise<Updated> {
  const ids = calls.flat().map(({ id }) => id);
  const found = serving.slotsOf(ids);
  const stored = new Map(
    (await serving.fetchWhole(found, withVector)).map((record, position) => [ids[position], record]),
  );
  const changed = new Map<string, PartialRecord>();
  const answers: Answer[] = [];
  for (const updates of calls) {
    const own = new Map<string, PartialRecord>();
    await mapBreathing(updates, (update) => {
      const record = own.get(update.id) ?? changed.get(update.id) ?? stored.get(update.id);
      if (record) own.set(update.id, updated(record, update));
    });
    const refusal = await refusalOf(serving.layout.settings, updates, own);
    if (!refusal) for (const [id, record] of own) changed.set(id, record);
    answers.push(refusal ?? own.size);
  }
  const lastPositions = new Map(ids.map((id, position) => [id, position]));
  const results = await mapBreathing(ids, (id, position) => {
    const record = changed.get(id);
    return record && lastPositions.get(id) === position ? resultOf(record) : undefined;
  });
  return { ids, slots: found.map((slot, position) => (results[position] ? slot : NO_BLOCK)), results, answers };
}

/** Updates that were resolved with their vectors, as upserts of the whole records. */
export function asUpserts({ ids, results }: Updated, dimensions: number): Batch {
  const zeros = new Float32Array(dimensions);
  const records = results.map((result, position) => ({
    id: ids[position],
    vector: result?.vector ?? zeros,
    text: result?.text,
    metadataJson: result?.metadataJson,
    sparseBytes: result?.sparseBytes,
  }));
  return {
    deletions: NO_DELETIONS,
    records,
    wanted: Bitset.where(ids.length, (position) => results[position] !== undefined),
  };
}
