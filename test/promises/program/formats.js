// A user's program, written against release 1.0.0. Never edit it to make it pass.
import assert from 'node:assert/strict';
import { createReadStream, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as formats from 'onyx-ann/formats';

const [directory] = process.argv.slice(2);
const records = [
  { id: 'a', vector: Float32Array.of(1, 0.5), text: 'first, "quoted"', metadata: { user: 'ann' } },
  { id: 'b', vector: Float32Array.of(-2, 0.25), text: 'Zürich', metadata: { user: 'bo' } },
];

/** @param {import('onyx-ann/formats').VectorReader} reader */
async function readAll(reader) {
  const read = [];
  for await (const record of reader.records()) read.push({ ...record, vector: Float32Array.from(record.vector) });
  await reader.close();
  return read;
}

function fileOf(name, content) {
  writeFileSync(join(directory, name), content);
  return join(directory, name);
}

for (const format of ['jsonl', 'parquet', 'csv', 'npy', 'fbin']) {
  const path = join(directory, `records.${format}`);
  assert.equal(formats.exportFormatOf(path), format);
  const written = await formats.writeRecords(path, records, { count: 2, dimensions: 2, onProgress: () => {} });
  assert.deepEqual([written.format, written.rows], [format, 2]);
  const reader = await formats.openVectors([path], { purpose: 'records' });
  const { bare, dimensions, files } = reader.description;
  assert.deepEqual([bare, dimensions, files.length], [format === 'npy' || format === 'fbin', 2, 1]);
  const { rows, repeatedIds } = await reader.survey();
  assert.deepEqual([rows, repeatedIds], [2, 0]);
  const read = await readAll(reader);
  for (const [row, record] of records.entries()) {
    assert.deepEqual(read[row].vector, record.vector);
    if (!bare) assert.deepEqual([read[row].id, read[row].text], [record.id, record.text]);
    if (format === 'jsonl' || format === 'parquet') assert.deepEqual(read[row].metadata, record.metadata);
  }
}

const table = fileOf('table', 'key\tbody\tpoint\tyear\nk\thello\t[1,2]\t2020\n');
const columns = { idColumn: 'key', textColumn: 'body', vectorColumn: 'point' };
const piped = { name: 'pipe', stream: createReadStream(table) };
assert.deepEqual(
  await readAll(await formats.openVectors(piped, { format: 'tsv', header: true, encoding: 'utf-8', ...columns })),
  [{ id: 'k', text: 'hello', vector: Float32Array.of(1, 2), metadata: { year: 2020 } }],
);
const words = await readAll(await formats.openVectors(fileOf('words.txt', 'cat 1 2\ndog 3 4\n')));
assert.deepEqual([words[1].id, words[1].vector], ['dog', Float32Array.of(3, 4)]);
assert.deepEqual(await formats.readTruth(fileOf('truth.ivecs', Int32Array.of(2, 5, 6))), [Int32Array.of(5, 6)]);
await assert.rejects(formats.readGraph(fileOf('graph', 'no')), { name: 'OnyxError' });
assert(
  formats.importFormats.includes('hdf5') &&
    formats.exportFormats.includes('csv') &&
    formats.fileLimits.columns >= 20_000,
);
