import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { bytesOf, file, fixture, load, pipe, read, vectorsOf } from './files.js';

const vectors = Array.from({ length: 12 }, (_, row) => [0, 1, 2, 3].map((column) => (4 * row + column - 9) / 4));
const ids = ['a', 'b', 'c'];
const pairs = ids.map((id, row) => ({ id, vector: vectors[row] }));
const json = (...values) => pipe(values.map((value) => JSON.stringify(value)).join('\n'));

test.each(['lz4-nulls-v1.parquet', 'lz4-nulls-v2.parquet'])('%s has columns that are all null', async (name) => {
  expect(await vectorsOf(fixture(name))).toEqual(vectors);
});

describe("Chroma's reply", () => {
  const included = ['embeddings', 'documents', 'metadatas'];
  const fields = { ids, embeddings: vectors.slice(0, 3), documents: ids, metadatas: ids.map((key) => ({ key })) };
  const records = pairs.map((pair) => ({ ...pair, text: pair.id, metadata: { key: pair.id } }));

  test('to a get has no column "included", even with three records', async () => {
    expect(await read(json({ ...fields, uris: null, data: null, included }))).toEqual(records);
  });

  test('to a query has one more level of lists', async () => {
    const nested = Object.fromEntries(Object.entries(fields).map(([key, list]) => [key, [list]]));
    expect(await read(json({ ...nested, distances: null, included }))).toEqual(records);
  });
});

describe("Qdrant's points", () => {
  const reply = (vectorOf) => ({
    result: { points: pairs.map(({ id, vector }) => ({ id, vector: vectorOf(vector), payload: { box: [1, 2] } })) },
  });

  test('give their one named vector', async () => {
    const records = pairs.map((pair) => ({ ...pair, metadata: { box: [1, 2] } }));
    expect(await read(json(reply((text) => ({ text }))))).toEqual(records);
  });

  test('keep a sparse vector beside it as metadata', async () => {
    const words = { indices: [7], values: [0.5] };
    const [first] = await read(json(reply((text) => ({ text, words }))));
    expect(first).toEqual({ ...pairs[0], metadata: { box: [1, 2], vector: { words } } });
  });

  test('with several named vectors need the flag', async () => {
    const document = reply((text) => ({ text, image: [9] }));
    await expect(read(json(document))).rejects.toThrow(/"vector.text", "vector.image".*--vector-column/);
    expect(await vectorsOf(json(document), { vectorColumn: 'vector.image' })).toEqual([[9], [9], [9]]);
  });
});

test.each([1, 3])("Pinecone's reply to a fetch gives its %i records", async (count) => {
  const some = pairs.slice(0, count);
  const byId = Object.fromEntries(some.map(({ id, vector }) => [id, { id, values: vector, metadata: { n: 1 } }]));
  const records = some.map((pair) => ({ ...pair, metadata: { n: 1 } }));
  expect(await read(json({ vectors: byId, namespace: '', usage: { readUnits: 1 } }))).toEqual(records);
});

test("Pinecone's reply is refused, not taken for one record, if its first vector is damaged", async () => {
  const reply = { vectors: { a: { values: [null, 1] }, b: { values: [1, 2] } }, namespace: '' };
  await expect(read(json(reply))).rejects.toThrow('record 1: value 1 of the vector is missing');
});

describe("OpenAI's batch output", () => {
  const line = (name, ...embeddings) => ({
    id: `batch_req_${name}`,
    custom_id: name,
    response: { status_code: 200, body: { data: embeddings.map((embedding, index) => ({ index, embedding })) } },
    error: null,
  });

  test.each([1, 3])('of %i lines takes custom_id for the id', async (count) => {
    const some = pairs.slice(0, count);
    expect(await read(json(...some.map(({ id, vector }) => line(id, vector))))).toEqual(some);
  });

  test('gives a record for each input of a request', async () => {
    expect(await read(json(line('a', [1], [2])))).toEqual([
      { id: 'a:0', vector: [1] },
      { id: 'a:1', vector: [2] },
    ]);
  });

  test('is refused where a request failed', async () => {
    const failed = { ...line('b'), response: null, error: { message: 'Expired.' } };
    await expect(read(json(line('a', [1]), failed))).rejects.toThrow('line 2: request "b" failed: "Expired."');
  });

  test('can be reached into by a path', async () => {
    const options = { vectorColumn: 'response.body.data[0].embedding' };
    expect(await read(json(line('a', [1])), options)).toMatchObject([{ id: 'a', vector: [1] }]);
  });
});

