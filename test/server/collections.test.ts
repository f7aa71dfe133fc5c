import { expect, test } from 'vitest';
import { fill, idsOf, line, padded, points, testServer } from './test-server.js';

const vectors = { size: 2, distance: 'Cosine' };

test("a collection is created, listed, described and deleted with Qdrant's statuses", async () => {
  const { call, ok } = await testServer();
  expect(JSON.parse((await call('GET', '/')).text).version).toBe('1.18.0');
  expect(await call('GET', '/collections/c')).toMatchObject({
    status: 404,
    error: expect.stringContaining("doesn't exist"),
  });
  const created = await call('PUT', '/collections/c', { vectors });
  expect(JSON.parse(created.text)).toEqual({ result: true, status: 'ok', time: expect.any(Number) });
  expect(await call('PUT', '/collections/c', { vectors })).toMatchObject({
    status: 409,
    error: expect.stringContaining('already exists'),
  });
  expect(await ok('GET', '/collections')).toEqual({ collections: [{ name: 'c' }] });
  expect(await ok('GET', '/collections/c/exists')).toEqual({ exists: true });
  expect(await ok('GET', '/collections/c')).toMatchObject({
    status: 'green',
    optimizer_status: 'ok',
    segments_count: 1,
    points_count: 0,
    payload_schema: {},
    config: { params: { vectors }, hnsw_config: {}, optimizer_config: {}, wal_config: {} },
  });
  expect(await ok('DELETE', '/collections/c')).toBe(true);
  expect(await ok('DELETE', '/collections/c')).toBe(false);
  expect(await ok('GET', '/collections/c/exists')).toEqual({ exists: false });
  await ok('PUT', '/collections/c', { vectors: { size: 3, distance: 'Dot' } });
  expect((await ok('GET', '/collections/c')).config.params.vectors).toEqual({ size: 3, distance: 'Dot' });
});

test('tuning options are accepted, and metadata is kept', async () => {
  const { ok } = await testServer();
  const tuning = {
    hnsw_config: { m: 4 },
    shard_number: 2,
    quantization_config: { scalar: { type: 'int8' } },
    wal_config: null,
  };
  await ok('PUT', '/collections/c?timeout=5', {
    vectors: { ...vectors, on_disk: true },
    ...tuning,
    metadata: { a: 1, b: 2 },
  });
  await ok('PATCH', '/collections/c', { optimizers_config: { indexing_threshold: 0 }, metadata: { b: null, c: 3 } });
  expect((await ok('GET', '/collections/c')).config.metadata).toEqual({ a: 1, c: 3 });
});

test('what a later write would need and we lack is refused at creation', async () => {
  const { call, ok } = await testServer();
  const cases = [
    [{ vectors: { a: vectors }, sparse_vectors: { a: {} } }, 400, 'share the name'],
    [{ vectors: Object.fromEntries([...'abcdefghi'].map((name) => [name, vectors])) }, 400, 'at most 8'],
    [{ vectors: { ...vectors, multivector_config: {} } }, 400, 'max_sim'],
    [{ vectors, sharding_method: 'custom' }, 400, 'sharding_method'],
    [{}, 400, 'without vectors'],
    [{ vectors: { size: '2', distance: 'Dot' } }, 400, 'size'],
    [{ vectors: { size: 0, distance: 'Dot' } }, 422, 'size'],
  ] as const;
  for (const [body, status, words] of cases) {
    expect(await call('PUT', '/collections/c', body)).toMatchObject({ status, error: expect.stringContaining(words) });
  }
  expect(await ok('GET', '/collections')).toEqual({ collections: [] });
});

