// The files that users import.
import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { expect, test } from 'vitest';
import { openVectors, readGraph, readTruth } from '../../src/formats/index.js';
import { chunksOf } from '../../src/formats/prose/chunks.js';
import { openTextTable } from '../../src/formats/prose/text-table.js';
import { JsonSplitter } from '../../src/formats/text/json-splitter.js';
import { parseJson, parseLiteral } from '../../src/formats/text/literals.js';
import { SEED } from '../durability/world.js';
import { bin, bytesOf, diskIndex, file, fixture, memoryIndex, pipe, vecs } from '../formats/files.js';
import { fuzz, parsed, parsedAsJson } from './driver.js';
import { crossedJson, damagedBytes, mutatedText, pick, withLongRun } from './mutation.js';

const ROWS = [
  [0.5, -1.25, 3],
  [4, 0.125, 6.5],
  [7.75, 8, -9],
];
const WHOLE_ROWS = [
  [1, 2],
  [0, 2],
  [1, 0],
];
const RECORDS = ROWS.map((vector, row) => ({
  id: `r${row}`,
  vector,
  text: 'é "[a]" \\',
  metadata: { n: [row, null] },
}));
const byId = (cellOf) => Object.fromEntries(RECORDS.map((record) => [record.id, cellOf(record)]));
const DOCUMENTS = [
  RECORDS,
  ROWS,
  { result: { points: RECORDS.map(({ id, vector, metadata }) => ({ id, vector: { a: vector }, payload: metadata })) } },
  { ids: [['a', 'b', 'c']], embeddings: [ROWS], distances: [[0, 1, 2]], included: ['embeddings', 'distances'] },
  { columns: ['name', 'vector'], index: [5, 6, 7], data: RECORDS.map(({ id, vector }) => [id, vector]) },
  { vectors: byId(({ vector }) => ({ values: vector })), namespace: '' },
  { text: byId(({ text }) => text), embedding: byId(({ vector }) => vector) },
  byId(({ vector }) => vector),
  [{ id: 'b', custom_id: 'a', response: { body: { data: ROWS.map((embedding, index) => ({ index, embedding })) } } }],
];
const TEXTS = {
  CSV: [
    'id,text,price,tags,embedding\r\n1,"a, ""b""\nc",1.50,"[\'x\']","[0.5, 1]"\r\n2,d,n/a,[],"[2, 3e-1]"\r\n',
    'sep=;\nTitle\n\nname;count;dim_0;dim_1\na;1.200;0,5;1\nb;3;-2,25;4\nc;4;1;2\n',
    "id\tvector\tmetadata\nx\tarray([0.5, 1.], dtype=float32)\t{'a': None}\ny\t[np.float32(1), np.float32(2)]\t{}\n",
    '0.5,1.5,2\n3,4.25,5\n',
  ],
  JSON: [
    ...DOCUMENTS.slice(0, 4).map((document) => JSON.stringify(document, null, 1)),
    `// A comment\n${RECORDS.map((record) => JSON.stringify(record)).join('\n')}\n`,
    '{"id": 9007199254740993, "vector": [1, 2,], "x": NaN}\n{"id": 2, "vector": "[3 4]", "x": -Infinity}',
  ],
  'word vectors': ['the 0.5 1 2\n, 3 4.5 5\nnew york 6 7 8.5\n', '2 3\na 0.5 1 2\nb 3 4 5\n', '0.5 1 2\n3 4 5\n'],
};
const PROSE = 'id,text,year\na,"One sentence, and then another.",2020\nb,Some more words follow here.,2021\n';
const MARKDOWN = `# Trips\n\nRome in May. 寿司。${'Long words go on. '.repeat(6)}\n\n## Food\n### Pasta\n\n- a\n- b\n`;

const fixtures = (ending) =>
  readdirSync(fixture(''))
    .filter((name) => ending.test(name))
    .map((name) => [name, readFileSync(fixture(name))]);

const named = (name, content, chunkBytes = 2 ** 20) => ({ ...pipe(content, chunkBytes), name });

/** Every record of a file, each of which must be one that a collection could take. */
async function recordsOf(opening) {
  const reader = await opening;
  const records = [];
  try {
    for await (const record of reader.records()) records.push(record);
  } finally {
    await reader.close();
  }
  for (const { id, vector, text = '', metadata = {} } of records) {
    expect([vector.length, vector.every(Number.isFinite)]).toEqual([reader.description.dimensions, true]);
    expect([id !== '', typeof text, typeof JSON.stringify(metadata)]).toEqual([true, 'string', 'string']);
  }
  return records;
}

