import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Scanner } from '../../src/database/stored/scanner.js';
import { plan } from '../../src/index.js';
import { Shelves } from '../../src/search/filter/outlines/shelves.js';
import { randomFilter, randomMetadata } from '../support/filter-samples.js';
import { expectRefusal, seededRandom } from '../support/fixtures.js';
import { collectionIn, exported, idsOf, MODES } from '../support/modes.js';
import { plainMatches } from '../support/plain-database.js';
import { ALL_PATHS, pathsMatch, randomObject, randomPathFilter } from '../support/plain-paths.js';

const [SMALL, LARGE] = MODES;
const LONG = 'A long passage. '.repeat(20);

/** A collection with one record for each metadata, numbered from 0. */
async function holding(metadatas, settings = {}, mode = SMALL, options = {}) {
  const state = await collectionIn(
    mode,
    { autoFilter: true, recordLayout: 'packed', maxRecordBytes: 65_536, ...settings },
    options,
  );
  state.all = metadatas.map((metadata, id) => ({ id: String(id), vector: state.vector(), metadata }));
  await state.collection.upsert(state.all);
  state.matching = async (filter) => {
    const { records } = await state.collection.list({
      filter,
      limit: 1000,
      orderBy: { field: '$id' },
      withVector: false,
    });
    return idsOf(records).map(Number);
  };
  return state;
}

const holdingValues = (values, settings?) =>
  holding(
    values.map((f) => ({ f })),
    settings,
  );

test('random filters on exact paths into random JSON agree with a plain reading', async () => {
  const random = seededRandom('paths');
  const metadatas = Array.from({ length: 150 }, () => randomObject(random));
  const { collection } = await holding(metadatas, { autoFilter: { text: ALL_PATHS } });
  const counts = new Set();
  for (let round = 0; round < 800; round++) {
    const filter = randomPathFilter(random);
    const ids = metadatas.flatMap((metadata, id) => (pathsMatch(metadata, filter) ? [id] : []));
    const found = [await collection.count(filter), await collection.count({ $and: [filter, { $id: { $in: ids } }] })];
    expect(found, JSON.stringify(filter)).toEqual([ids.length, ids.length]);
    counts.add(ids.length);
  }
  expect(counts.size).toBeGreaterThan(80);
});

test('an undeclared field matches as a declared one does', async () => {
  const random = seededRandom('undeclared');
  const metadatas = Array.from({ length: 100 }, () => randomMetadata(random));
  const { all, matching } = await holding(metadatas, { filterFields: { when: 'datetime' } });
  for (let round = 0; round < 300; round++) {
    const filter = randomFilter(random);
    const expected = idsOf(all.filter((record) => plainMatches(record, filter))).map(Number);
    expect(await matching(filter), JSON.stringify(filter)).toEqual(expected);
  }
});

test('a dotted path passes through lists, and an exact one only where it says so', async () => {
  const { matching } = await holding([
    { a: { b: 1 } },
    { a: [{ b: 2 }, { b: 1 }] },
    { 'a.b': 1 },
    { 'a.b': 1, a: { b: 2 } },
    undefined,
  ]);
  expect(await matching({ 'a.b': 1 })).toEqual([0, 1, 2]);
  expect(await matching({ 'a.1.b': 1 })).toEqual([1]);
  expect(await matching({ '$.a.b': 1 })).toEqual([0]);
  expect(await matching({ '$.a[*].b': 1 })).toEqual([1]);
  expect(await matching({ '$["a.b"]': 1 })).toEqual([2, 3]);
  expect(await matching({ 'a.b': null })).toEqual([4]);
});

test("a tenant's filter reads that tenant's outlines and hardly any others, after any amount of churn", async () => {
  const metadataOf = (round) => (_, index) => ({
    user: `user ${(index + round) % 100}`,
    year: index,
    note: LONG,
    tags: [round],
  });
  const { collection, all } = await holding(Array.from({ length: 500 }, metadataOf(0)));
  for (let round = 1; round <= 20; round++)
    await collection.update(all.map(({ id }, index) => ({ id, metadata: metadataOf(round)(id, index) })));
  const reads = vi.spyOn(Shelves.prototype, 'startOf');
  onTestFinished(() => reads.mockRestore());
  expect(await collection.count({ year: { $gte: 250 }, user: 'user 7' })).toBe(3);
  expect(reads.mock.calls.length).toSatisfy((count) => count >= 10 && count <= 15);
  // Other tenants' long strings do not stand in the way of a test of text.
  await collection.update([{ id: 0, metadata: { user: 'ann', note: 'short' } }]);
  expect(await collection.count({ note: { $contains: 'or' }, user: 'ann' })).toBe(1);
});

