import { ByteWriter, ParquetWriter } from 'hyparquet-writer';
import type { StoredRecord } from '../../database/api/types.js';
import { quote } from '../../errors.js';
import { invalid } from '../problems.js';
import { metadataCell } from './text.js';

/** Metadata is a string of JSON, since its keys and their types differ from record to record. */
const schema: ConstructorParameters<typeof ParquetWriter>[0]['schema'] = [
  { name: 'root', num_children: 4 },
  { name: 'id', type: 'BYTE_ARRAY', converted_type: 'UTF8', repetition_type: 'REQUIRED' },
  { name: 'vector', converted_type: 'LIST', repetition_type: 'REQUIRED', num_children: 1 },
  { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
  { name: 'element', type: 'FLOAT', repetition_type: 'REQUIRED' },
  { name: 'text', type: 'BYTE_ARRAY', converted_type: 'UTF8', repetition_type: 'OPTIONAL' },
  { name: 'metadata', type: 'BYTE_ARRAY', converted_type: 'UTF8', repetition_type: 'OPTIONAL' },
];

/** Writes each batch as one row group. */
export async function* parquetChunks(batches: AsyncIterable<StoredRecord[]>): AsyncGenerator<Uint8Array> {
  const bytes = new ByteWriter();
  const writer = new ParquetWriter({ writer: bytes, schema, statistics: false });
  const drain = (): Uint8Array => {
    const written = bytes.getBytes().slice();
    bytes.index = 0;
    return written;
  };
  for await (const records of batches) {
    await writer.write({
      rowGroupSize: records.length,
      columnData: [
        { name: 'id', data: records.map(({ id }) => id) },
        { name: 'vector', data: records.map(({ vector }) => Array.from(vector)), encoding: 'PLAIN' },
        { name: 'text', data: records.map(textOf) },
        { name: 'metadata', data: records.map((record) => metadataCell(record) ?? null) },
      ],
    });
    yield drain();
  }
  await writer.finish();
  yield drain();
}

function textOf({ id, text }: StoredRecord): string | null {
  if (text === undefined || text.isWellFormed()) return text ?? null;
  throw invalid(
    `Record ${quote(id)}`,
    "its text has half of a surrogate pair, which Parquet's UTF-8 cannot hold. Export as JSON Lines.",
  );
}
