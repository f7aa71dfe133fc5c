/**
 * Records as the rows of a message. A row's body is laid out as a stored record is, so `maxRecordBytes` bounds its size.
 */

import type { Hit, ImportRecord, PartialRecord, QueryHit, Settings, Vector } from '../../index.js';
import {
  admit,
  bodyBytes,
  checkRecord,
  type FullSettings,
  PaddedBody,
  RECORD_HEADER_BYTES,
  type RecordBody,
  recordBodyOf,
  writeBody,
} from '../../sharding.js';
import { badMessage, type Row, rowHeaderBytes } from './message.js';

export const noBody = Buffer.alloc(0);
/** As a row's score, it says that the record came with no id. */
const unnumbered = -1;

function bodyOf(record: RecordBody): Buffer {
  const body = Buffer.alloc(RECORD_HEADER_BYTES + bodyBytes(record));
  writeBody(record, body, 0);
  return body;
}

/** The most that the row of one of a collection's records can take. */
export function mostRowBytes({ maxRecordBytes, dimensions }: Settings, withVector: boolean): number {
  return rowHeaderBytes + RECORD_HEADER_BYTES + maxRecordBytes + (withVector ? 4 * dimensions : 0);
}

/** A record that is to be written. It is refused here just as the library would refuse it, before any shard has seen it. */
export function checkedRow(record: ImportRecord, position: number, settings: Settings): Row & { id: string } {
  const checked = checkRecord(record, position, new Float32Array(settings.dimensions), () => '?');
  admit(checked, settings as FullSettings, position);
  const score = record.id === undefined ? unnumbered : 0;
  return { id: checked.id, body: bodyOf(checked), vector: checked.vector, score };
}

/** A record that was read, or that was not found. */
export function storedRow(record: PartialRecord | undefined, score?: number): Row {
  return record ? { body: bodyOf(recordBodyOf(record)), vector: record.vector, score } : { body: noBody };
}

export function recordOf({ body, vector }: Row): PartialRecord {
  try {
    const record = new PaddedBody(body, 0, body.length).decode();
    return vector ? { ...record, vector } : record;
  } catch {
    throw badMessage();
  }
}

export function recordOrMissing(row: Row): PartialRecord | undefined {
  return row.body.length === 0 ? undefined : recordOf(row);
}

export function recordToWrite(row: Row): ImportRecord {
  const record = recordOf(row) as ImportRecord;
  return row.score === unnumbered ? { ...record, id: undefined } : record;
}

export function hitOf(row: Row): Hit {
  const { id, ...contents } = recordOf(row);
  return { id, distance: row.score as number, ...contents };
}

export function queryHitOf(row: Row): QueryHit {
  const { id, ...contents } = recordOf(row);
  return { id, score: row.score as number, ...contents };
}

export function idRow(id: string): Row {
  return { body: Buffer.from(id) };
}

export function idOf({ body }: Row): string {
  return body.toString();
}

export function vectorRow(vector: Vector): Row {
  return { body: noBody, vector: Float32Array.from(vector) };
}