test('a list may be as long as its record', async () => {
  const ids = Array.from({ length: 5000 }, (_, index) => `memory ${index}`);
  const { matching } = await holdingValues([ids, ids.slice(0, 4999)], { maxRecordBytes: 100_000 });
  expect(await matching({ f: 'memory 4999' })).toEqual([0]);
  expect(await matching({ f: { $size: 4999 } })).toEqual([1]);
});

test('UUIDs compare by value under $uuid', async () => {
  const uuid = '5c56c793-69f3-4fbf-87e6-c4bf54c28c26';
  const { matching } = await holdingValues([
    uuid,
    uuid.toUpperCase(),
    ['a', `{${uuid}}`],
    uuid.replace('5', '6'),
    null,
  ]);
  expect(await matching({ f: { $elemMatch: { $in: [uuid.replaceAll('-', '')], $uuid: true } } })).toEqual([0, 1, 2]);
  expect(await matching({ f: { $elemMatch: { $nin: [uuid], $uuid: true } } })).toEqual([2, 3]);
  expect(await matching({ f: uuid })).toEqual([0]);
});

test('$geoWithin finds points in circles, boxes and polygons', async () => {
  const [berlin, paris, fiji] = [
    { lat: 52.52, lon: 13.405 },
    { lat: 48.8566, lon: 2.3522 },
    { lat: -17, lon: 179 },
  ];
  const { matching } = await holdingValues([
    berlin,
    paris,
    [fiji, { lat: 0, lon: 0 }],
    { lat: '52.52', lon: 13.405 },
    3,
  ]);
  const within = ($geoWithin) => matching({ f: { $geoWithin } });
  const box = (north, west, south, east) => ({
    topLeft: { lat: north, lon: west },
    bottomRight: { lat: south, lon: east },
  });
  const ring = (...corners) => corners.map(([lat, lon]) => ({ lat, lon }));
  // The two cities are 877.5 km apart.
  expect(await within({ center: berlin, radius: 877_000 })).toEqual([0]);
  expect(await within({ center: berlin, radius: 878_000 })).toEqual([0, 1]);
  expect(await within(box(60, 10, 40, 20))).toEqual([0]);
  expect(await within(box(0, 170, -20, -170))).toEqual([2]);
  expect(await within(box(10, 0, -10, 10))).toEqual([]);
  const polygon = ring([0, -20], [0, 40], [80, 10]);
  expect(await within({ polygon })).toEqual([0, 1]);
  expect(
    await within({ polygon: polygon.toReversed(), holes: [ring([48, 2], [48, 3], [49, 3], [49, 2], [48, 2])] }),
  ).toEqual([0]);
});

test('$words matches whole words of one string, and $contains any part', async () => {
  const { matching } = await holdingValues(['The quick, brown fox', 'Brown-quick Éclair', ['quick', 'brown'], 7]);
  const words = ($words) => matching({ f: { $words } });
  expect(await words({ all: 'BROWN quick' })).toEqual([0, 1]);
  expect(await words({ all: 'brown', caseSensitive: true })).toEqual([0, 2]);
  expect(await words({ any: 'fox éclair' })).toEqual([0, 1]);
  expect(await words({ phrase: 'quick brown' })).toEqual([0]);
  expect(await words({ all: 'qui' })).toEqual([]);
  expect(await words({ all: 'qui', tokenizer: 'prefix' })).toEqual([0, 1, 2]);
  expect(await words({ all: 'quick', tokenizer: 'whitespace' })).toEqual([2]);
  expect(await words({ all: '...' })).toEqual([]);
  expect(await matching({ f: { $contains: 'n fo' } })).toEqual([0]);
});

