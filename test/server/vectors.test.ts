import { describe, expect, test } from 'vitest';
import { idsOf, intercepting, points, type TestServer, testServer } from './test-server.js';

const vectors = {
  cosine: { size: 2, distance: 'Cosine' },
  euclid: { size: 3, distance: 'Euclid' },
  dot: { size: 2, distance: 'Dot' },
  manhattan: { size: 2, distance: 'Manhattan' },
};
const words = (...indices: number[]) => ({ indices, values: indices.map(() => 1) });

const rows = [
  {
    id: 1,
    vector: { cosine: [0, 2], euclid: [3, 4, 0], dot: [1, 1], manhattan: [2, 2], words: words(7, 5) },
    payload: { n: 1 },
  },
  { id: 2, vector: { cosine: [9, 0], euclid: [1, 0, 0], dot: [5, 0], manhattan: [3, 0] }, payload: { n: 2 } },
  { id: 3, vector: { words: words(5) }, payload: { n: 3 } },
];

async function withRows(server: TestServer) {
  await server.ok('PUT', '/collections/c', { vectors, sparse_vectors: { words: {} } });
  await server.ok('PUT', points, { points: rows });
  return server;
}

async function scores({ ok }: TestServer, body: object) {
  return (await ok('POST', `${points}/query`, body)).points.map(({ id, score }: never) => [id, score]);
}

const having = async ({ ok }: TestServer, has_vector: string) =>
  idsOf((await ok('POST', `${points}/scroll`, { filter: { must: { has_vector } } })).points);

describe('several vectors for a point', () => {
  test('each is searched by its own distance, among the points that have it, also after a restart', async () => {
    const first = await withRows(await testServer());
    await first.stop();
    const server = await testServer({}, first);
    expect(await scores(server, { query: [0, 5], using: 'cosine' })).toEqual([
      [1, 1],
      [2, 0],
    ]);
    expect(await scores(server, { query: [0, 0, 0], using: 'euclid' })).toEqual([
      [2, 1],
      [1, 5],
    ]);
    expect(await scores(server, { query: [-1, 0], using: 'dot' })).toEqual([
      [1, -1],
      [2, -5],
    ]);
    expect(await scores(server, { query: [0, 0], using: 'manhattan' })).toEqual([
      [2, 3],
      [1, 4],
    ]);
    expect(await scores(server, { query: words(5, 7), using: 'words' })).toEqual([
      [1, 2],
      [3, 1],
    ]);
    expect(await server.ok('GET', '/collections/c')).toMatchObject({
      points_count: 3,
      config: { params: { vectors } },
    });
    expect(await server.ok('GET', `${points}/1`)).toEqual({
      ...rows[0],
      vector: { ...rows[0].vector, cosine: [0, 1], words: words(5, 7) },
    });
    expect(await server.ok('GET', `${points}/3`)).toEqual(rows[2]);
  });

  test('a change of payload, and a deletion, reach all of them', async () => {
    const server = await withRows(await testServer());
    const marked = {
      query: [1, 0],
      using: 'dot',
      filter: { must: { key: 'm', match: { value: 1 } } },
      with_payload: true,
    };
    await server.ok('PUT', `${points}/payload`, { filter: { must: { has_id: [1, 3] } }, payload: { m: 1 } });
    expect((await server.ok('POST', `${points}/query`, marked)).points).toMatchObject([{ id: 1, payload: { m: 1 } }]);
    expect(await server.ok('POST', `${points}/count`, { filter: marked.filter })).toEqual({ count: 2 });
    await server.ok('POST', `${points}/delete`, { points: [1] });
    await server.ok('POST', `${points}/delete`, { filter: { must: { has_id: [3] } } });
    expect(await (await server.database.collection('c')).count()).toBe(4);
  });

  test('some can be replaced or deleted, and no copy of a deleted one is left', async () => {
    const server = await withRows(await testServer());
    await server.ok('PUT', `${points}/vectors`, { points: [{ id: 3, vector: { dot: [7, 0] } }] });
    await server.ok('POST', `${points}/vectors/delete`, { points: [1], vector: ['words', 'cosine'] });
    await server.ok('POST', `${points}/vectors/delete`, { filter: { must: { has_id: [2] } }, vector: ['dot'] });
    expect(await scores(server, { query: [1, 0], using: 'dot' })).toEqual([
      [3, 7],
      [1, 1],
    ]);
    expect([await having(server, 'words'), await having(server, 'cosine'), await having(server, 'dot')]).toEqual([
      [3],
      [2],
      [1, 3],
    ]);
    expect((await server.ok('GET', `${points}/3`)).payload).toEqual({ n: 3 });
    const [stored] = await (await server.database.collection('c')).get(['2#2']);
    expect(stored?.vector).toEqual(new Float32Array(4));
  });

  test('a write of all of them is one commit, so one that is refused leaves none', async () => {
    const calls: string[] = [];
    const wrap = intercepting((name, _args, proceed) => (calls.push(name) > 0 ? proceed() : undefined));
    const server = await withRows(await testServer({}, { wrap }));
    calls.length = 0;
    await server.ok('PUT', `${points}/vectors`, { points: [{ id: 1, vector: { dot: [2, 2], euclid: [0, 0, 0] } }] });
    expect(calls).toEqual(['update']);
    const huge = { dot: [3, 3], words: words(...Array(20_000).keys()) };
    expect((await server.call('PUT', `${points}/vectors`, { points: [{ id: 1, vector: huge }] })).status).toBe(400);
    expect((await server.call('PUT', points, { points: [{ id: 1, vector: huge }] })).status).toBe(400);
    expect((await server.ok('GET', `${points}/1`)).vector).toMatchObject({ dot: [2, 2], words: words(5, 7) });
  });

  test("the server's own marks can be neither seen nor set", async () => {
    const { ok, call } = await withRows(await testServer());
    expect((await ok('GET', '/collections/c')).payload_schema).toEqual({});
    for (const [path, body] of [
      ['/payload', { payload: { 'onyx:part': 1 } }],
      ['/payload', { payload: {}, key: 'onyx:vectors' }],
      ['/payload/delete', { keys: ['"onyx:part"'] }],
    ] as const) {
      expect((await call('POST', points + path, { points: [1], ...body })).error).toContain("server's own");
    }
  });
});

