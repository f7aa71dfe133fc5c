import { deriveKey, SALT_BYTES } from '../../crypto/keys.js';
import { SealedReader, SealedWriter, type StreamPlace } from '../../crypto/sealed-stream.js';
import { bestEffort } from '../../disk/transfer.js';
import { type Site, secretOf } from '../../vault/site.js';
import type { ImportRecord } from '../api/types.js';
import type { Layout } from '../schema/layout.js';
import { admit, checkRecord } from '../schema/record.js';
import type { CacheDirectory } from '../serving/cache-directory.js';
import type { Version } from '../stored/version.js';
import { type Incoming, rowBytesOf, rowsPerBatch, writeRow } from './incoming.js';
import type { ImportIds } from './numbering.js';

export type RecordSource = Iterable<ImportRecord> | AsyncIterable<ImportRecord>;

export interface SpoolRequest {
  version: Version;
  source: RecordSource;
  ids: ImportIds;
  onRead: (count: number) => void;
}

async function fill(writer: SealedWriter, { version: { layout }, source, ids, onRead }: SpoolRequest): Promise<void> {
  const rowBytes = rowBytesOf(layout);
  const rows = Buffer.alloc(rowsPerBatch(layout) * rowBytes);
  const vector = new Float32Array(layout.settings.dimensions);
  const newId = (): string => ids.newId();
  let start = 0;
  for await (const given of source) {
    const record = checkRecord(given, ids.count, vector, newId);
    admit(record, layout.settings, ids.count);
    writeRow(layout, record, rows, start);
    ids.add(record.id);
    start += rowBytes;
    if (start < rows.length) continue;
    await writer.write(rows);
    rows.fill(0);
    start = 0;
    onRead(ids.count);
  }
  await writer.write(rows.subarray(0, start));
  await writer.finish();
  onRead(ids.count);
}

async function* readBack(place: StreamPlace, count: number, layout: Layout): AsyncGenerator<Buffer> {
  const totalBytes = count * rowBytesOf(layout);
  const reader = new SealedReader(place, totalBytes);
  const buffer = Buffer.alloc(rowsPerBatch(layout) * rowBytesOf(layout));
  for (let done = 0; done < totalBytes; done += buffer.length) {
    const rows = buffer.subarray(0, totalBytes - done);
    await reader.read(rows);
    yield rows;
  }
}

/** Checks an import's records and keeps them in an encrypted file of padded rows, which shows only their number. */
export async function spool(site: Site, cache: CacheDirectory, request: SpoolRequest): Promise<Incoming> {
  const { entry, layout } = request.version;
  await cache.prepare();
  const path = cache.pathOf(request.version, 'spool');
  const key = deriveKey(secretOf(site, entry), 'spool', site.random.bytes(SALT_BYTES));
  const place = { file: await cache.disk.open(path, 'create'), path, key, offset: 0 };
  const close = async (): Promise<void> => {
    await bestEffort(place.file.close());
    await bestEffort(cache.disk.remove(path));
  };
  try {
    await fill(new SealedWriter(place), request);
  } catch (error) {
    await close();
    throw error;
  }
  const { count, hashes, numbered } = request.ids;
  const scan = (): AsyncGenerator<Buffer> => readBack(place, count, layout);
  return { count, rowBytes: rowBytesOf(layout), idHashes: hashes, numbered, scan, close };
}
