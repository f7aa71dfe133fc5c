import { expect, test } from 'vitest';
import { fill, idsOf, line, padded, points, testServer } from './test-server.js';

const query = `${points}/query`;
const pair = [
  { id: 1, vector: [3, 4] },
  { id: 2, vector: [-6, 8] },
];

test.each([
  ['Cosine', [1, 0], [0.6, -0.6], 0],
  ['Dot', [2, 0], [6, -12], 0],
  ['Euclid', [0, 0], [5, 10], 7],
])('%s scores and thresholds as in Qdrant', async (distance, vector, scores, score_threshold) => {
  const server = await testServer();
  await fill(server, pair, {}, distance);
  const found = await server.ok('POST', `${points}/search`, { vector, limit: 5 });
  expect(found).toEqual(
    [1, 2].map((id, rank) => ({ id, version: 0, score: expect.closeTo(scores[rank], 5), payload: null, vector: null })),
  );
  expect(idsOf((await server.ok('POST', query, { query: vector, score_threshold })).points)).toEqual([1]);
});

test('limit, offset and both batch forms', async () => {
  const server = await testServer();
  await fill(server, line(15));
  expect(
    (await server.ok('POST', query, { query: { nearest: [0, 0] }, limit: null, params: { hnsw_ef: 9, exact: true } }))
      .points,
  ).toHaveLength(10);
  const queries = [
    { query: [0, 0], limit: 2, offset: 3 },
    { query: [20, 0], limit: 5, offset: 13 },
  ];
  expect((await server.ok('POST', `${query}/batch`, { searches: queries })).map(({ points }) => idsOf(points))).toEqual(
    [
      [3, 4],
      [1, 0],
    ],
  );
  const searches = queries.map(({ query: vector, ...rest }) => ({ vector, ...rest }));
  expect((await server.ok('POST', `${points}/search/batch`, { searches })).map(idsOf)).toEqual([
    [3, 4],
    [1, 0],
  ]);
  expect((await server.call('POST', query, { query: [0, 0], limit: 0 })).status).toBe(422);
  expect((await server.call('POST', query, { query: [0, 0], limit: '3' })).status).toBe(400);
});

test('a query by id leaves that point out, and one with no vector lists', async () => {
  const server = await testServer();
  await fill(server, line(4));
  expect(idsOf((await server.ok('POST', query, { query: 3 })).points)).toEqual([2, 1, 0]);
  expect((await server.call('POST', query, { query: 9 })).status).toBe(404);
  expect(idsOf((await server.ok('POST', query, { filter: { must: [{ has_id: [1, 2] }] } })).points).sort()).toEqual([
    1, 2,
  ]);
});

test('MMR passes over a near copy unless diversity is 0', async () => {
  const server = await testServer();
  await fill(
    server,
    [
      [1, 0.1],
      [1, 0.11],
      [1, -0.5],
    ].map((vector, id) => ({ id, vector })),
    {},
    'Cosine',
  );
  const pick = async (diversity: number | null) =>
    (await server.ok('POST', query, { query: { nearest: [1, 0], mmr: { diversity, candidates_limit: 3 } }, limit: 2 }))
      .points;
  expect(idsOf(await pick(0))).toEqual([0, 1]);
  expect(await pick(null)).toMatchObject([
    { id: 0, vector: null },
    { id: 2, score: expect.closeTo(0.8944, 3) },
  ]);
});

test('--max-results lowers every limit, and without it a small collection takes any', async () => {
  const capped = await testServer({ maxResults: 3 });
  await fill(capped, line(5));
  expect(idsOf((await capped.ok('POST', query, { query: [0, 0], limit: 1e6, offset: 1 })).points)).toEqual([1, 2, 3]);
  const page = await capped.ok('POST', `${points}/scroll`, { limit: 10_000 });
  expect(page.points).toHaveLength(3);
  expect((await capped.ok('POST', `${points}/scroll`, { offset: page.next_page_offset })).points).toHaveLength(2);
  const plain = await testServer();
  await fill(plain, line(5));
  expect((await plain.ok('POST', `${points}/scroll`, { limit: 10_000 })).points).toHaveLength(5);
  expect((await plain.ok('POST', query, { query: [0, 0], limit: 1e9, offset: 1 })).points).toHaveLength(4);
});