test('a test of text that meets a long string is refused until its path is named', async () => {
  const { collection, matching, vector } = await holdingValues([LONG, 'a passage', `${LONG}!`]);
  const filter = { f: { $words: { all: 'passage' } } };
  expect(await matching({ f: LONG })).toEqual([0]);
  for (const call of [
    () => collection.search(vector(), { filter }),
    () => collection.count({ $or: [filter, { f: { $contains: 'x' } }] }),
    () => collection.write({ deleteWhere: { $not: filter }, delete: [1] }),
    () => collection.updateWhere(filter, { unset: true }),
  ]) {
    await expectRefusal(call(), 'INVALID_ARGUMENT', /more than 256 bytes in "f".*autoFilter.text/);
  }
  expect(await exported(collection, { filter })).toHaveLength(3);
  await collection.configure({ autoFilter: { text: ['f'] } });
  expect(await matching(filter)).toEqual([0, 1, 2]);
  expect(await matching({ f: LONG })).toEqual([0]);
});

test('bad operands, paths and settings are refused by name', async () => {
  const { collection, vector } = await holding([]);
  for (const [filter, message] of [
    [{ '$.a[': 1 }, /no path/],
    [{ '$["\\x"]': 1 }, /no path/],
    [{ f: { $gt: 'soon' } }, /ISO 8601/],
    [{ f: { $elemMatch: { $gt: 1, $lt: '2020-01-01' } } }, /ISO 8601/],
    [{ f: { $elemMatch: { $id: 1 } } }, /no "\$id"/],
    [{ f: { $size: {} } }, /\$size/],
    [{ f: { $contains: [undefined] } }, /\$contains/],
    [{ f: { $words: { all: 'a', any: 'b' } } }, /\$words/],
    [{ f: { $geoWithin: { center: { lat: 91, lon: 0 }, radius: 1 } } }, /±90/],
    [{ f: { $geoWithin: { polygon: [] } } }, /three or more/],
    [{ $id: { $size: 1 } }, /ids/],
    [{ $atLeast: { count: 1 } }, /\$atLeast/],
  ]) {
    await expectRefusal(collection.count(filter), 'INVALID_ARGUMENT', message);
  }
  for (const autoFilter of ['yes', { text: 'a' }, { text: ['$x'] }, { words: [] }])
    await expectRefusal(collection.configure({ autoFilter }), 'INVALID_ARGUMENT', /autoFilter/);
  await collection.configure({ autoFilter: false });
  for (const call of [
    () => collection.count({ f: 1 }),
    () => collection.count({ f: { $size: 1 } }),
    () => collection.facets('f'),
    () => collection.list({ orderBy: { field: 'f' } }),
    () => collection.list({ orderBy: { field: '$id' } }),
    () => collection.searchGroups(vector(), { groupBy: 'f' }),
  ]) {
    await expectRefusal(call(), 'INVALID_ARGUMENT', /autoFilter/);
  }
});

describe('orderBy', () => {
  async function paged(collection, orderBy) {
    const ids = [];
    for (let after: string | undefined, first = true; first || after; first = false) {
      const page = await collection.list({ orderBy, after, limit: 2 });
      ids.push(...idsOf(page.records));
      after = page.next;
    }
    return ids;
  }

  test('goes by the first value of each record, with the rest last', async () => {
    const { collection } = await holdingValues([3, [9, -1], 'x', 0.5, 1e300]);
    expect(await paged(collection, { field: 'f' })).toEqual(['1', '3', '0', '4', '2']);
    expect(await paged(collection, { field: 'f', direction: 'desc' })).toEqual(['4', '1', '0', '3', '2']);
    expect(await paged(collection, { field: 'f', from: 3 })).toEqual(['0', '1', '4']);
    expect(await paged(collection, { field: 'f', from: '1970-01-01' })).toEqual([]);
  });

  test.each([{}, { autoFilter: false, filterFields: { f: 'datetime' } }])(
    'goes by instants under %j',
    async (settings) => {
      const { collection } = await holdingValues(
        ['2020-01-01T00:30:00Z', '2020-01-01T01:00:00+01:00', '1969-01-01', null],
        settings,
      );
      expect(await paged(collection, { field: 'f' })).toEqual(['2', '1', '0', '3']);
      expect(await paged(collection, { field: 'f', direction: 'desc', from: new Date('2020-01-01') })).toEqual([
        '1',
        '2',
      ]);
    },
  );

  test('puts whole numbers before other ids, and starts from any id', async () => {
    const { collection, vector } = await holding([]);
    const ids = ['0', '9', '10', '18446744073709551614', '18446744073709551615', '007', '0a', 'z'.repeat(300), 'é'];
    await collection.upsert(ids.toReversed().map((id) => ({ id, vector: vector() })));
    expect(await paged(collection, { field: '$id' })).toEqual(ids);
    expect(await paged(collection, { field: '$id', from: 11 })).toEqual(ids.slice(3));
    expect(await paged(collection, { field: '$id', from: '10', direction: 'desc' })).toEqual(['10', '9', '0']);
    const { next } = await collection.list({ limit: 1 });
    await expectRefusal(collection.list({ orderBy: { field: '$id' }, after: next }), 'INVALID_ARGUMENT', /no cursor/);
  });
});

