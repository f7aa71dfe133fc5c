import { createHmac } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sha256 } from '../../src/crypto/keys.js';
import { fileAnchor } from '../../src/index.js';
import { shapeOf } from '../../src/search/cells/shape.js';
import { WORDS } from '../../src/search/cells/words.js';
import { Placement } from '../../src/server/shards/placement.js';
import { exported, plainRecords } from '../durability/world.js';
import { KEY, openForTest, randomVector, scratchDirectory, seededRandom } from '../support/fixtures.js';
import { dot, sizesOf, WORDS as WORDS_IN_PAGE } from './format/cells.js';
import { readManifest, readVault } from './format-reader.js';

const DIMENSIONS = 10;
const TEXTS = [undefined, '', 'plain', 'é😀', 'lone \ud800'];
const vaultIn = (directory) => readVault((name) => readFileSync(join(directory, name)), KEY);

function recordsFrom(random, first, count) {
  return Array.from({ length: count }, (_, index) => {
    const number = first + index;
    const metadata = number % 3 ? { group: number % 4 } : undefined;
    return { id: `№${number}`, vector: randomVector(random, DIMENSIONS), text: TEXTS[number % TEXTS.length], metadata };
  });
}

/** Makes every kind of commit, and returns the records that are left. */
async function fill(collection, count) {
  const random = seededRandom(count);
  const [imported, upserted] = [recordsFrom(random, 0, count), recordsFrom(random, count - 2, 5)];
  const unnamed = { vector: randomVector(random, DIMENSIONS) };
  await collection.import([...imported, unnamed]);
  await collection.upsert([upserted[1], ...upserted]);
  await collection.update([
    { id: '№4', text: 'changed' },
    { id: 'absent', text: 'ignored' },
  ]);
  await collection.delete(['№3', 'absent']);
  await collection.deleteWhere({ group: 1 });
  imported[4].text = 'changed';
  const all = [...imported.slice(0, -2), ...upserted, { id: '0', ...unnamed }];
  return plainRecords(all.filter(({ id, metadata }) => id !== '№3' && metadata?.group !== 1));
}

test('a reader written from docs/format.md finds every record, open or closed', async () => {
  const directory = scratchDirectory();
  const database = await openForTest(directory);
  const settings = {
    dimensions: DIMENSIONS,
    index: 'graph',
    filterFields: { group: 'number' },
    properties: { owner: 'é' },
  };
  const expected = [];
  for (const [name, count] of Object.entries({ 'small ✓': 20, graph: 100 })) {
    const records = await fill(await database.createCollection(name, settings), count);
    expected.push({ name, records, nextId: 1, settings: expect.objectContaining(settings) });
  }
  const summary = ({ name, records, nextId, settings }) => ({ name, records: plainRecords(records), nextId, settings });
  expect(vaultIn(directory).map(summary)).toEqual(expected);
  await database.close();
  const [small, graph] = vaultIn(directory);
  expect([small, graph].map(summary)).toEqual(expected);

  expect(small.entry.columns.map(({ name }) => name)).toEqual(['vector', 'record', 'state']);
  expect(graph.entry.columns).toHaveLength(6);
  expect(graph.entry.snapshots[0].bytes).toBeGreaterThan(262_144);
  expect(graph.entry.logs[0].head.frames).toBe(4);
});

test.each(['float16', 'int8'])(
  'it reads packed records and %s vectors, in slots that are used again',
  async (vectorType) => {
    const directory = scratchDirectory();
    const settings = { dimensions: DIMENSIONS, vectorType, recordLayout: 'packed', filterFields: { group: 'number' } };
    const collection = await (await openForTest(directory)).createCollection('packed', settings);
    const random = seededRandom(vectorType);
    const long = (first) =>
      recordsFrom(random, first, 4).map((record, index) => ({
        ...record,
        text: [random.bytes(900).toString('hex'), 'again and '.repeat(300), '\ud800'.repeat(99), 'short'][index],
        metadata: { note: 'note '.repeat(40 * index) },
      }));
    await collection.import(long(500));
    await fill(collection, 100);
    await collection.upsert([...long(501), ...long(600)]);
    await collection.import([{ vector: randomVector(random, DIMENSIONS) }]);
    const [{ records, nextId, entry }] = vaultIn(directory);
    expect(plainRecords(records)).toEqual(await exported(collection));
    expect([records.length, nextId]).toEqual([await collection.count(), 2]);
    expect(entry.arrays.map(({ name }) => name)).toEqual(['tails', 'pages']);
  },
);

