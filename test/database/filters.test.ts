import { describe, expect, test } from 'vitest';
import { FIELDS, randomFilter, randomMetadata } from '../support/filter-samples.js';
import { expectRefusal } from '../support/fixtures.js';
import { collectionIn, FULL_SIZE, idsOf, MODES } from '../support/modes.js';
import { PlainDatabase, plainMatches } from '../support/plain-database.js';

const [SMALL, GRAPH] = MODES;

test("random filters on all five types mean what MongoDB's do", async () => {
  const { collection, records, random } = await collectionIn(SMALL, { filterFields: FIELDS, maxRecordBytes: 256 });
  const all = records(200, 'r').map((record) => ({ ...record, metadata: randomMetadata(random) }));
  await collection.upsert(all);
  const counts = new Set();
  for (let round = 0; round < 600; round++) {
    const filter = randomFilter(random);
    const { records: found } = await collection.list({ filter, limit: 200, withVector: false });
    expect(idsOf(found).sort(), JSON.stringify(filter)).toEqual(
      idsOf(all.filter((record) => plainMatches(record, filter))).sort(),
    );
    counts.add(found.length);
  }
  expect(counts.size).toBeGreaterThan(50);
});

test('$uuid compares UUIDs by value, and is refused where it cannot mean that', async () => {
  const { collection, vector } = await collectionIn(SMALL, { filterFields: { f: 'tags' } });
  const uuid = '5c56c793-69f3-4fbf-87e6-c4bf54c28c26';
  const values = [uuid, uuid.toUpperCase(), ['a', `{${uuid}}`], uuid.replace('5', '6'), null];
  await collection.upsert(values.map((f, id) => ({ id: String(id), vector: vector(), metadata: { f } })));
  const matching = async ($elemMatch) =>
    idsOf((await collection.list({ filter: { f: { $elemMatch } } })).records).sort();
  expect(await matching({ $in: [uuid.replaceAll('-', '')], $uuid: true })).toEqual(['0', '1', '2']);
  expect(await matching({ $nin: [uuid], $uuid: true })).toEqual(['2', '3']);
  expect(await matching({ $in: [uuid.toUpperCase()] })).toEqual(['1']);
  for (const filter of [
    { f: { $empty: 1 } },
    { f: { $elemMatch: { $in: ['a'], $uuid: true } } },
    { f: { $elemMatch: { $uuid: true } } },
    { $id: { $elemMatch: { $in: [uuid], $uuid: true } } },
  ]) {
    await expect(collection.count(filter)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
  }
});

test('a datetime with no zone is UTC, and a Date stands for its ISO string', async () => {
  const { collection, vector } = await collectionIn(SMALL, { filterFields: { when: 'datetime' } });
  const times = [
    '2026-03-01 10:00',
    '2026-03-01T05:30:00-04:30',
    new Date(Date.UTC(2026, 2, 1, 10)),
    '2026-03-01T10:00:00.000001',
  ];
  await collection.upsert(times.map((when, id) => ({ id, vector: vector(), metadata: { when } })));
  expect(await collection.count({ when: new Date('2026-03-01T10:00:00Z') })).toBe(3);
  expect(await collection.count({ when: { $gt: '2026-03-01T10:00:00Z' } })).toBe(1);
});

test('dots reach through lists of objects', async () => {
  const { collection, vector } = await collectionIn(SMALL, {
    filterFields: { 'authors.name': 'tags', constructor: 'keyword' },
  });
  await collection.upsert([
    { id: 1, vector: vector(), metadata: { authors: [{ name: 'ann' }, {}, { name: ['bo'] }] } },
  ]);
  expect(await collection.count({ 'authors.name': 'bo' })).toBe(1);
  expect(await collection.count({ constructor: { $exists: true } })).toBe(0);
});

test('a filter that cannot be answered exactly says what to do', async () => {
  const { collection, vector } = await collectionIn(SMALL, { filterFields: FIELDS });
  const cases = [
    [{ colour: 'red' }, /"colour".*filterFields.*configure/],
    [{ user: { $regex: 'a' } }, /"\$regex" is an unknown operator/],
    [{ $nor: [] }, /"\$nor" is unknown/],
    [{ user: { $gt: 'a' } }, /no order.*number/],
    [{ open: { $lt: true } }, /no range/],
    [{ info: { size: 1 } }, /"info.size"/],
    [{ 'info.size': '3' }, /a number, not "3"/],
    [{ when: { $gt: '2023-02-29' } }, /ISO 8601/],
    [{ user: { $in: 'ann' } }, /take a list/],
    [{ user: undefined }, /undefined/],
    [{ $id: { $gt: 'a' } }, /no order/],
    ['user = ann', /expected an object/],
  ];
  for (const [filter, message] of cases)
    await expectRefusal(collection.search(vector(), { filter }), 'INVALID_ARGUMENT', message);
  const deep = Array(100)
    .fill(0)
    .reduce((inner) => ({ $not: inner }), { user: 'ann' });
  await expectRefusal(collection.count(deep), 'TOO_LARGE', /nested/);
});

test('a value that its field cannot hold is refused, never cut', async () => {
  const { collection, vector } = await collectionIn(SMALL, { filterFields: FIELDS, maxTags: 2 });
  const upsert = (metadata) => collection.upsert([{ id: 'a', vector: vector(), metadata }]);
  await expectRefusal(upsert({ labels: [1, 2, 3] }), 'TOO_LARGE', /"a".*3 tags.*maxTags is 2/);
  await expectRefusal(upsert({ user: ['ann'] }), 'INVALID_ARGUMENT', /declare it as tags/);
  await expectRefusal(upsert({ info: { size: '1' } }), 'INVALID_ARGUMENT', /a number/);
  await expectRefusal(upsert({ when: 'yesterday' }), 'INVALID_ARGUMENT', /ISO 8601/);
  expect(await collection.count()).toBe(0);
});

describe('on trees', () => {
  test('common, rare and distant matches are all found', async () => {
    const count = FULL_SIZE ? 100_000 : 10_000;
    const state = await collectionIn(GRAPH, { dimensions: 24, metric: 'l2', filterFields: { rank: 'number' } });
    const model = new PlainDatabase('l2');
    const records = state.records(count).map((record, rank) => ({ ...record, metadata: { rank } }));
    for (const { vector } of records.slice(-count / 100)) vector[0] += 20;
    model.write({ upsert: records });
    await state.collection.import(records);
    for (const rank of [{ $lt: count / 2 }, { $lt: count / 100 }, { $lt: count / 10_000 }, { $gte: 0.99 * count }]) {
      let found = 0;
      let wanted = 0;
      for (let query = 0; query < 20; query++) {
        const vector = state.vector();
        const exact = idsOf(model.search(vector, { k: 10, filter: { rank } }));
        const hits = await state.collection.search(vector, { filter: { rank } });
        expect(hits).toHaveLength(exact.length);
        found += hits.filter(({ id }) => exact.includes(id)).length;
        wanted += exact.length;
      }
      expect(found / wanted, JSON.stringify(rank)).toBeGreaterThanOrEqual(0.9);
    }
  });
});