test('facets count each record once for each of its values, long ones too', async () => {
  const { collection } = await holdingValues([['b', 'b', 'a'], 'b', [`${LONG}!`, LONG], LONG, [2, true, null, {}], 10]);
  const facets = await collection.facets('f', { limit: 6 });
  expect(facets.map(Object.values)).toEqual([
    ['b', 2],
    [LONG, 2],
    [true, 1],
    [2, 1],
    [10, 1],
    ['a', 1],
  ]);
  expect(await collection.facets('f', { filter: { $id: 1 } })).toEqual([{ value: 'b', count: 1 }]);
});

test.each(MODES)('a large group does not crowd out the others in a $mode collection', async (mode) => {
  const { collection } = await holding([], { metric: 'l2' }, mode);
  const at = (place, doc) => ({ id: place, vector: [place, 0, 0, 0, 0, 0, 0, 0], metadata: { doc } });
  const crowd = Array.from({ length: 60 }, (_, place) => at(place, 'near'));
  await collection.upsert([...crowd, at(100, true), at(200, [7, LONG]), at(300, 7), at(400, 'far')]);
  const groups = await collection.searchGroups(crowd[0].vector, { groupBy: 'doc', groups: 3, groupSize: 2 });
  expect(groups.map(({ value, hits }) => [value, idsOf(hits)])).toEqual([
    ['near', ['0', '1']],
    [7, ['200', '300']],
    [LONG, ['200']],
  ]);
});

test.each(MODES)('updateWhere changes all matches or none in a $mode collection', async (mode) => {
  const { collection, vector, matching } = await holding(
    [{ f: 1, g: 1 }, { f: 1, g: LONG }, { f: 2 }],
    { maxRecordBytes: 400 },
    mode,
  );
  const change = { metadata: { h: 1 }, unset: ['g'] };
  await expectRefusal(collection.updateWhere({ f: 1 }, change, { limit: 1 }), 'TOO_LARGE', /matches 2 records/);
  await expectRefusal(collection.updateWhere({ f: 1 }, { metadata: { h: 'h'.repeat(99) } }), 'TOO_LARGE', /"1"/);
  await expectRefusal(collection.updateWhere({}, change), 'INVALID_ARGUMENT', /needs a filter/);
  await expectRefusal(collection.updateWhere({ f: 1 }, { id: 1 }), 'INVALID_ARGUMENT', /"id"/);
  expect(await matching({ h: { $exists: true } })).toEqual([]);
  expect(await collection.updateWhere({ f: 1 }, change, { limit: 2 })).toBe(2);
  expect(await matching({ h: 1, g: null })).toEqual([0, 1]);
  const moved = vector();
  expect(await collection.updateWhere({ $id: 0 }, { vector: moved }, { limit: 10_000 })).toBe(1);
  expect(await collection.get([0])).toEqual([{ id: '0', vector: moved, metadata: { f: 1, h: 1 } }]);
});