test('a vector keeps its name, and indexes their types, across a restart', async () => {
  const first = await testServer();
  await first.ok('PUT', '/collections/c', { vectors: { 'text-dense': { size: 2, distance: 'Dot' } } });
  await first.ok('PUT', '/collections/c/index', { field_name: 'n', field_schema: { type: 'integer', on_disk: true } });
  await first.ok('PUT', points, { points: [{ id: 1, vector: { 'text-dense': [1, 2] }, payload: { n: 5 } }] });
  await first.stop();
  const { ok, call } = await testServer({}, first);
  const description = await ok('GET', '/collections/c');
  expect(description.config.params.vectors).toEqual({ 'text-dense': { size: 2, distance: 'Dot' } });
  expect(description.payload_schema).toEqual({ n: { data_type: 'integer', points: 1 } });
  const found = await ok('POST', `${points}/query`, {
    query: [1, 1],
    using: 'text-dense',
    with_vector: ['text-dense'],
  });
  expect(found.points).toMatchObject([{ id: 1, score: 3, vector: { 'text-dense': [1, 2] } }]);
  expect(
    await ok('POST', `${points}/search`, { vector: { name: 'text-dense', vector: [1, 1] }, limit: 1 }),
  ).toHaveLength(1);
  expect((await call('POST', `${points}/query`, { query: [1, 1] })).error).toContain('text-dense');
});

test('indexes made at once, after the points, all take effect; asking again touches no disk', async () => {
  const server = await testServer(padded);
  const { ok, call, io } = server;
  await fill(
    server,
    line(4, (id) => ({ a: `v${id}`, b: id, c: id > 0 })),
  );
  const index = ([field_name, field_schema]: string[]) =>
    ok('PUT', '/collections/c/index', { field_name, field_schema });
  await Promise.all(Object.entries({ a: 'keyword', b: 'float', c: 'bool' }).map(index));
  const filter = {
    must: [
      { key: 'a', match: { any: ['v0', 'v1', 'v3'] } },
      { key: 'b', range: { lt: 3 } },
      { key: 'c', match: { value: true } },
    ],
  };
  expect(idsOf((await ok('POST', `${points}/scroll`, { filter })).points)).toEqual([1]);
  io.length = 0;
  await index(['a', 'keyword']);
  expect(io).toEqual([]);
  await ok('DELETE', '/collections/c/index/a');
  expect((await call('POST', `${points}/count`, { filter })).error).toContain('--filter-field a:tags');
  expect((await call('PUT', '/collections/c/index', { field_name: 'a', field_schema: 'text' })).error).toContain(
    '`text`',
  );
});

test("the server's defaults go to new collections, and a refused write names the option", async () => {
  const newCollections = {
    filterFields: { user: 'keyword', topics: 'tags' },
    maxRecordBytes: 200,
    maxTags: 2,
  } as const;
  const server = await testServer({ newCollections });
  await fill(
    server,
    line(2, (id) => ({ user: `u${id}` })),
    { user: 'keyword' },
  );
  expect((await (await server.database.collection('c')).info()).settings).toMatchObject(newCollections);
  const write = (payload: object) => server.call('PUT', points, { points: [{ id: 9, vector: [0, 0], payload }] });
  expect(await write({ text: 'x'.repeat(300) })).toMatchObject({
    status: 400,
    error: expect.stringContaining('--max-record-bytes'),
  });
  expect(await write({ topics: ['a', 'b', 'c'] })).toMatchObject({
    status: 400,
    error: expect.stringContaining('--max-tags'),
  });
  expect(await server.ok('POST', `${points}/count`, {})).toEqual({ count: 2 });
});

test('ignored sparse vectors are dropped from writes, and a search of them is refused', async () => {
  const { ok, call } = await testServer({ ignoreSparseVectors: true });
  await ok('PUT', '/collections/c', { vectors, sparse_vectors: { bm25: { modifier: 'idf' } } });
  const sparse = { indices: [1], values: [1] };
  await ok('PUT', points, { points: [{ id: 1, vector: { '': [0, 2], bm25: sparse } }] });
  expect((await ok('GET', `${points}/1`)).vector).toEqual([0, 1]);
  expect((await ok('GET', '/collections/c')).config.params.sparse_vectors).toBeUndefined();
  expect((await call('POST', `${points}/query`, { query: sparse, using: 'bm25' })).error).toContain('sparse vectors');
  expect((await call('PUT', points, { points: [{ id: 2, vector: { '': [0, 2], other: sparse } }] })).status).toBe(400);
});

