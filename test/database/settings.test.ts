import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { rungFor } from '../../src/database/planning/capacity.js';
import { plan } from '../../src/index.js';
import { expectRefusal, openForTest } from '../support/fixtures.js';
import { collectionIn, exported, idsOf, MODES } from '../support/modes.js';

const [SMALL, GRAPH] = MODES;

describe.each(MODES)('configure in $mode mode', (mode) => {
  test('changes every setting but the vectors’ own, and keeps the records', async () => {
    const state = await collectionIn(mode);
    const records = state.records(90).map((record, index) => ({ ...record, metadata: { even: index % 2 === 0 } }));
    await state.collection.upsert(records);
    const before = await exported(state.collection);
    const changes = {
      vectorType: 'float32',
      maxRecordBytes: 20,
      filterFields: { even: 'boolean' },
      maxTags: 3,
      properties: { model: 'm' },
      capacity: 500,
      memory: 9_000_000,
      hintBytes: 3,
      pruningHintBytes: 5,
      degree: 12,
      effort: { candidates: 33 },
    };
    await state.collection.configure(changes);
    const collection = await state.reopen();
    expect((await collection.info()).settings).toEqual({
      dimensions: 8,
      metric: 'cosine',
      index: 'graph',
      recordLayout: 'padded',
      ...changes,
    });
    expect(await exported(collection)).toEqual(before);
    expect((await collection.search(records[4].vector, { filter: { even: true } }))[0].id).toBe('4');
    await expectRefusal(collection.configure({ dimensions: 9 }), 'INVALID_ARGUMENT', /cannot be changed/);
  });

  test('refuses settings that a stored record does not fit', async () => {
    const { collection, vector, records } = await collectionIn(mode);
    await collection.upsert([...records(2), { id: 'odd', vector: vector(), metadata: { size: 'large' } }]);
    const { settings } = await collection.info();
    await expectRefusal(collection.configure({ maxRecordBytes: 10 }), 'TOO_LARGE', /"odd"/);
    await expectRefusal(collection.configure({ filterFields: { size: 'number' } }), 'INVALID_ARGUMENT', /"odd"/);
    await expectRefusal(collection.configure({ capacity: 2 }), 'FULL', /3 records/);
    await expectRefusal(collection.configure({ memory: 1000 }), 'INVALID_ARGUMENT', /at least \d+ bytes/);
    expect((await collection.info()).settings).toEqual(settings);
  });
});

test('bad settings are refused before anything is created', async () => {
  const database = await openForTest();
  const cases = [
    [{ dimensions: 0 }, /dimensions/],
    [{ metric: 'euclid' }, /cosine, l2, dot/],
    [{ filterFields: { a: 'text' } }, /keyword, tags/],
    [{ filterFields: { $a: 'keyword' } }, /cannot name/],
    [{ hintBytes: 9 }, /at most one byte/],
    [{ dimension: 8 }, /"dimension"/],
    [{ memory: 100 }, /Raise memory/],
    [{ memory: 5e6, capacity: 1e6 }, /capacity of 1000000/],
  ];
  for (const [fault, message] of cases)
    await expectRefusal(database.createCollection('c', { dimensions: 8, ...fault }), 'INVALID_ARGUMENT', message);
  expect(await database.listCollections()).toEqual([]);
});

test('capacity doubles to 4,096 and then rises by eighths of a doubling', () => {
  expect([0, 16, 17, 4096, 4097, 8192, 8193, 1e6].map(rungFor)).toEqual([
    16, 16, 32, 4096, 4467, 8192, 8933, 1_048_576,
  ]);
});

test('small budgets work, and the plan is what lies on disk', async () => {
  const settings = { dimensions: 300, maxRecordBytes: 64, memory: 5e6 };
  expect(plan({ ...settings, count: 60_000, memory: 16e6 }).memory.usedBytes).toBeLessThanOrEqual(16e6);
  const state = await collectionIn(SMALL, settings);
  const records = state.records(5000);
  await state.collection.import(records);
  const collection = await state.reopen();
  const { memory, disk, mode } = await collection.info();
  expect([mode, memory.usedBytes <= 5e6]).toEqual(['graph', true]);
  expect(plan({ ...settings, count: 5000 }).disk).toEqual(disk);
  const bytes = readdirSync(state.directory, { recursive: true }).reduce(
    (sum, name) => sum + statSync(join(state.directory, name)).size,
    0,
  );
  expect(bytes / (disk.vaultBytes + disk.treeBytes)).toBeCloseTo(1, 2);
  expect((await collection.search(records[9].vector))[0].id).toBe('9');
});