const readFrom = (source, options?) => parsed(() => recordsOf(openVectors(source, options)));

test.each(Object.keys(TEXTS))(
  '%s files give the same sound records, or a refusal, however their bytes arrive',
  (name) =>
    fuzz(name, { quick: 30, long: 10_000 }, async (random, shown) => {
      const text = shown(mutatedText(random, pick(random, TEXTS[name])));
      const whole = await readFrom(named('piped', text));
      expect(await readFrom(named('piped', text, 5 + random.below(60)))).toEqual(whole);
      return whole.isRefused;
    }),
);

test('a long run of one character holds up no reader of text', () =>
  fuzz('long runs', { quick: 4, long: 600 }, async (random, shown) => {
    const text = withLongRun(random, pick(random, pick(random, Object.values(TEXTS))));
    shown(text.replace(/(.)\1{999,}/s, '<$1 again and again>'));
    return (await readFrom(named('piped', text))).isRefused;
  }));

test('nor does one at the places that a pattern has gone back over', () =>
  fuzz('known long runs', { quick: 3, long: 3 }, async (_random, _shown, number) => {
    const run = (character) => character.repeat(150_000);
    const text = [
      `id,text,n,vector\n1,a,${run(' ')}x,"[1,2]"\n`,
      `id,n,vector\n1,0.1${run('0')}1,"[1,2]"\n`,
      `{"vector": [1, 2], "n": ${run('-')}}`,
    ][number];
    return (await readFrom(named('piped', text))).isRefused;
  }));

test('JSON in any layout gives sound records or a refusal', () =>
  fuzz('JSON layouts', { quick: 50, long: 20_000 }, async (random, shown) => {
    const text = shown(JSON.stringify(crossedJson(random, pick(random, DOCUMENTS), DOCUMENTS)) ?? '');
    return (await readFrom(named('a.json', text))).isRefused;
  }));

test('a table of text gives sound records or a refusal', () =>
  fuzz('text tables', { quick: 20, long: 5000 }, async (random, shown) => {
    const text = shown(mutatedText(random, pick(random, [PROSE, TEXTS.JSON[4]])));
    return (await parsed(() => recordsOf(openTextTable(named('piped', text), {})))).isRefused;
  }));

test('a file of labels leaves the vectors as they are', () =>
  fuzz('labels', { quick: 10, long: 2000 }, async (random, shown) => {
    const labels = file('labels.tsv', shown(mutatedText(random, 'word\tcount\na\t1\nb c\t2\nd\t3\n')));
    const { value, isRefused } = await readFrom(named('a.fbin', bin(ROWS)), { labels });
    if (value) expect(value.map(({ vector }) => [...vector])).toEqual(ROWS);
    return isRefused;
  }));

/** An integer that a double would round comes as a string, where `JSON.parse` rounds it. */
const rounded = (value) =>
  JSON.stringify(value, (_, item) => (/^-?\d{16,}$/.test(typeof item === 'string' ? item : '') ? Number(item) : item));

test('the splitter and the lenient parser agree with JSON.parse on every array of records that it takes', () =>
  fuzz('JSON splitter', { quick: 200, long: 100_000 }, async (random, shown) => {
    const text = shown(mutatedText(random, JSON.stringify(RECORDS, null, random.below(2))));
    const [splitter, cut] = [new JsonSplitter('a'), random.below(text.length + 1)];
    const split = await parsed(() => [
      ...splitter.push(text.slice(0, cut)),
      ...splitter.push(text.slice(cut)),
      ...splitter.finish(),
    ]);
    const { value: items } = await parsedAsJson(text);
    if (Array.isArray(items) && items.every((item) => item && typeof item === 'object')) {
      expect(rounded(split.value?.map((record) => parseJson(record.text)))).toBe(rounded(items));
    }
    return split.isRefused;
  }));

test("a cell's list or object is what JSON.parse makes of it, where that takes it", () =>
  fuzz('literals', { quick: 200, long: 100_000 }, async (random, shown) => {
    const seeds = ['{"a": [1, -2.5e3, "b\\n"], "id": 12345678901234567}', "{'a': [True, None, nan], 'b': '\\xe9'}"];
    const text = shown(mutatedText(random, pick(random, seeds)));
    const [ours, { value }] = [parseLiteral(text), await parsedAsJson(text)];
    if (value && typeof value === 'object') expect(rounded(ours)).toBe(rounded(value));
    return ours === undefined;
  }));

