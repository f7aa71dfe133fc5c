/**
 * An export, as a stream of messages. Its last one says so, since a stream that was cut must not pass for all the records.
 */

import { OnyxError, type StoredRecord } from '../../index.js';
import { chunkBytes, type Message, type Row, rowBytes } from './message.js';
import { recordOf, storedRow } from './rows.js';

interface Head {
  isLast?: boolean;
}

export async function* exportMessages(records: AsyncIterable<StoredRecord>): AsyncGenerator<Message<Head>, void> {
  let [rows, bytes] = [[] as Row[], 0];
  for await (const record of records) {
    rows.push(storedRow(record));
    bytes += rowBytes(rows[rows.length - 1]);
    if (bytes < chunkBytes) continue;
    yield { head: {}, rows };
    [rows, bytes] = [[], 0];
  }
  yield { head: { isLast: true }, rows };
}

export async function* exportedRecords(messages: AsyncIterable<Message<Head>>): AsyncGenerator<StoredRecord, void> {
  let isWhole = false;
  for await (const { head, rows } of messages) {
    isWhole ||= head.isLast === true;
    for (const row of rows) {
      const { id, vector, ...contents } = recordOf(row);
      yield { id, vector: vector as Float32Array, ...contents };
    }
  }
  if (!isWhole) throw new OnyxError('IO', 'The export was cut short. Run it again.');
}
