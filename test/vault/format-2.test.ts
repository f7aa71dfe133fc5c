// Today's code opens copies of the committed vaults of format 2, with its default parameters.
import { createHash } from 'node:crypto';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { fileAnchor, open } from '../../src/index.js';
import { startServer } from '../../src/server/index.js';
import { scratchDirectory, seededRandom } from '../support/fixtures.js';
import { PlainDatabase, plainDistance } from '../support/plain-database.js';
import { plainDot } from '../support/plain-ranking.js';
import { startS3Mock } from '../support/s3-mock.js';
import { bucketObjects, expectedIn, FIXTURE_KEY, fixture, inOrder, jsonOf } from './format-2-fixture.js';
import { readVault } from './format-reader.js';

const FILTERS = [{ user: 'ann' }, { labels: 'red' }, { 'info.size': { $gte: 0.5 } }, { when: { $lt: '2021-01-01' } }];
const idsOf = (records) => records.map(({ id }) => id);
const named = (wanted) => expectedIn('directory').find(({ name }) => name === wanted);

/** Where a copy is, and the options that open it. */
async function copyOf(vault) {
  const [scratch, key] = [scratchDirectory(), FIXTURE_KEY];
  if (vault === 'bucket') {
    const mock = await startS3Mock();
    onTestFinished(() => mock.stop());
    for (const [name, body] of bucketObjects()) mock.store(`copy/vault/${name}`, body);
    return ['s3://copy/vault', { key, s3: mock.s3, cacheDir: scratch }];
  }
  cpSync(fixture(vault), join(scratch, vault), { recursive: true });
  if (vault === 'directory') cpSync(fixture('directory.anchor'), join(scratch, 'anchor'));
  return [join(scratch, vault), { key, anchor: fileAnchor(join(scratch, 'anchor')) }];
}

async function withOpened([location, options], use) {
  const database = await open(location, { ...options, create: false });
  return use(database).finally(() => database.close());
}

function plainOf({ settings, records }) {
  const plain = new PlainDatabase(settings.metric);
  plain.write({ upsert: records });
  return plain;
}

async function expectRecords(collection, records) {
  const exported = [];
  for await (const record of collection.export()) exported.push(record);
  expect(inOrder(exported), collection.name).toStrictEqual(records);
  // An export reads the vault, and `get` reads the trees.
  expect(inOrder(await collection.get(idsOf(records))), collection.name).toStrictEqual(records);
}

/** With so few reads, only hints that still mean what they meant find the nearest record. */
async function expectNearest(collection, expected) {
  const [plain, { metric }] = [plainOf(expected), expected.settings];
  const queries = expected.records.filter(({ vector }, position) => position % 6 === 0 && vector.some(Boolean));
  let found = 0;
  for (const { vector } of queries) {
    const [hit] = await collection.search(vector, { k: 1, candidates: 6, rerank: 6, scan: 4096 });
    expect(hit.distance).toBeCloseTo(plainDistance(metric, vector, plain.records.get(hit.id).vector), 3);
    found += Number(hit.distance < plain.search(vector, { k: 1 })[0].distance + 1e-3);
  }
  expect(found, collection.name).toBeGreaterThanOrEqual(0.85 * queries.length);
}

async function expectFiltersAndWords(collection, expected) {
  const { filterFields, autoFilter, textIndex, sparseVectors } = expected.settings;
  const { records } = expected;
  for (const filter of filterFields || autoFilter ? FILTERS : []) {
    expect(await collection.count(filter), collection.name).toBe(plainOf(expected).matching(filter).length);
  }
  if (textIndex) {
    const holders = records.filter(({ text }) => text?.split(' ').includes('w7'));
    expect(holders.length).toBeGreaterThan(0);
    expect(idsOf(await collection.query({ text: 'w7', k: 50 })).sort()).toEqual(idsOf(holders));
  }
  if (sparseVectors) {
    const terms = { indices: [2, 2 ** 32 - 1], values: [1, 0.25] };
    const scores = plainDot(new Map(records.map(({ id, sparse }) => [id, sparse?.terms])), terms, false);
    const [best] = await collection.query({ sparse: { terms }, k: 1 });
    expect([best.score, scores.get(best.id)]).toEqual(Array(2).fill(Math.max(...scores.values())));
  }
}