test('a point may lack the only dense vector, and is then no hit', async () => {
  const first = await testServer();
  await first.ok('PUT', '/collections/c', { vectors: vectors.dot });
  await first.ok('PUT', points, { points: [{ id: 1, vector: [-1, 0] }] });
  const found = (server: TestServer) => scores(server, { query: [1, 0], limit: 1 });
  expect(await found(first)).toEqual([[1, -1]]);
  await first.ok('PUT', points, { points: [{ id: 2, vector: {} }] });
  expect(await found(first)).toEqual([[1, -1]]);
  await first.stop();
  expect(await found(await testServer({}, first))).toEqual([[1, -1]]);
});

test('a collection may have sparse vectors alone, and weigh rare indices more', async () => {
  const server = await testServer();
  await server.ok('PUT', '/collections/c', { sparse_vectors: { words: {} } });
  const given = [words(1), words(1), words(2)].map((vector, id) => ({ id, vector: { words: vector } }));
  await server.ok('PUT', points, { points: given });
  const query = { query: { indices: [1, 2], values: [1.1, 1] }, using: 'words', limit: 1 };
  expect((await scores(server, query))[0][1]).toBe(1.1);
  await server.ok('PATCH', '/collections/c', { sparse_vectors: { words: { modifier: 'idf' } } });
  expect(await scores(server, query)).toEqual([[2, expect.closeTo(Math.log(1 + 2.5 / 1.5), 5)]]);
  const twice = { points: [{ id: 9, vector: { words: words(1, 1) } }] };
  expect(await server.call('PUT', points, twice)).toMatchObject({
    status: 422,
    error: expect.stringContaining('unique'),
  });
});

test('a multivector is compared by MaxSim', async () => {
  const server = await testServer();
  await server.ok('PUT', '/collections/c', {
    vectors: { ...vectors.dot, multivector_config: { comparator: 'max_sim' } },
  });
  await server.ok('PUT', points, {
    points: [
      {
        id: 1,
        vector: [
          [2, 0],
          [0, 3],
        ],
      },
      { id: 2, vector: [[4, 0]] },
    ],
  });
  expect(
    await scores(server, {
      query: [
        [1, 0],
        [0, 1],
      ],
    }),
  ).toEqual([
    [1, 5],
    [2, 4],
  ]);
  expect(await server.ok('GET', `${points}/1`)).toEqual({
    id: 1,
    payload: {},
    vector: [
      [2, 0],
      [0, 3],
    ],
  });
});

test.each([
  ['float16', [0.1, 300], [0.099975586, 300], 'float16'],
  ['uint8', [1.9, 300], [1, 255], 'float32'],
])('the datatype %s rounds what is stored', async (datatype, vector, stored, vectorType) => {
  const { ok } = await testServer();
  await ok('PUT', '/collections/c', { vectors: { ...vectors.dot, datatype } });
  await ok('PUT', points, { points: [{ id: 1, vector }] });
  expect((await ok('GET', `${points}/1`)).vector).toEqual(stored);
  expect((await ok('GET', '/onyx/collections/c')).settings.vectorType).toBe(vectorType);
  expect((await ok('GET', '/collections/c')).config.params.vectors.datatype).toBe(datatype);
});

test('a short body cannot stand for a huge write', async () => {
  const { ok, call } = await testServer();
  await ok('PUT', '/collections/c', { vectors: { long: { size: 16_384, distance: 'Dot' }, short: vectors.dot } });
  const bare = (count: number) => ({ points: Array.from({ length: count }, (_, id) => ({ id, vector: {} })) });
  expect((await call('PUT', points, bare(2049))).error).toContain('at most 2048 points');
  const operations = Array(3).fill({ upsert: bare(1000) });
  expect((await call('POST', `${points}/batch`, { operations })).error).toContain('at most 2048 points');
});

test('by Euclid, a multivector scores the root of its summed squares', async () => {
  const server = await testServer();
  await server.ok('PUT', '/collections/c', {
    vectors: { size: 1, distance: 'Euclid', multivector_config: { comparator: 'max_sim' } },
  });
  await server.ok('PUT', points, { points: [{ id: 1, vector: [[0], [10]] }] });
  expect(await scores(server, { query: [[3], [14]] })).toEqual([[1, 5]]);
  expect(await scores(server, { query: { recommend: { positive: [[[3]]], negative: [[[4]]] } } })).toEqual([[1, 5]]);
});