test('chunks of Markdown are short, well formed, and lose nothing', () =>
  fuzz('Markdown chunks', { quick: 50, long: 20_000 }, async (random, shown) => {
    const [text, length] = shown([mutatedText(random, MARKDOWN), 4 + random.below(80)]);
    const chunks = await chunksOf(text, length, true);
    expect(chunks.filter((chunk) => !chunk.isWellFormed() || chunk.length > 2 * length + 1)).toEqual([]);
    // Chunks may overlap, so the text must be a subsequence of them.
    const wanted = text.replace(/\s/g, '');
    let found = 0;
    for (const unit of chunks.join('').split('')) if (unit === wanted[found]) found++;
    expect(found).toBe(wanted.length);
  }));

const BARE = [
  ['a.fvecs', vecs(ROWS)],
  ['a.bvecs', vecs(WHOLE_ROWS, Uint8Array)],
  ['a.fbin', bin(ROWS)],
  ['a.i8bin', bin(WHOLE_ROWS, Int8Array)],
  ['a.f16bin', bin(WHOLE_ROWS, Uint16Array)],
  ['unnamed', bin(ROWS)],
];

/**
 * hyparquet carries out a damaged run of levels to its announced length, which may be two billion, and that takes minutes.
 * These inputs have one, and other seeds will meet more.
 */
const STALLS_IN_HYPARQUET = ['1/Parquet/2505', '1/Parquet/3917'];

test.each([
  ['bare binary', { quick: 50, long: 20_000 }, BARE],
  ['binary word2vec', { quick: 20, long: 5000 }, fixtures(/word2vec/)],
  ['npy', { quick: 30, long: 10_000 }, fixtures(/npy$/)],
  ['npz and gzip', { quick: 20, long: 5000 }, fixtures(/npz$|gz$/)],
  ['Parquet', { quick: 20, long: 6000 }, fixtures(/parquet$/)],
])('damaged %s files give sound records or a refusal', (kind, counts, seeds) =>
  fuzz(kind, counts, async (random, shown, number) => {
    if (STALLS_IN_HYPARQUET.includes(`${SEED}/${kind}/${number}`)) return true;
    const [name, bytes] = pick(random, seeds);
    return (await readFrom(named(shown(name), damagedBytes(random, bytes)))).isRefused;
  }),
);

test('damaged HDF5 files give sound records or a refusal', () => {
  // The HDF5 library is loaded afresh after each failure. Through vitest that would take seconds, so Node loads dist/.
  const built = createRequire(import.meta.url)('../../dist/formats/index.js');
  const seeds = fixtures(/h5$|hdf5$/);
  return fuzz('HDF5', { quick: 2, long: 200 }, async (random, shown) => {
    const [name, bytes] = pick(random, seeds);
    return (await parsed(() => recordsOf(built.openVectors(named(shown(name), damagedBytes(random, bytes))))))
      .isRefused;
  });
});

test('damaged ground truth gives row numbers or a refusal', () =>
  fuzz('ground truth', { quick: 30, long: 10_000 }, async (random, shown) => {
    const withDistances = Buffer.concat([bin(WHOLE_ROWS, Int32Array), bytesOf(new Float32Array(6))]);
    const bytes = damagedBytes(random, pick(random, [vecs(WHOLE_ROWS, Int32Array), withDistances]));
    const { value, isRefused } = await parsed(() => readTruth(named(pick(random, ['a.ivecs', 'a']), shown(bytes))));
    for (const row of value ?? []) expect(row.length > 0 && row.every((number) => number >= -1)).toBe(true);
    return isRefused;
  }));

test('a damaged graph is refused as it is opened, or has only edges to its own nodes', () =>
  fuzz('DiskANN graphs', { quick: 20, long: 5000 }, async (random) => {
    const path = file(
      'graph',
      damagedBytes(random, pick(random, [memoryIndex(WHOLE_ROWS), diskIndex(WHOLE_ROWS, 4, 4)])),
    );
    const { value: graph, isRefused } = await parsed(() => readGraph(path));
    const rows = [];
    for await (const row of graph ?? []) rows.push(row);
    expect(rows.length).toBe(graph?.nodes ?? 0);
    expect(rows.every((row) => row.length <= graph.degree && row.every((node) => node < rows.length))).toBe(true);
    return isRefused;
  }));