describe('a dotted flag', () => {
  const row = { doc: { key: 'a', body: 'b', year: 1 }, out: [{ 'v.1': [1, 2] }] };
  const options = { idColumn: 'doc.key', textColumn: 'doc.body', vectorColumn: 'out.0.v.1' };
  const record = { id: 'a', text: 'b', vector: [1, 2], metadata: { doc: { year: 1 } } };
  const quoted = (value) => `"${JSON.stringify(value).replaceAll('"', '""')}"`;

  test.each([
    ['one object', JSON.stringify(row)],
    ['an array', JSON.stringify([row])],
    ['a reply', JSON.stringify({ hits: [row] })],
    ['cells of CSV', `doc,out\n${quoted(row.doc)},${quoted(row.out)}\n`],
  ])('reaches into %s, and leaves the rest as metadata', async (_, content) => {
    expect(await read(pipe(content), options)).toEqual([record]);
  });

  test('finds the records deep in a reply', async () => {
    expect(await read(json({ hits: { hits: pairs } }), { dataset: 'hits.hits' })).toEqual(pairs);
  });

  test('that leads nowhere is refused', async () => {
    await expect(read(json(row, row), { ...options, idColumn: 'doc.id' })).rejects.toThrow('"doc.id"');
    await expect(read(json(row, { ...row, doc: {} }), options)).rejects.toThrow('line 2: it has no id');
  });
});

describe("word2vec's binary format", () => {
  const words = ['Zürich', '2010', '</s>'].map((id, row) => ({ id, vector: vectors[row] }));
  const gensim = readFileSync(fixture('word2vec.bin'));

  test('is read as gensim writes it', async () => {
    expect(await load(fixture('word2vec.bin'))).toMatchObject({ variant: 'word2vec binary', rows: 3, records: words });
    expect(await read(pipe(gzipSync(gensim)))).toEqual(words);
  });

  test('is read with a line feed after each row, over several blocks', async () => {
    const many = Array.from({ length: 3000 }, (_, row) => ({ id: `w${row}`, vector: Array(300).fill(row) }));
    const rows = many.flatMap(({ id, vector }) => [`${id} `, bytesOf(Float32Array.from(vector)), '\n']);
    const found = await read(file('many.bin', Buffer.concat(['3000 300\n', ...rows].map((part) => Buffer.from(part)))));
    expect(JSON.stringify(found)).toBe(JSON.stringify(many));
  });

  test('is refused if it holds fewer or more rows than it promises', async () => {
    await expect(read(pipe(gensim.subarray(0, -3)))).rejects.toThrow('promises 3 rows, but it holds 2');
    await expect(read(pipe(Buffer.concat([gensim, gensim])))).rejects.toThrow('but it holds more');
  });
});

describe("TensorBoard's projector", () => {
  const tensor = file('run_tensors.bytes', bytesOf(Float32Array.from(vectors.slice(0, 3).flat())));

  test('finds the labels beside its .bytes file', async () => {
    file('run_labels.tsv', 'a\nb\nc\n');
    expect(await load(tensor)).toMatchObject({ variant: 'TensorBoard projector', dimensions: 4, records: pairs });
  });

  test('takes several columns of labels, which are not quoted', async () => {
    const labels = file('columns.tsv', 'word\tcount\n"\t1\nb\t2\nc\t3\n');
    const records = ['"', 'b', 'c'].map((id, row) => ({ id, vector: vectors[row], metadata: { count: row + 1 } }));
    expect(await read([tensor, labels])).toEqual(records);
  });

  test('takes the quotes off labels only where all lines have them, as R writes them', async () => {
    const fromR = await read(tensor, { labels: file('r.tsv', '"word"\t"count"\n"a"\t1\n"b \\"c\\""\t2\n"d"\t3\n') });
    expect(fromR.map(({ id, metadata }) => [id, metadata.count])).toEqual([
      ['a', 1],
      ['b "c"', 2],
      ['d', 3],
    ]);
    const mixed = await read(tensor, { labels: file('mixed.tsv', '"a"\nb\nc\n') });
    expect(mixed.map(({ id }) => id)).toEqual(['"a"', 'b', 'c']);
  });

  test('joins labels to vectors that come through a pipe', async () => {
    const source = pipe(vectors.slice(0, 3).join('\n'));
    expect(await read(source, { labels: file('three.tsv', 'a\nb\nc\n') })).toEqual(pairs);
  });

  test('joins labels to a TSV of vectors', async () => {
    const path = file('vectors.tsv', pairs.map(({ vector }) => vector.join('\t')).join('\n'));
    expect(await read(path, { labels: file('three.tsv', 'a\nb\nc\n') })).toEqual(pairs);
    await expect(read(path, { labels: file('two.tsv', 'a\nb\n') })).rejects.toThrow('it has 2 labels');
  });

  test('is refused where the labels leave the shape in doubt', async () => {
    await expect(read(tensor, { labels: file('five.tsv', 'a\nb\nc\nd\ne\n') })).rejects.toThrow('do not divide');
    const labels = file('named.tsv', 'label\na\nb\nc\n');
    await expect(read(tensor, { labels })).rejects.toThrow('--header or --no-header');
    expect(await read(tensor, { labels, header: true })).toEqual(pairs);
  });
});