test.each([{}, padded])('filters mean what they do in Qdrant: %j', async (options) => {
  const server = await testServer(options);
  const payloads = [
    { tag: 'a', n: 1, meta: { on: true }, at: '2024-01-01T00:00:00Z' },
    { tag: ['a', 'b'], n: 2.5, meta: { on: false }, at: '2025-06-01T12:00:00+02:00' },
    { tag: ['b'], n: -3 },
    { tag: [], n: null },
    { tag: null },
    {},
  ];
  await fill(
    server,
    line(6, (id) => payloads[id]),
    { tag: 'keyword', n: 'float', 'meta.on': 'bool', at: 'datetime' },
  );
  const tag = (match: object) => ({ key: 'tag', match });
  const cases: [object, number[]][] = [
    [{ must: [tag({ value: 'a' })] }, [0, 1]],
    [{ must: [tag({ any: ['b', 'z'] })] }, [1, 2]],
    [{ must: [tag({ any: [] })] }, []],
    [{ must: [tag({ except: ['a'] })] }, [1, 2]],
    [{ must: [tag({ except: ['a', 'b'] })] }, []],
    [{ must: [tag({ except: [] })] }, [0, 1, 2]],
    [{ must: [{ key: 'n', match: { except: [1] } }] }, [1, 2]],
    [{ must_not: [tag({ value: 'a' }), { has_id: [5] }] }, [2, 3, 4]],
    [
      {
        should: [
          { key: 'n', range: { gt: 2, lt: null } },
          { key: 'meta.on', match: { value: true } },
        ],
      },
      [0, 1],
    ],
    [{ must: [{ key: 'n', range: { gte: -3, lte: 1 } }] }, [0, 2]],
    [{ must: [{ key: 'n', range: {} }] }, [0, 1, 2]],
    [{ must: [{ key: 'at', range: { gte: '2025-06-01T10:00:00Z' } }] }, [1]],
    [{ must: [{ is_empty: { key: 'tag' } }] }, [3, 4, 5]],
    [{ must: [{ key: 'n', is_empty: false }] }, [0, 1, 2]],
    [{ must: [{ is_null: { key: 'tag' } }] }, [4]],
    [{ must: [{ has_id: [] }] }, []],
    [{ must: [{ should: [{ has_id: [0, 5] }, { must_not: { is_empty: { key: 'at' } } }] }], should: [] }, [0, 1, 5]],
    [{ must: null, should: [], must_not: [] }, [0, 1, 2, 3, 4, 5]],
    [{ must_not: [{}] }, []],
  ];
  for (const [filter, ids] of cases) {
    const found = await server.call('POST', query, { query: [0, 0], filter });
    expect.soft(found.error ?? idsOf(found.result.points), JSON.stringify(filter)).toEqual(ids);
  }
  for (const key of ['other', '$id', 'constructor']) {
    const { error, result } = await server.call('POST', query, {
      query: [0, 0],
      filter: { must: [{ key, range: { gt: 1 } }] },
    });
    if (options === padded) expect(error).toContain(`--filter-field ${key}:number`);
    else expect(result.points).toEqual([]);
  }
});

