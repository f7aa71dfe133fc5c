import { cpSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { generateKey, open } from '../../src/index.js';
import { scratchDirectory } from '../support/fixtures.js';
import { exported, idsOf } from '../support/modes.js';
import { plainMatches } from '../support/plain-database.js';

const fixture = (name) => fileURLToPath(new URL(`../fixtures/format-1/${name}`, import.meta.url));
const expected = JSON.parse(readFileSync(fixture('contents.json'), 'utf8'));
const FILTERS = [
  { user: 'ann' },
  { labels: 'red' },
  { 'info.size': { $gte: 0.5 } },
  { open: false },
  { when: { $lt: '2021-01-01' } },
];

async function openCopy() {
  const directory = scratchDirectory();
  cpSync(fixture('vault'), directory, { recursive: true });
  const database = await open(directory, { key: readFileSync(fixture('test.key')), create: false });
  onTestFinished(() => database.close());
  return database;
}

async function expectWhole(collection, { settings, records: plain }) {
  const records = plain.map((record) => ({ ...record, vector: Float32Array.from(record.vector) }));
  const storage = { index: 'graph', vectorType: 'float32', recordLayout: 'padded' };
  expect((await collection.info()).settings).toEqual({ ...settings, ...storage });
  expect(await exported(collection)).toStrictEqual(records);
  expect(await collection.get(idsOf(records))).toStrictEqual(records);
  for (const filter of FILTERS) {
    const matches = records.filter((record) => plainMatches(record, filter)).length;
    expect(matches).toBeGreaterThan(0);
    expect(await collection.count(filter)).toBe(matches);
  }
}

test.each(Object.keys(expected))('format 1: the collection "%s" opens whole', async (name) => {
  const collection = await (await openCopy()).collection(name);
  expect((await collection.info()).mode).toBe(expected[name].mode);
  expect((await collection.verify()).frames).toBeGreaterThan(3);
  await expectWhole(collection, expected[name]);
  // With one vector read, only hints that still mean what they meant can find the nearest.
  for (const { vector, id } of expected[name].records) {
    const [hit] = await collection.search(vector, { k: 1, candidates: 4, rerank: 1 });
    expect(hit.id).toBe(expected[name].nearest[id]);
  }
});

test('format 1: it can be written to, compacted and given a new key', async () => {
  const database = await openCopy();
  expect(await database.listCollections()).toEqual(Object.keys(expected).sort());
  for (const [name, { records, nextId }] of Object.entries(expected)) {
    const collection = await database.collection(name);
    await collection.upsert([records[0]]);
    await collection.import([{ vector: records[0].vector }]);
    expect(await collection.delete([nextId])).toBe(1);
  }
  await database.rotateKey(generateKey());
  for (const name of Object.keys(expected)) await expectWhole(await database.collection(name), expected[name]);
});
