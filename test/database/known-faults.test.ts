import { describe, expect, test } from 'vitest';
import { expectRefusal } from '../support/fixtures.js';
import { collectionIn, exported, FULL_SIZE, idsOf, MODES } from '../support/modes.js';

/** The share of records that a search at their own vector returns first. */
async function foundByOwnVector(collection, records) {
  const hits = await Promise.all(records.map(({ vector }) => collection.search(vector, { k: 1 })));
  return records.filter(({ id }, index) => hits[index][0].id === id).length / records.length;
}

describe.each(MODES)('in $mode mode', (mode) => {
  test('deleting nothing removes nothing, and an empty filter says how to ask for everything', async () => {
    const { collection, records } = await collectionIn(mode, { filterFields: { user: 'keyword' } });
    await collection.upsert(records(3));
    expect((await collection.info()).mode).toBe(mode.mode);
    expect(await collection.delete([])).toBe(0);
    for (const filter of [{}, undefined, null, { $and: [{}] }]) {
      await expectRefusal(collection.deleteWhere(filter), 'INVALID_ARGUMENT', /\{ \$id: \{ \$exists: true \} \}/);
    }
    await expectRefusal(collection.write({ deleteWhere: {} }), 'INVALID_ARGUMENT', /\$exists/);
    await expectRefusal(collection.deleteWhere({ user: undefined }), 'INVALID_ARGUMENT', /undefined/);
    await expectRefusal(collection.deleteWhere({ $and: [] }), 'INVALID_ARGUMENT', /one or more/);
    await expectRefusal(collection.delete('0'), 'INVALID_ARGUMENT', /list of ids/);
    expect(await collection.count()).toBe(3);
    expect(await collection.deleteWhere({ $id: { $exists: true } })).toBe(3);
  });

  test('delete counts only the records that existed, each once', async () => {
    const { collection, records } = await collectionIn(mode);
    await collection.upsert(records(3));
    expect(await collection.delete(['0', 'absent'])).toBe(1);
    expect(await collection.delete([1, '1', '0'])).toBe(1);
    expect(await collection.count()).toBe(1);
  });

  test('a deleted record never comes back, nor its text under another id', async () => {
    const state = await collectionIn(mode);
    const vector = state.vector();
    await state.collection.upsert([{ id: 'old', vector, text: 'secret', metadata: { a: 1 } }]);
    await state.collection.delete(['old']);
    for (const [index, step] of [() => undefined, () => state.collection.compact(), state.reopen].entries()) {
      await step();
      await state.collection.upsert(state.records(1, `new${index}-`));
      const hits = await state.collection.search(vector);
      expect(hits.map(({ id, distance, ...rest }) => [id.slice(0, 3), rest])).toEqual(
        Array(index + 1).fill(['new', {}]),
      );
    }
  });

  test('k may exceed the records, but must be a positive whole number', async () => {
    const { collection, records, vector } = await collectionIn(mode);
    expect(await collection.search(vector())).toEqual([]);
    await collection.upsert(records(3));
    expect(await collection.search(vector(), { k: 50 })).toHaveLength(3);
    for (const k of [0, -1, 1.5, '3', Number.NaN])
      await expectRefusal(collection.search(vector(), { k }), 'INVALID_ARGUMENT', /^k /);
    await expectRefusal(collection.search(vector(), { k: 1e6 }), 'TOO_LARGE', /10000/);
  });

  test('a search returns a thousand hits', async () => {
    const { collection, records, vector } = await collectionIn(mode);
    await collection.import(records(1200));
    expect(new Set(idsOf(await collection.search(vector(), { k: 1000 }))).size).toBe(1000);
  });

  test.each(['upsert', 'import'])('%s keeps the last record of an id that is given twice', async (method) => {
    const state = await collectionIn(mode);
    const last = { id: '7', vector: state.vector(), text: 'last' };
    await state.collection[method]([{ id: 7, vector: state.vector(), text: 'first' }, last]);
    expect(await state.collection.search(last.vector)).toMatchObject([{ text: 'last' }]);
    expect(await exported(await state.reopen())).toEqual([last]);
  });

  test.each(['upsert', 'import'])('%s names a last vector of the wrong length, and writes nothing', async (method) => {
    const state = await collectionIn(mode);
    const batch = [...state.records(5), { id: 'short', vector: [1, 2] }];
    await expectRefusal(state.collection[method](batch), 'INVALID_ARGUMENT', /"short".*position 5.*2 dimensions.*8/);
    expect(await (await state.reopen()).count()).toBe(0);
  });

  test('a zero vector is at distance 1 under cosine, and harms no other result', async () => {
    const { collection, records } = await collectionIn(mode);
    const others = records(30);
    const zero = new Float32Array(8);
    await collection.import([{ id: 'zero', vector: zero }, ...others]);
    await collection.upsert([{ id: 'another', vector: zero }]);
    expect((await collection.search(zero, { k: 32 })).map(({ distance }) => distance)).toEqual(Array(32).fill(1));
    const hits = await collection.search(others[0].vector, { k: 32 });
    expect(
      hits
        .filter(({ distance }) => distance === 1)
        .map(({ id }) => id)
        .sort(),
    ).toEqual(['another', 'zero']);
    expect(await foundByOwnVector(collection, others)).toBe(1);
  });

  test('many copies of one vector do not hide the others', async () => {
    const { collection, records, vector } = await collectionIn(mode, { dimensions: 16 });
    const count = FULL_SIZE ? 10_000 : 1000;
    const copy = vector();
    const others = records(count);
    await collection.import(others.flatMap((other) => [other, { id: `copy${other.id}`, vector: copy }]));
    expect(await foundByOwnVector(collection, others.slice(0, count / 5))).toBeGreaterThan(0.99);
    for (const { id } of await collection.search(copy)) expect(id).toMatch(/^copy/);
  });

  const sizes = FULL_SIZE
    ? [1, 1009, 4096].flatMap((dimensions) => [1, 255, 4097].map((count) => [dimensions, count]))
    : [
        [1, 4097],
        [1009, 255],
        [4096, 1],
      ];
  test.each(sizes)('%i dimensions work with %i records', async (dimensions, count) => {
    const state = await collectionIn(mode, { dimensions, metric: 'l2' });
    const records = state.records(count);
    await state.collection.upsert(records);
    const collection = await state.reopen();
    expect(await collection.count()).toBe(count);
    for (const { id, vector } of records.slice(-5)) {
      expect((await collection.search(vector, { k: 1 }))[0].distance).toBe(0);
      expect(await collection.get([id])).toEqual([{ id, vector }]);
    }
  });

  test('upserting the same records again and again keeps the count and bounds the disk', async () => {
    const { collection, records } = await collectionIn({ parameters: { ...mode.parameters, leastLogBytes: 16_384 } });
    const same = records(FULL_SIZE ? 100 : 20);
    const sizes = [];
    for (let round = 0; round < (FULL_SIZE ? 200 : 30); round++) {
      await collection.upsert(same);
      const { disk } = await collection.info();
      sizes.push(disk.vaultBytes + disk.treeBytes);
    }
    expect(await collection.count()).toBe(same.length);
    expect(await foundByOwnVector(collection, same)).toBe(1);
    expect(Math.max(...sizes)).toBeLessThan(1.5 * Math.max(...sizes.slice(0, 10)));
  });

  test('records added after all were deleted are found, and use the slots again', async () => {
    const { collection, records } = await collectionIn(mode);
    await collection.upsert(records(120));
    const { capacity } = await collection.info();
    expect(await collection.delete(idsOf(records(120)))).toBe(120);
    const fresh = records(60, 'new');
    for (let first = 0; first < fresh.length; first += 6) await collection.upsert(fresh.slice(first, first + 6));
    expect(await foundByOwnVector(collection, fresh)).toBe(1);
    expect((await collection.info()).capacity).toBe(capacity);
  });

  test('fifty upserts started at once are all there', async () => {
    const state = await collectionIn(mode);
    const records = state.records(50);
    await Promise.all(records.map((record) => state.collection.upsert([record])));
    expect(await foundByOwnVector(state.collection, records)).toBe(1);
    expect(await (await state.reopen()).count()).toBe(50);
  });
});