/** Returns the records that there then are. */
async function change(collection, expected) {
  const [plain, { records, nextId }] = [plainOf(expected), expected];
  if (records.length < 3) return records;
  const [first, second, third] = records;
  const batch = { delete: [first.id], upsert: [{ ...second, id: 'later' }] };
  const updates = [{ id: third.id, text: 'later' }];
  await collection.write(batch);
  await collection.update(updates);
  plain.write(batch);
  plain.update(updates);
  if (nextId === 0) return plain.sorted();
  await collection.import([{ vector: first.vector }]);
  plain.write({ upsert: [{ id: String(nextId), vector: first.vector }] });
  return plain.sorted();
}

test.each(['directory', 'backup', 'bucket'])(
  'format 2: the %s opens whole, searches, and takes writes',
  async (vault) => {
    const [copy, collections, changed] = [await copyOf(vault), expectedIn(vault), new Map()];
    await withOpened(copy, async (database) => {
      expect(await database.listCollections()).toEqual(collections.map(({ name }) => name));
      for (const expected of collections) {
        const collection = await database.collection(expected.name);
        expect((await collection.info()).settings).toMatchObject(expected.settings);
        expect((await collection.verify()).records).toBe(expected.records.length);
        await expectRecords(collection, expected.records);
        await expectNearest(collection, expected);
        await expectFiltersAndWords(collection, expected);
        changed.set(expected.name, await change(collection, expected));
      }
    });
    await withOpened(copy, async (database) => {
      for (const [name, records] of changed) await expectRecords(await database.collection(name), records);
    });
  },
);

test('format 2: a cursor is what docs/format.md says, under a key for ids that has outlived a rotation', async () => {
  const { name, records } = named('cells int8 packed');
  const read = readVault((file) => readFileSync(fixture(`directory/${file}`)), FIXTURE_KEY);
  const key = Buffer.from(read.find((each) => each.name === name).entry.hashKey, 'hex').toString('base64url', 0, 24);
  const cursorOf = (id) => createHash('sha256').update(key).update(id).digest('hex').slice(0, 24);
  const [after, ...later] = idsOf(records).map(cursorOf).sort();
  await withOpened(await copyOf('directory'), async (database) => {
    const page = await (await database.collection(name)).list({ after, limit: 5 });
    expect([...idsOf(page.records).map(cursorOf), page.next]).toEqual([...later.slice(0, 5), later[4]]);
  });
});

test("format 2: the server finds its points, their vectors and their collection's alias", async () => {
  const [location, options] = await copyOf('directory');
  const server = await startServer(location, { ...options, port: 0, logLevel: 'silent' });
  onTestFinished(() => server.close());
  const post = async (path, body) => {
    const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
    return (await (await fetch(`${server.url}/collections/latest/points${path}`, request)).json()).result;
  };
  const points = jsonOf('points');
  expect(await post('', { ids: idsOf(points), with_vector: true })).toEqual(points);
  expect((await post('/query', { query: [0, 0], using: 'image' })).points).toMatchObject([{ id: 7, score: 5 }]);
});

test('a cache that is stale or of another release is made again, and never believed', async () => {
  const [[location, options], expected] = [await copyOf('directory'), named('cells float16 packed')];
  const [cache, stale, random] = [join(location, 'cache'), scratchDirectory(), seededRandom('cache')];
  const use = (work) =>
    withOpened([location, { ...options, trustCache: true }], async (database) =>
      work(await database.collection(expected.name)),
    );
  await use((collection) => collection.count());
  cpSync(cache, stale, { recursive: true });
  const records = await use((collection) => change(collection, expected));
  const files = readdirSync(stale).filter((name) => name !== 'lock');
  const [seals, trees] = [true, false].map((wanted) => files.filter((name) => name.endsWith('.seal') === wanted));
  expect([seals.length, trees.length]).toEqual([1, 2]);

  const restore = (name) => cpSync(join(stale, name), join(cache, name));
  const spoil = (name) => writeFileSync(join(cache, name), random.bytes(readFileSync(join(stale, name)).length));
  const addUnknown = (name) => writeFileSync(join(cache, name.replace(/\w+$/, 'later-part')), 'unknown');
  for (const [names, harm] of [
    [files, restore],
    [trees, restore],
    [seals, spoil],
    [trees, spoil],
    [seals, addUnknown],
  ]) {
    for (const name of names) harm(name);
    await use((collection) => expectRecords(collection, records));
  }
});
