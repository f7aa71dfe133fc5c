/** Writes records in batches of a few megabytes: `encode` turns batches into bytes, and a `Target` takes the bytes. */
import type { Writable } from 'node:stream';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { untilAborted } from '../abortable.js';
import type { StoredRecord } from '../database/api/types.js';
import { recordBytes } from '../database/schema/record.js';
import { OnyxError, quote } from '../errors.js';
import { extensionOf } from './detect.js';
import { matrixHeader } from './export/matrix.js';
import { fileTarget, streamTarget } from './export/target.js';
import { csvHeader, csvLine, jsonLine } from './export/text.js';
import { figure, invalid } from './problems.js';
import { reporterOf } from './progress.js';
import { type ExportFormat, exportFormats, type WriteOptions, type Written } from './types.js';

/** What has been written so far. */
interface Tally {
  rows: number;
  dimensions: number | undefined;
  guardedCells: number;
}

const batchBytes = 4 * 2 ** 20;

/** The format that a file's name asks for. A further `.gz` is allowed, and an unknown extension is refused. */
export function exportFormatOf(path: string): ExportFormat {
  const extension = extensionOf(path);
  if (extension === '' || extension === 'ndjson') return 'jsonl';
  const format = exportFormats.find((known) => known === extension);
  if (format) return format;
  throw invalid(
    path,
    `.${extension} is not a format that can be written. Use one of ${exportFormats.join(', ')}, as the extension or as --format.`,
  );
}

/**
 * Writes records to a path or a stream. A file appears under its name only when it is complete, replacing any that was
 * there, and is gzipped if the name ends in `.gz`. A stream is left open, and its own errors (`EPIPE`) pass unchanged.
 */
export async function writeRecords(
  target: string | Writable,
  records: AsyncIterable<StoredRecord> | Iterable<StoredRecord>,
  options: WriteOptions = {},
): Promise<Written> {
  const isPath = typeof target === 'string';
  const format = options.format ?? (isPath ? exportFormatOf(target) : 'jsonl');
  if (!exportFormats.includes(format)) {
    throw new OnyxError(
      'INVALID_ARGUMENT',
      `${quote(format)} cannot be written. --format takes ${exportFormats.join(', ')}.`,
    );
  }
  const packed = isPath && /\.gz$/i.test(target);
  const output = isPath ? await fileTarget(target) : streamTarget(target, options.signal);
  try {
    const counted = format === 'npy' || format === 'fbin';
    const rewrite = packed ? undefined : output.rewrite;
    if (counted && !rewrite && options.count === undefined) {
      throw new OnyxError(
        'INVALID_ARGUMENT',
        `${format} begins with the number of records. Give count, or write to a plain file.`,
      );
    }
    const tally: Tally = { rows: 0, dimensions: options.dimensions, guardedCells: 0 };
    for await (const chunk of encode(format, batchesOf(records, tally, options), tally, options.count ?? 0)) {
      // Gzip members that follow one another are one gzip file.
      await output.write(packed ? await promisify(gzip)(chunk) : chunk);
    }
    if (counted && rewrite) await rewrite(matrixHeader(format, tally.rows, tally.dimensions ?? 0));
    else if (counted && tally.rows !== options.count) {
      throw new OnyxError(
        'INVALID_ARGUMENT',
        `There were ${figure(tally.rows)} records, not the ${options.count} announced. Export again.`,
      );
    }
    options.signal?.throwIfAborted();
    await output.commit();
    const { rows, guardedCells } = tally;
    return guardedCells > 0 ? { format, rows, guardedCells } : { format, rows };
  } catch (error) {
    await output.discard().catch(() => {});
    throw error;
  }
}

async function* batchesOf(
  records: AsyncIterable<StoredRecord> | Iterable<StoredRecord>,
  tally: Tally,
  { signal, onProgress }: WriteOptions,
): AsyncGenerator<StoredRecord[]> {
  const report = reporterOf(onProgress);
  let batch: StoredRecord[] = [];
  let bytes = 0;
  for await (const record of signal ? untilAborted(records, signal) : records) {
    tally.dimensions ??= record.vector.length;
    if (record.vector.length !== tally.dimensions) {
      throw invalid(
        `Record ${quote(record.id)}`,
        `its vector has ${record.vector.length} dimensions, not ${tally.dimensions}. All must be alike.`,
      );
    }
    tally.rows++;
    batch.push(record);
    bytes += 4 * record.vector.length + recordBytes(record) + 64;
    if (bytes < batchBytes) continue;
    yield batch;
    report(tally.rows);
    [batch, bytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
  report(tally.rows);
}

async function* encode(
  format: ExportFormat,
  batches: AsyncIterable<StoredRecord[]>,
  tally: Tally,
  count: number,
): AsyncGenerator<Uint8Array> {
  if (format === 'parquet') {
    yield* (await import('./export/parquet.js')).parquetChunks(batches);
    return;
  }
  // A matrix's header waits for the first vector, which gives the dimensions.
  const header = (): Buffer => {
    if (format === 'npy' || format === 'fbin') return matrixHeader(format, count, tally.dimensions ?? 0);
    return Buffer.from(format === 'csv' ? csvHeader : '');
  };
  const lineOf = (record: StoredRecord): string =>
    format === 'csv' ? csvLine(record, () => tally.guardedCells++) : jsonLine(record);
  let begun = false;
  for await (const batch of batches) {
    if (!begun) yield header();
    begun = true;
    if (format === 'jsonl' || format === 'csv') yield Buffer.from(batch.map(lineOf).join(''));
    else yield Buffer.concat(batch.map(({ vector }) => new Uint8Array(new Float32Array(vector).buffer)));
  }
  if (!begun) yield header();
}