const floatsOf = (bytes) => Array.from({ length: bytes.length / 4 }, (_, index) => bytes.readFloatLE(4 * index));
const plus = (left, factor, right) => left.map((value, axis) => value + factor * right[axis]);

function decoded(code, codebook) {
  return [...code].flatMap((byte, part) => {
    const [start, end] = [part, part + 1].map((each) => Math.floor((each * DIMENSIONS) / code.length));
    return codebook.slice(256 * start + byte * (end - start), 256 * start + (byte + 1) * (end - start));
  });
}

test.each(['l2', 'cosine', 'dot'])('hints under %s decode as docs/format.md says', async (metric) => {
  const directory = scratchDirectory();
  const settings = { dimensions: DIMENSIONS, metric, maxRecordBytes: 64, hintBytes: 3, pruningHintBytes: 4 };
  const collection = await (await openForTest(directory)).createCollection('graph', settings);
  const records = recordsFrom(seededRandom(metric), 0, 1000);
  await collection.import(
    records.map((record) => ({ ...record, vector: record.vector.map((value) => 40 * value + 9) })),
  );
  const [{ quantizers, live, entry }] = vaultIn(directory);

  const { cells, spareCells } = entry.description.index;
  const floats = floatsOf(quantizers.subarray(8, -4));
  const [origin, centres, hintBook, pruningBook, neutralBooks] = [1, cells + spareCells, 256, 256, 512].map((vectors) =>
    floats.splice(0, vectors * DIMENSIONS),
  );
  expect([floats.length, neutralBooks.length]).toEqual([0, 512 * DIMENSIONS]);
  expect(quantizers.readUInt32LE(quantizers.length - 4)).toBe(0);
  const errors = [0, 0, 0];
  expect(live).toHaveLength(records.length);
  for (const { vector, column } of live) {
    const hint = column('hint');
    const norm = metric === 'cosine' ? Math.sqrt(dot(vector, vector)) : 1;
    const placed = vector.map((value, axis) => (value / norm - origin[axis]) * 2 ** quantizers.readInt32LE(4));
    const centre = centres.slice((hint.readUInt16LE(0) - 1) * DIMENSIONS, hint.readUInt16LE(0) * DIMENSIONS);
    const length = Buffer.of(0, 0, hint[2], hint[3]).readFloatLE();
    const residual = decoded(hint.subarray(8), hintBook).map((value) => length * value);
    const coarse = plus(centre, 1, residual);
    [centre, coarse, plus(coarse, length, decoded(column('pruningHint'), pruningBook))].forEach((guess, step) => {
      errors[step] += dot(plus(guess, -1, placed), plus(guess, -1, placed));
    });
    const exact = plus(placed, -1, centre);
    const bias = metric === 'dot' ? 0 : dot(exact, exact) + 2 * dot(centre, residual);
    expect(hint.readFloatLE(4)).toBeCloseTo(bias, 3);
    expect(Math.abs(dot(plus(residual, -1, exact), exact))).toBeLessThan(0.01 * dot(exact, exact) + 1e-9);
    const edges = new Uint32Array(Uint8Array.from(column('edges')).buffer).filter((edge) => edge !== 0xffffffff);
    expect(edges.length > 0 && edges.every((edge) => edge < records.length)).toBe(true);
  }
  expect(errors[1]).toBeLessThan(errors[0] / 2);
  expect(errors[2]).toBeLessThan(errors[1] / 2);
});

