import { expect, test } from 'vitest';
import { fill, idsOf, line, points, testServer } from './test-server.js';

const uuid = '5c56c793-69f3-4fbf-87e6-c4bf54c28c26';
const otherUuid = 'aaaaaaaa-69f3-4fbf-87e6-c4bf54c28c26';

/** Point `n` has `values[n]` in the indexed field `f`. Returns the server, and the ids that a filter matches. */
async function withValues(index: unknown, values: unknown[]) {
  const server = await testServer();
  await fill(
    server,
    line(values.length, (id) => ({ f: values[id] })),
    { f: index },
  );
  const matching = async (filter: object) => {
    const found = await server.call('POST', `${points}/query`, { query: [0, 0], limit: 100, filter });
    return found.error ?? idsOf(found.result.points);
  };
  const match = (test: object) => matching({ must: [{ key: 'f', match: test }] });
  return { ...server, matching, match };
}

test('a list with a null in it is not empty, so a delete by is_empty keeps it', async () => {
  const { matching, ok } = await withValues('keyword', [undefined, null, [], ['a', null], [null], 'a', '']);
  const isEmpty = { must: [{ is_empty: { key: 'f' } }] };
  expect(await matching(isEmpty)).toEqual([0, 1, 2]);
  expect(await matching({ must: [{ key: 'f', is_empty: false }] })).toEqual([3, 4, 5, 6]);
  expect(await matching({ must: [{ is_null: { key: 'f' } }] })).toEqual([1, 3, 4]);
  expect((await ok('GET', '/collections/c')).payload_schema.f.points).toBe(3);
  await ok('POST', `${points}/delete`, { filter: isEmpty });
  expect(await matching({})).toEqual([3, 4, 5, 6]);
});

const spellings = [
  uuid,
  uuid.toUpperCase(),
  uuid.replace('c', 'C'),
  uuid.replaceAll('-', ''),
  `{${uuid}}`,
  `urn:uuid:${uuid}`,
];

test('a uuid index compares values, and payloads keep their spelling', async () => {
  const { match, matching, ok } = await withValues('uuid', [...spellings, [otherUuid, uuid.toUpperCase()], otherUuid]);
  for (const value of spellings) {
    expect(await match({ value })).toEqual([0, 1, 2, 3, 4, 5, 6]);
    expect(await match({ except: [value] })).toEqual([6, 7]);
  }
  expect(await match({ any: [otherUuid.toUpperCase()] })).toEqual([6, 7]);
  expect(await match({ value: 'no uuid' })).toEqual([]);
  const either = ['no uuid', otherUuid.toUpperCase()].map((value) => ({ key: 'f', match: { value } }));
  expect(await matching({ should: either })).toEqual([6, 7]);
  expect((await ok('GET', `${points}/2`)).payload).toEqual({ f: spellings[2] });
});

test('a keyword index tells the spellings of a UUID apart', async () => {
  const { match } = await withValues('keyword', spellings);
  for (const [id, value] of spellings.entries()) expect(await match({ value })).toEqual([id]);
});

test.each([
  ['integer', 1, '1'],
  ['float', 1, true],
  ['bool', true, 1],
  ['datetime', '2026-01-31T09:30:00Z', 'soon'],
  ['keyword', '1', 1],
])('on a %s index, a value of another type equals nothing', async (index, stored, other) => {
  const { match, matching } = await withValues(index, [stored, null, undefined]);
  expect(await match({ value: stored })).toEqual([0]);
  expect(await match({ value: other })).toEqual([]);
  expect(await match({ any: [other] })).toEqual([]);
  expect(await match({ except: [other] })).toEqual([0]);
  expect(await matching({ must: [{ is_empty: { key: 'f' } }] })).toEqual([1, 2]);
});

test('thousands of alternatives for one key are one test', async () => {
  const { matching } = await withValues('integer', [5, 4999, 5000, null]);
  const values = Array.from({ length: 5000 }, (_, value) => ({ key: 'f', match: { value } }));
  expect(await matching({ should: values })).toEqual([0, 1]);
  expect(await matching({ must_not: values })).toEqual([2, 3]);
  expect(await matching({ should: [...values, { has_id: [3] }, { has_id: [9] }] })).toEqual([0, 1, 3]);
  expect(await matching({ must: values.slice(5, 7) })).toEqual([]);
});

test("a filter's limits are counted before its contents are read, and told in Qdrant's words", async () => {
  const { matching, match, call } = await withValues('integer', [1]);
  const range = { key: 'f', range: { gt: 0 } };
  expect(await matching({ must: Array(10_001).fill('not read') })).toContain('at most 10000 conditions');
  expect(await matching({ must: Array(101).fill({ must: Array(100).fill({}) }) })).toContain('10000 conditions');
  expect(await matching({ must: [{ has_id: Array(50_001).fill('not read') }] })).toContain('50000 ids and values');
  expect(await match({ any: Array(50_001).fill({}) })).toContain('50000 ids and values');
  expect(await matching({ should: Array(2).fill({ has_id: Array(25_001).fill(0) }) })).toContain('50000');
  expect(await match({ any: Array(50_000).fill(1) })).toEqual([0]);
  const filter = { should: Array(1023).fill(range) };
  expect(await matching(filter)).toEqual([0]);
  const tooMany = /^A filter takes at most 1024 separate[^$]*$/;
  expect(await matching({ should: Array(1024).fill(range) })).toMatch(tooMany);
  expect((await call('POST', `${points}/query`, { query: 0, filter })).error).toMatch(tooMany);
});

test.each([
  [{ key: 'f[].a', match: { value: 1 } }, [0, 1]],
  [{ key: 'f[1].a', range: { gte: 2 } }, [0]],
  [{ key: 'f."x.y"', match: { value: true } }, [2]],
  [{ nested: { key: 'f', filter: { must: ['a', 'b'].map((key) => ({ key, match: { value: 1 } })) } } }, [1]],
  [{ key: 'f', values_count: { gte: 2 } }, [0]],
  [{ key: 'f', values_count: { lt: 1 } }, [5]],
  [{ key: 'f', geo_radius: { center: { lat: 52.5, lon: 13.4 }, radius: 5000 } }, [3]],
  [{ key: 'f', geo_bounding_box: { top_left: { lat: 53, lon: 14 }, bottom_right: { lat: 52, lon: 15 } } }, []],
  [{ key: 'f', match: { text: 'ick Bro' } }, [4]],
  [{ min_should: { min_count: 2, conditions: [{ has_id: [0, 1] }, { has_id: [1, 2] }, { has_id: [2, 3] }] } }, [1, 2]],
])('with values that fit no index, %j', async (condition, ids) => {
  const values = [
    [{ a: 1 }, { a: 2, b: 1 }],
    [{ a: 1, b: 1 }],
    { 'x.y': true },
    { lat: 52.52, lon: 13.41 },
    'The Quick Brown fox',
    undefined,
  ];
  expect(await (await withValues('integer', values)).matching({ must: condition })).toEqual(ids);
});

test('a text index matches words, also in long strings', async () => {
  const { match } = await withValues({ type: 'text', min_token_len: 2 }, [
    `${'la '.repeat(200)}Quick brown fox`,
    'brown, quick',
  ]);
  expect(await match({ text: 'BROWN quick x' })).toEqual([0, 1]);
  expect(await match({ text: 'row' })).toEqual([]);
  expect(await match({ text_any: 'fox hen' })).toEqual([0]);
  expect(await match({ phrase: 'brown quick' })).toEqual([1]);
});