test("the library's own collections are served, with their ids and text", async () => {
  const { ok, database } = await testServer();
  const notes = await database.createCollection('c', { dimensions: 2, metric: 'l2' });
  await notes.upsert([
    { id: 'a/b', vector: [0, 0], text: 'Hello', metadata: { n: 1 } },
    { id: '007', vector: [1, 0] },
    { id: 7, vector: [2, 0] },
  ]);
  expect(idsOf((await ok('POST', `${points}/query`, { query: [0, 0] })).points)).toEqual(['a/b', '007', 7]);
  expect((await ok('GET', `${points}/a%2Fb`)).payload).toEqual({ text: 'Hello', n: 1 });
  await ok('POST', `${points}/payload/delete`, { points: ['a/b'], keys: ['text'] });
  expect((await ok('GET', `${points}/a%2Fb`)).payload).toEqual({ n: 1 });
});

test("a client's `text` replaces the text of a record that the library stored, and leaves no old copy", async () => {
  const { ok, call, database } = await testServer();
  const notes = await database.createCollection('c', { dimensions: 2 });
  await notes.upsert(['a', 'b', 'c'].map((id) => ({ id, vector: [1, 0], text: 'old', metadata: { n: 1 } })));
  await ok('POST', `${points}/payload`, { points: ['a'], payload: { text: 'new' } });
  await ok('POST', `${points}/payload`, { points: ['b'], payload: { text: 5 } });
  await ok('PUT', `${points}/payload`, { points: ['c'], payload: { text: 'new', m: 2 } });
  await ok('PUT', points, { points: [{ id: 'd', vector: [1, 0], payload: { text: 'new', m: 2 } }] });
  expect(await notes.get(['a', 'b', 'c', 'd'], { withVector: false })).toEqual([
    { id: 'a', text: 'new', metadata: { n: 1 } },
    { id: 'b', metadata: { n: 1, text: 5 } },
    { id: 'c', text: 'new', metadata: { m: 2 } },
    { id: 'd', text: 'new', metadata: { m: 2 } },
  ]);
  // A filter on it would match nothing.
  const index = await call('PUT', '/collections/c/index', { field_name: 'text', field_schema: 'keyword' });
  expect([index.status, index.error]).toEqual([400, expect.stringContaining('index on `text`')]);
});

test.each([
  [{}, { recordLayout: 'packed', maxRecordBytes: 65_536, autoFilter: true }],
  [{ maxRecordBytes: 500 }, { recordLayout: 'padded', maxRecordBytes: 500, autoFilter: false }],
  [{ recordLayout: 'padded' }, { maxRecordBytes: 16_384, autoFilter: false }],
  [{ recordLayout: 'padded', autoFilter: true }, { autoFilter: true }],
  [
    { recordLayout: 'packed', maxRecordBytes: 500 },
    { recordLayout: 'packed', autoFilter: true },
  ],
] as const)('with the options %j a new collection has %j', async (newCollections, expected) => {
  const server = await testServer({ newCollections });
  await fill(server);
  const { settings } = await server.ok('GET', '/onyx/collections/c');
  expect({ ...settings, autoFilter: Boolean(settings.autoFilter) }).toMatchObject(expected);
});

test('a collection without automatic filters says what needs them, and can be given them', async () => {
  const server = await testServer(padded);
  await fill(
    server,
    line(3, (id) => ({ list: Array(id).fill(0) })),
  );
  const body = { filter: { must: { key: 'list', values_count: { gt: 0 } } } };
  expect((await server.call('POST', `${points}/scroll`, body)).error).toContain('--auto-filter');
  await server.ok('PATCH', '/onyx/collections/c', { autoFilter: true });
  expect(idsOf((await server.ok('POST', `${points}/scroll`, body)).points)).toEqual([1, 2]);
});