test('the anchor holds what docs/format.md says', async () => {
  const [directory, path] = [scratchDirectory(), join(scratchDirectory(), 'anchor')];
  const database = await openForTest(directory, { anchor: fileAnchor(path) });
  await fill(
    await database.createCollection('graph', { dimensions: DIMENSIONS, filterFields: { group: 'number' } }),
    70,
  );
  await database.close();

  const file = readFileSync(join(directory, 'manifest-a'));
  const { databaseId, commit, collections } = readManifest(file, KEY);
  const [{ id, logs }] = collections;
  const value = (number, hash, sealed) =>
    Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(number)).buffer), hash, Buffer.of(sealed)]).toString('hex');
  const lines = readFileSync(path, 'utf8').trimEnd().split('\n');
  expect(Object.assign({}, ...lines.map((line) => JSON.parse(line)))).toEqual({
    generation: expect.stringMatching(/^[0-9a-f]{16}$/),
    [`${databaseId}/manifest`]: value(commit, sha256(file.subarray(0, 80)), 0),
    [`${databaseId}/${id}`]: value(logs[0].head.commit, Buffer.from(logs[0].head.hash, 'hex'), 1),
    [`place/${sha256(directory).toString('hex', 0, 16)}`]: value(0, sha256(databaseId), 0),
  });
});

test.each(['padded', 'packed'])('it reads the sparse vectors of %s records', async (recordLayout) => {
  const directory = scratchDirectory();
  const settings = { dimensions: DIMENSIONS, recordLayout, sparseVectors: { é: {}, '': {} } };
  const collection = await (await openForTest(directory)).createCollection('sparse', settings);
  const sparse = { é: { indices: [0, 2 ** 32 - 1], values: [-0.5, 3] }, '': { indices: [], values: [] } };
  const records = recordsFrom(seededRandom('sparse'), 0, 6).map((record) => ({ ...record, sparse }));
  await collection.upsert(records);
  const withoutVectors = (all) => all.map(({ vector, ...contents }) => contents);
  expect(withoutVectors(vaultIn(directory)[0].records)).toEqual(withoutVectors(records));
});

test('the words and the sizes of the cells are those of docs/format.md, which stored hints depend on', () => {
  expect(WORDS.map(({ levels }) => levels)).toEqual(WORDS_IN_PAGE);
  for (const dimensions of [1, 7, 33, 100, 128, 200, 384, 768, 784, 800, 1536, 3072, 16_384]) {
    const hintBytes = Array.from({ length: 400 }, (_, index) => index + 1);
    const shapes = hintBytes.map((bytes) => shapeOf({ dimensions }, 1, { hintBytes: bytes }));
    expect(shapes.map(({ span, width }) => ({ span, width }))).toEqual(
      hintBytes.map((bytes) => sizesOf(dimensions, bytes)),
    );
  }
});

test('a point lies in the shard that docs/format.md says', () => {
  const placement = new Placement(Buffer.from(KEY).toString('base64url'), 7, 2);
  for (const id of Array.from({ length: 20 }, (_, number) => `é${number}`)) {
    const shard = createHmac('sha256', KEY).update(id).digest().readUIntBE(0, 6) % 7;
    expect([placement.shardOf(id), placement.shardOf(`${id}#1`)]).toEqual([shard, shard]);
  }
});

test("the reader imports nothing but its own parts and Node's modules", () => {
  const parts = readdirSync(new URL('format', import.meta.url)).map((name) => `format/${name}`);
  const sources = ['format-reader.ts', ...parts].map((name) => readFileSync(new URL(name, import.meta.url), 'utf8'));
  const imported = sources.flatMap((source) => [...source.matchAll(/from '(.*)'/g)].map(([, name]) => name));
  expect(imported).toContain('node:crypto');
  expect(imported.filter((name) => !/^(node:\w+|\.\/(format\/)?\w+\.js)$/.test(name))).toEqual([]);
});
