// An import's size is often not known until it ends. So its first records are held in memory, to see whether it is small.

import { dismiss, iteratorOf } from '../../abortable.js';
import { PADDING_ID, PADDING_RECORD } from '../api/sharding.js';
import type { ImportRecord, Metadata } from '../api/types.js';
import { admit, type CheckedRecord, checkRecord } from '../schema/record.js';
import type { Settings } from '../schema/settings.js';
import { decodeSparse } from '../schema/sparse.js';
import type { RecordSource } from './spool.js';

/** Its id is undefined if it has yet to be numbered. */
export type EarlyRecord = Omit<CheckedRecord, 'id'> & { id: string | undefined };

export interface Ahead {
  early: EarlyRecord[];
  /** All of the source's records, from the first. Reading it empties `early`. */
  all: RecordSource;
  /** Lets the source clean up, if `all` was not read to its end. */
  dismiss(): void;
}

async function* resumed(early: EarlyRecord[], rest?: AsyncIterator<ImportRecord>): AsyncGenerator<ImportRecord, void> {
  for (const { id, vector, text, metadataJson, sparseBytes } of early.splice(0)) {
    const record = {
      id,
      vector,
      text,
      metadata: metadataJson ? (JSON.parse(metadataJson) as Metadata) : undefined,
      sparse: decodeSparse(sparseBytes),
    };
    yield id === PADDING_ID ? PADDING_RECORD : record;
  }
  if (rest) yield* { [Symbol.asyncIterator]: () => rest };
}

/** Checks and copies up to `most` records, and one more if there is one. */
export async function readAhead(source: RecordSource, settings: Settings, most: number): Promise<Ahead> {
  const iterator = iteratorOf(source);
  const ahead = { early: [] as EarlyRecord[], dismiss: () => dismiss(iterator) };
  try {
    for (let position = 0; position <= most; position++) {
      const step = await iterator.next();
      if (step.done) return { ...ahead, all: resumed(ahead.early) };
      const record = checkRecord(step.value, position, new Float32Array(settings.dimensions), () => '');
      admit(record, settings, position);
      ahead.early.push(step.value.id === undefined ? { ...record, id: undefined } : record);
    }
  } catch (error) {
    ahead.dismiss();
    throw error;
  }
  return { ...ahead, all: resumed(ahead.early, iterator) };
}