test('a collection that outgrows its memory while small moves to trees', async () => {
  const { collection, records } = await collectionIn(SMALL, { dimensions: 16, maxRecordBytes: 4096, memory: 8e6 });
  await collection.upsert(records(1000));
  expect((await collection.info()).mode).toBe('small');
  await collection.upsert(records(1100));
  expect((await collection.info()).mode).toBe('graph');
});

test('an import that is too large for workMemory is refused before it is read', async () => {
  const { collection } = await collectionIn(SMALL, {}, { workMemory: 4e6 });
  const source = { [Symbol.iterator]: () => expect.unreachable() };
  await expectRefusal(collection.import(source, { count: 1e6 }), 'TOO_LARGE', /workMemory of at least \d+/);
});

test('an import larger than workMemory is merged in several passes', async () => {
  const { collection, records } = await collectionIn(GRAPH, { maxRecordBytes: 8000 }, { workMemory: 4e6 });
  const old = records(300, 'old');
  await collection.import(old);
  await collection.delete(idsOf(old.filter((_, index) => index % 3 === 0)));
  const fresh = records(900);
  await collection.import(fresh);
  const expected = [...old.filter((_, index) => index % 3 !== 0), ...fresh];
  expect(await exported(collection)).toEqual(expected.sort((left, right) => (left.id < right.id ? -1 : 1)));
});

test('an import that fails or is aborted leaves nothing behind', async () => {
  const { collection, records, directory } = await collectionIn(GRAPH);
  const files = readdirSync(directory, { recursive: true });
  function* failing() {
    yield* records(5);
    throw new RangeError('the source broke');
  }
  await expect(collection.import(failing())).rejects.toThrow('the source broke');
  for (const stopAt of ['reading', 'training', 'writing', 'loading']) {
    const controller = new AbortController();
    const onProgress = ({ phase }) => phase === stopAt && controller.abort();
    await expect(collection.import(records(300), { signal: controller.signal, onProgress })).rejects.toMatchObject({
      name: 'AbortError',
    });
  }
  expect(await collection.count()).toBe(0);
  expect(readdirSync(directory, { recursive: true })).toEqual(files);
});

test('a ready-made graph is checked, and takes the place of the build', async () => {
  const collection = await (await openForTest()).createCollection('c', { dimensions: 2, degree: 4, metric: 'l2' });
  const records = Array.from({ length: 100 }, (_, index) => ({ vector: [index, 0] }));
  const graph = records.map((_, index) => [(index + 1) % 100, (index + 99) % 100]);
  await expectRefusal(collection.import(records, { graph: graph.slice(1) }), 'INVALID_ARGUMENT', /99 nodes/);
  await expectRefusal(
    collection.import(records, { graph: [[100], ...graph.slice(1)] }),
    'INVALID_ARGUMENT',
    /points at 100/,
  );
  await expectRefusal(collection.import(records, { graph: [[1, 2, 3, 4, 5]] }), 'INVALID_ARGUMENT', /Raise degree/);
  const linked = [];
  await collection.import(records, {
    graph,
    onProgress: ({ phase, done }) => phase === 'linking' && done > 0 && linked.push(done),
  });
  expect(linked).toEqual([]);
  expect(idsOf(await collection.search([41.2, 0], { k: 3 }))).toEqual(['41', '42', '40']);
});

test('tune stores the cheapest effort that reaches the recall', async () => {
  const state = await collectionIn(GRAPH, { dimensions: 32, hintBytes: 4 });
  await state.collection.import(state.records(1500));
  const { reached, effort, curve } = await state.collection.tune({
    recall: 0.8,
    queries: Array.from({ length: 20 }, state.vector),
  });
  expect(reached).toBe(true);
  expect(curve[0].recall).toBeLessThan(0.8);
  expect(effort).toEqual(curve.find(({ recall }) => recall >= 0.8).effort);
  expect((await (await state.reopen()).info()).effort).toEqual(effort);
});
