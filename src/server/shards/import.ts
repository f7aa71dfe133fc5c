/**
 * An import over shards. Its records are dealt a batch at a time, and padded as an upsert's are. No shard commits until
 * all have been read and checked, so a bad record or a broken connection leaves nothing behind.
 */

import { type ImportOptions, type ImportRecord, OnyxError } from '../../index.js';
import type { Row } from '../calls/message.js';
import { importBatchBytes } from '../calls/protocol.js';
import { checkedRow, mostRowBytes } from '../calls/rows.js';
import type { RemoteSession } from '../client/remote-session.js';
import { mostBytesOf, type Parts, paddedBytes } from './parts.js';
import { lastOf } from './placement.js';
import { count } from './reads.js';
import { allAnswers } from './shard.js';

type Records = Iterable<ImportRecord> | AsyncIterable<ImportRecord>;

/** The larger a batch, the smaller its share of padding. */
const mostBatchRows = 32_768;

/** No shard knows all the ids, so a number is sure to be free only if there are no others. */
async function* numbered(parts: Parts, records: Records): AsyncGenerator<ImportRecord, void> {
  let [position, isNumbering] = [0, false];
  for await (const record of records) {
    if (position === 0) isNumbering = record.id === undefined && (await count(parts, undefined)) === 0;
    if (isNumbering !== (record.id === undefined)) {
      const rule = 'Over shards, records are numbered only if none has an id and the collection is empty.';
      throw new OnyxError('INVALID_ARGUMENT', `${rule} Give every record an id.`);
    }
    yield isNumbering ? { ...record, id: position } : record;
    position++;
  }
}

async function feed(parts: Parts, sessions: RemoteSession[], batch: (Row & { id: string })[]): Promise<void> {
  const { parts: dealt, size } = parts.placement.deal(batch, ({ id }) => id, lastOf);
  const totalBytes = paddedBytes({}, mostBytesOf(batch, size));
  await allAnswers(sessions.map((session, shard) => session.feed({ head: { size }, rows: dealt[shard] }, totalBytes)));
}

export function importRecords(parts: Parts, records: Records, { signal }: ImportOptions = {}): Promise<number> {
  const batchRows = Math.min(mostBatchRows, Math.floor(importBatchBytes / mostRowBytes(parts.settings, true)));
  return parts.inSessions('startImport', async (sessions) => {
    let [batch, done] = [[] as (Row & { id: string })[], 0];
    for await (const record of numbered(parts, records)) {
      if (batch.push(checkedRow(record, done++, parts.settings)) < batchRows) continue;
      await feed(parts, sessions, batch);
      batch = [];
    }
    await feed(parts, sessions, batch);
    // From here on it cannot be abandoned, since one shard may have committed.
    signal?.throwIfAborted();
    await allAnswers(sessions.map((session) => session.finish(true)));
    return done;
  });
}
