import { describe, expect, test } from 'vitest';
import { plan } from '../../src/index.js';
import { expectRefusal, openForTest, randomVector, scratchDirectory, seededRandom, TINY } from '../support/fixtures.js';
import { collectionIn, exported, MODES } from '../support/modes.js';
import { plainDistance } from '../support/plain-database.js';

const PACKED = { recordLayout: 'packed', maxRecordBytes: undefined };
const noise = (random, length) => random.bytes(length).toString('base64').slice(0, length);
const byId = (records) => records.toSorted((left, right) => (left.id < right.id ? -1 : 1));

function chunks(random, count, first = 0) {
  return Array.from({ length: count }, (_, index) => ({
    id: `chunk ${first + index}`,
    vector: randomVector(random, 8),
    text: noise(random, 20 + random.below(200) + (index % 20 === 0 ? random.below(3000) : 0)),
  }));
}

describe.each(MODES)('in a $mode collection', (mode) => {
  test('a packed record of any size up to the limit is accepted with no setting', async () => {
    const state = await collectionIn(mode, PACKED);
    const { random } = state;
    const sized = (length) => ({ id: `${length}`, vector: state.vector(), text: noise(random, length) });
    const records = [...chunks(random, 20), ...[0, 1, 95, 96, 1017, 1018, 1019, 30_000, 65_531].map(sized)];
    for (const record of records) await state.collection.upsert([record]);
    await expectRefusal(state.collection.upsert([sized(65_532)]), 'TOO_LARGE', /maxRecordBytes is 65536/);
    expect(await state.collection.get(records.map(({ id }) => id))).toEqual(records);
    expect(await (await state.reopen()).get(records.map(({ id }) => id))).toEqual(records);
    expect(await exported(state.collection)).toEqual(byId(records));
  });

  test.each([
    ['float16', 2 ** -11],
    ['int8', 1 / 254],
  ])('%s vectors come back rounded, and distances are exact for those', async (vectorType, error) => {
    const { collection, records, vector } = await collectionIn(mode, { vectorType, metric: 'l2' });
    const [given, query] = [records(30), vector()];
    await collection.upsert(given);
    const hits = await collection.search(query, { k: 30, withVector: true });
    const gaps = hits.flatMap((hit) =>
      [...hit.vector].map((value, axis) => Math.abs(value - given[hit.id].vector[axis])),
    );
    expect(Math.max(...gaps)).toBeGreaterThan(0);
    expect(Math.max(...gaps)).toBeLessThanOrEqual(error * 1.001);
    for (const hit of hits) expect(hit.distance).toBeCloseTo(plainDistance('l2', query, hit.vector), 6);
  });

  test('a value that float16 cannot hold is refused, however it comes', async () => {
    const { collection } = await collectionIn(mode);
    const huge = { id: 'huge', vector: [0, 70_000, 0, 0, 0, 0, 0, 0] };
    await collection.upsert([huge]);
    await expectRefusal(collection.configure({ vectorType: 'float16' }), 'INVALID_ARGUMENT', /70000 at index 1/);
    await collection.update([{ id: 'huge', vector: huge.vector.map((value) => value / 2) }]);
    await collection.configure({ vectorType: 'float16' });
    for (const method of ['upsert', 'import', 'update']) {
      await expectRefusal(collection[method]([huge]), 'INVALID_ARGUMENT', /float16 holds at most ±65504/);
    }
    expect((await collection.get(['huge']))[0].vector[1]).toBe(35_008);
  });
});

test('one huge record makes searches no dearer', async () => {
  const { collection, random, vector } = await collectionIn(MODES[1], {
    recordLayout: 'packed',
    maxRecordBytes: 2 ** 20,
  });
  await collection.import(chunks(random, 200));
  await collection.compact();
  const { query } = await collection.info();
  const huge = { id: 'huge', vector: vector(), text: noise(random, 1e6) };
  await collection.upsert([huge]);
  await collection.compact();
  expect((await collection.info()).query).toEqual(query);
  expect((await collection.search(huge.vector, { k: 1 }))[0].text).toBe(huge.text);
});

test('with little workMemory, passes go range by range and give the same records', async () => {
  const directory = scratchDirectory();
  const open = (workMemory) => openForTest(directory, { workMemory }, { parameters: { ...TINY, smallLimit: 4096 } });
  const random = seededRandom('ranges');
  const roomy = await open(2 ** 30);
  const [first, second] = [chunks(random, 600), chunks(random, 100, 550)];
  const before = await roomy.createCollection('notes', { dimensions: 8, recordLayout: 'packed' });
  await before.import(first);
  await before.upsert(second);
  await before.delete(first.slice(0, 300).map(({ id }) => id));
  await roomy.close();
  const collection = await (await open(40_000)).collection('notes');
  const expected = byId([...first.slice(300, 550), ...second]);
  expect(await exported(collection)).toEqual(expected);
  await collection.compact();
  expect(await exported(collection)).toEqual(expected);
  await collection.configure({ recordLayout: 'padded' });
  expect(await exported(collection)).toEqual(expected);
});

test('an import whose records fill several segments of the spool', async () => {
  const { collection, random, vector } = await collectionIn(MODES[0], {
    recordLayout: 'packed',
    maxRecordBytes: 2 ** 20,
  });
  const records = Array.from({ length: 48 }, (_, id) => ({
    id: `${id}`,
    vector: vector(),
    text: noise(random, 1e6 - id),
  }));
  await collection.import(records);
  expect((await exported(collection)).every(({ id, text }) => text === records[id].text)).toBe(true);
  expect(await collection.count()).toBe(48);
});

test('the settings pick the index, and a new layout brings its own limit', async () => {
  const database = await openForTest();
  const settingsOf = async (collection) => (await collection.info()).settings;
  const make = (name, settings) => database.createCollection(name, { dimensions: 8, ...settings });
  const plain = await make('plain');
  expect(await settingsOf(plain)).toMatchObject({ index: 'cells', vectorType: 'float32', recordLayout: 'padded' });
  expect((await settingsOf(await make('edges', { degree: 8 }))).index).toBe('graph');
  expect((await settingsOf(await make('copy', await settingsOf(plain)))).index).toBe('cells');
  await plain.configure({ recordLayout: 'packed', degree: 16 });
  expect(await settingsOf(plain)).toMatchObject({ index: 'graph', maxRecordBytes: 65_536 });
  await plain.configure({ recordLayout: null, index: null });
  expect(await settingsOf(plain)).toMatchObject({ index: 'cells', maxRecordBytes: 4096 });
  await expectRefusal(make('wrong', { vectorType: 'bfloat16' }), 'INVALID_ARGUMENT', /float32, float16, int8/);
});

test("plan goes by the records' mean size when they are packed, and by their largest when not", () => {
  const request = { count: 1e6, dimensions: 8, meanRecordBytes: 500, largestRecordBytes: 8000 };
  const perRecord = (more) => plan({ ...request, ...more }).disk.vaultBytes / 1e6;
  expect(perRecord()).toBeGreaterThan(8000);
  expect(perRecord({ recordLayout: 'packed' })).toBeLessThan(700);
  expect(() => perRecord({ meanRecordBytes: 9000 })).toThrow(/meanRecordBytes must be between/);
});
