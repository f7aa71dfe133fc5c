// An import is read once, but a rewrite makes several passes. So its records are checked, and kept in encrypted files.
import { deriveKey, SALT_BYTES } from '../../crypto/keys.js';
import { SealedReader, SealedWriter, type StreamPlace } from '../../crypto/sealed-stream.js';
import { bestEffort } from '../../promises.js';
import { type Site, secretOf } from '../../vault/site.js';
import type { ImportRecord } from '../api/types.js';
import type { Layout } from '../schema/layout.js';
import { admit, checkRecord } from '../schema/record.js';
import type { CacheDirectory } from '../serving/cache-directory.js';
import type { Version } from '../stored/version.js';
import { type Incoming, writeRow } from './incoming.js';
import type { ImportIds } from './numbering.js';
import { PackedSpool } from './packed-spool.js';
import { rowBytesOf, rowsPerBatch } from './row-source.js';

export type RecordSource = Iterable<ImportRecord> | AsyncIterable<ImportRecord>;

export interface SpoolRequest {
  version: Version;
  source: RecordSource;
  ids: ImportIds;
  onRead: (count: number) => void;
}

async function fill(writer: SealedWriter, packed: PackedSpool, request: SpoolRequest): Promise<void> {
  const { version, source, ids, onRead } = request;
  const { layout } = version;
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
    if (layout.pages && packed.add(record)) await packed.drain();
    start += rowBytes;
    if (start < rows.length) continue;
    await writer.write(rows);
    if (!layout.pages) rows.fill(0);
    start = 0;
    onRead(ids.count);
  }
  await writer.write(rows.subarray(0, start));
  await writer.finish();
  await packed.finish();
  onRead(ids.count);
}

async function* readBack(place: StreamPlace, count: number, layout: Layout): AsyncGenerator<Buffer, void, undefined> {
  const totalBytes = count * rowBytesOf(layout);
  const reader = new SealedReader(place, totalBytes);
  const buffer = Buffer.alloc(rowsPerBatch(layout) * rowBytesOf(layout));
  for (let done = 0; done < totalBytes; done += buffer.length) {
    const rows = buffer.subarray(0, totalBytes - done);
    await reader.read(rows);
    yield rows;
  }
}

export async function spool(site: Site, cache: CacheDirectory, request: SpoolRequest): Promise<Incoming> {
  const { version, ids } = request;
  const { entry, layout } = version;
  const places: StreamPlace[] = [];
  const create = async (part: string): Promise<StreamPlace> => {
    const path = cache.pathOf(version, part);
    const key = deriveKey(secretOf(site, entry), 'spool', site.random.bytes(SALT_BYTES));
    places.push({ file: await cache.disk.open(path, 'create'), path, key, offset: 0 });
    return places[places.length - 1];
  };
  const close = async (): Promise<void> => {
    for (const { file, path } of places) {
      await bestEffort(file.close());
      await bestEffort(cache.disk.remove(path));
    }
  };
  await cache.prepare();
  try {
    const rows = await create('spool');
    const packed = new PackedSpool(layout.pages && (await create('packed-spool')));
    await fill(new SealedWriter(rows), packed, request);
    const { count, hashes, nextId } = ids;
    const scan = (): AsyncGenerator<Buffer, void, undefined> => readBack(rows, count, layout);
    return { count, rowBytes: rowBytesOf(layout), idHashes: hashes, packed, nextId, scan, close };
  } catch (error) {
    await close();
    throw error;
  }
}