describe('changing the filter fields', () => {
  const metadatas = Array.from({ length: 90 }, (_, index) => ({ a: index % 2, b: index % 3, c: 'text' }));

  test('writes only the manifest, and the same trees serve after a reopen', async () => {
    const events = [];
    const options = { onIo: (event) => events.push(event), trustCache: true };
    const state = await holding(metadatas, { autoFilter: false, filterFields: { a: 'keyword' } }, LARGE, options);
    const written = () =>
      new Set(
        events
          .splice(0)
          .filter(({ op }) => op === 'write')
          .map(({ file }) => file.match(/manifest|seal|log$/)?.[0] ?? file),
      );
    for (const changes of [{ filterFields: { b: 'keyword' } }, { filterFields: {}, autoFilter: true }]) {
      written();
      await state.collection.configure(changes);
      expect(written()).toEqual(new Set(['manifest']));
      expect(await state.collection.count({ b: 0 })).toBe(30);
      await state.database.close();
      written();
      expect(await (await state.reopen()).count({ b: 0 })).toBe(30);
      expect([...written()].filter((file) => !['log', 'manifest'].includes(file))).toEqual([]);
    }
    await (await state.reopen()).configure({ autoFilter: null, filterFields: { a: 'number' } });
    expect(await state.collection.count({ a: { $gt: 0 } })).toBe(45);
    expect([...written()].filter((file) => /refinement$|record$|snapshot/.test(file))).toEqual([]);
  });

  test('lets searches go on during its pass', async () => {
    const { collection, vector } = await holding(metadatas, {}, LARGE);
    const { forEachBody } = Scanner.prototype;
    const pass = vi.spyOn(Scanner.prototype, 'forEachBody').mockImplementation(async function (...visitors) {
      expect(await collection.search(vector(), { filter: { a: 1 } })).toHaveLength(10);
      return forEachBody.apply(this, visitors);
    });
    onTestFinished(() => pass.mockRestore());
    await collection.configure({ filterFields: { a: 'number' } });
    expect(pass).toHaveBeenCalledTimes(1);
  });

  test('keeps within a memory that was set', async () => {
    const { collection } = await holding(
      metadatas,
      { autoFilter: false, recordLayout: 'padded', maxRecordBytes: 64 },
      LARGE,
    );
    await collection.configure({ memory: (await collection.info()).memory.usedBytes });
    const filterFields = { a: 'tags' };
    await expectRefusal(collection.configure({ filterFields, maxTags: 1024 }), 'INVALID_ARGUMENT', /memory/);
  });

  test('is refused whole if a record does not fit', async () => {
    const { collection } = await holding(metadatas, {}, LARGE);
    await expectRefusal(
      collection.configure({ autoFilter: false, filterFields: { c: 'number' } }),
      'INVALID_ARGUMENT',
      /"c"/,
    );
    expect(await collection.count({ c: 'text' })).toBe(90);
  });
});

test('info and plan give the rung of what autoFilter holds', async () => {
  const { collection, all } = await holding(Array(50).fill({ f: 1 }), { capacity: 64 });
  const first = (await collection.info()).memory;
  await collection.upsert(all.map((record) => ({ ...record, metadata: { f: 'f'.repeat(250), g: 'g'.repeat(250) } })));
  const { autoFilterBytes, usedBytes } = (await collection.info()).memory;
  expect(autoFilterBytes).toBeGreaterThan(Math.max(50 * 500, first.autoFilterBytes));
  expect(usedBytes - first.usedBytes).toBe(autoFilterBytes - first.autoFilterBytes);
  const request = { count: 1e6, dimensions: 128, autoFilter: true, meanMetadataBytes: 200 };
  expect(plan(request).memory.autoFilterBytes / 1e6).toSatisfy((bytes) => bytes >= 200 && bytes <= 400);
  expect(plan({ ...request, autoFilter: false }).memory.autoFilterBytes).toBeUndefined();
});

test('shelves stay near the size of what they hold, however long nodes come and go', () => {
  const random = seededRandom('shelves');
  const shelves = new Shelves(200);
  const nodes = new Map();
  for (let step = 0; step < 20_000; step++) {
    const [slot, length] = [random.below(200), random.below(step % 4000 < 2000 ? 250 : 10)];
    if (random.below(3) === 0) {
      shelves.delete(slot);
      nodes.delete(slot);
    } else {
      nodes.set(slot, Buffer.concat([Buffer.of(5, length), random.bytes(length)]));
      shelves.set(slot, nodes.get(slot));
    }
    if (shelves.heldBytes > 1.5 * shelves.nodeBytes) expect.fail(`too much is held after step ${step}`);
  }
  for (const [slot, node] of nodes)
    expect(shelves.bytesOf(slot).subarray(shelves.startOf(slot)).subarray(0, node.length)).toEqual(node);
  expect(shelves.nodeBytes).toBe(Buffer.concat([...nodes.values()]).length);
});