test('a collection with a graph is served alike, but refuses an exact search', async () => {
  const server = await testServer({
    newCollections: { filterFields: { ten: 'tags' }, maxRecordBytes: 64, maxTags: 1 },
  });
  await fill(
    server,
    line(4200, (id) => ({ ten: id % 10 })),
  );
  expect((await server.ok('GET', '/onyx/collections/c')).mode).toBe('graph');
  const filter = { must: [{ key: 'ten', match: { value: 3 } }] };
  const found = await server.ok('POST', query, { query: [2000, 0], limit: 1, filter, with_vector: true });
  expect(found.points).toMatchObject([{ id: 2003, score: 3, vector: [2003, 0] }]);
  expect((await server.call('POST', query, { query: [0, 0], params: { exact: true } })).error).toContain(
    'params.exact',
  );
  expect((await server.call('POST', query, { query: [0, 0], limit: 10_001 })).error).toContain('--max-results');
  const between = {
    recommend: {
      positive: [1000, 3000],
      negative: [
        [1002, 0],
        [2999, 0],
      ],
      strategy: 'best_score',
    },
  };
  expect(idsOf((await server.ok('POST', query, { query: between, limit: 2 })).points)).toEqual([999, 3001]);
  expect((await server.ok('POST', query, { query: { sample: 'random' }, limit: 420, filter })).points).toHaveLength(
    420,
  );

  await server.ok('PUT', points, { points: line(100).map(({ id }) => ({ id: 5000 + id, vector: [100, 3] })) });
  const paged = new Set();
  for (let offset = 0; offset < 100; offset += 10) {
    for (const { id } of (await server.ok('POST', query, { query: [100, 3], offset })).points) paged.add(id);
  }
  expect(paged.size).toBe(100);
});

test.each([
  ['Cosine', [0, 1], 0, [0]],
  ['Dot', [1, 2], 1, [0]],
  ['Euclid', [1, 2], 2, [0]],
])('a %s score that equals the threshold is dropped', async (distance, vector, score_threshold, ids) => {
  const server = await testServer();
  await fill(
    server,
    [
      { id: 0, vector: [0, 1] },
      { id: 1, vector: [1, 0] },
    ],
    {},
    distance,
  );
  expect(idsOf((await server.ok('POST', query, { query: vector, score_threshold })).points)).toEqual(ids);
});

test('a query with no vector scores 1, `top` is a limit, and the largest integer is one too', async () => {
  const server = await testServer({ maxResults: 2 });
  await fill(server, line(3));
  expect((await server.ok('POST', query, {})).points).toMatchObject([{ score: 1 }, { score: 1 }]);
  expect(idsOf(await server.ok('POST', `${points}/search`, { vector: [0, 0], top: 1 }))).toEqual([0]);
  expect((await server.call('POST', `${points}/search`, { vector: [0, 0] })).error).toContain('`limit`');
  expect(await server.ok('POST', `${points}/search`, '{"vector":[0,0],"limit":18446744073709551615}')).toHaveLength(2);
});

test('MMR picks `limit` points, and then skips `offset` of them', async () => {
  const server = await testServer();
  await fill(server, line(10));
  const page = async (offset: number, mmr: object) =>
    idsOf((await server.ok('POST', query, { query: { nearest: [0, 0], mmr }, limit: 3, offset })).points);
  expect(await page(0, { diversity: 1, candidates_limit: 9 })).toEqual([0, 8, 4]);
  expect(await page(1, { diversity: 1, candidates_limit: 9 })).toEqual([8, 4]);
  expect(await page(1, { diversity: 1 })).toEqual([2, 1]);
  expect(await page(3, {})).toEqual([]);
});

test('pages by offset over 100 copies of one vector give each point once, and MMR keeps their order', async () => {
  const server = await testServer();
  await fill(
    server,
    line(100).map(({ id }) => ({ id, vector: [1, 1] })),
  );
  const found = async (body: object) => idsOf((await server.ok('POST', query, { limit: 10, ...body })).points);
  for (const target of [[0, 0], null]) {
    const paged = [];
    for (let offset = 0; offset < 100; offset += 10) paged.push(...(await found({ query: target, offset })));
    expect(new Set(paged).size).toBe(100);
    expect(paged).toEqual(await found({ query: target, limit: 100 }));
  }
  const mmr = { candidates_limit: 30 };
  expect(await found({ query: { nearest: [0, 0], mmr } })).toEqual(await found({ query: [0, 0] }));
});
