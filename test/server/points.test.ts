import { expect, test } from 'vitest';
import { fill, idsOf, line, padded, points, testServer } from './test-server.js';

const uuid = '5c56c793-69f3-4fbf-87e6-c4bf54c28c26';

test('points go in as a list or a batch, and come back as they were sent', async () => {
  const server = await testServer();
  const payload = JSON.parse(
    '{"s":"1","n":1,"nil":null,"deep":{"l":[1,"é\\u0000\\"[",{}]},"__proto__":{"x":1},"constructor":2}',
  );
  await fill(server, [{ id: uuid, vector: [0.1, -2.5e-7], payload }]);
  await server.ok('PUT', `${points}?wait=true`, {
    batch: {
      ids: [0, 3],
      vectors: [
        [1, 2],
        [3, 4],
      ],
      payloads: [null, { a: 1 }],
    },
  });
  const found = await server.ok('POST', points, { ids: [3, 99, uuid, 0, 3], with_vector: true });
  expect(JSON.stringify(found)).toBe(
    JSON.stringify([
      { id: 3, payload: { a: 1 }, vector: [3, 4] },
      { id: uuid, payload, vector: [0.1, -2.5e-7] },
      { id: 0, payload: {}, vector: [1, 2] },
    ]),
  );
  expect(await server.ok('POST', points, { ids: [3], with_payload: false })).toEqual([
    { id: 3, payload: null, vector: null },
  ]);
  expect((await server.call('GET', `${points}/99`)).status).toBe(404);
});

test('every spelling of a UUID is one point, and other strings are no ids', async () => {
  const server = await testServer();
  await fill(server, [{ id: uuid.replaceAll('-', '').toUpperCase(), vector: [0, 0] }]);
  expect(idsOf(await server.ok('POST', points, { ids: [`urn:uuid:${uuid}`] }))).toEqual([uuid]);
  for (const id of ['a', '1', -1, 1.5, null, {}]) {
    expect((await server.call('PUT', points, { points: [{ id, vector: [0, 0] }] })).error).toContain(
      'not a valid point ID',
    );
  }
});

test('64-bit ids keep every digit, and a payload integer that would be rounded is refused', async () => {
  const server = await testServer();
  await fill(server);
  const write = (id: string, payload = '{}') =>
    server.call('PUT', points, `{"points":[{"id":${id},"vector":[0.12345678901234567,0],"payload":${payload}}]}`);
  const ids = ['9007199254740992', '9007199254740993', '18446744073709551615'];
  for (const id of ids) expect((await write(id, `{"s":"${id}"}`)).status).toBe(200);
  for (const id of ids) {
    expect((await server.call('POST', points, `{"ids":[${id}]}`)).text).toContain(
      `[{"id":${id},"payload":{"s":"${id}"}`,
    );
    expect((await server.call('GET', `${points}/${id}`)).text).toContain(`{"id":${id},`);
  }
  expect((await write('18446744073709551616')).status).toBe(400);
  expect((await write('1', '{"n":[-9007199254740993]}')).error).toContain('as a string');
  expect((await write('1', '{"n":1e999}')).status).toBe(400);
});

test('one bad point refuses its whole batch', async () => {
  const server = await testServer();
  await fill(server);
  const good = { id: 1, vector: [0, 0] };
  const bodies = [
    ...[
      [0],
      ['1', 0],
      [null, 0],
      [1e39, 0],
      [
        [0, 0],
        [0, 0],
      ],
      { other: [0, 0] },
    ].map((vector) => ({ points: [good, { id: 2, vector }] })),
    { points: [good, { id: 2, vector: [0, 0], payload: [] }] },
    { batch: { ids: [1, 2], vectors: [[0, 0]] } },
    { batch: { ids: [1], vectors: [[0, 0]], payloads: [] } },
    {},
  ];
  for (const body of bodies) expect((await server.call('PUT', points, body)).status, JSON.stringify(body)).toBe(400);
  expect(await server.ok('POST', `${points}/count`, {})).toEqual({ count: 0 });
});

test('points are deleted by id or by filter, and never for want of either', async () => {
  const server = await testServer();
  await fill(
    server,
    line(6, (id) => ({ odd: id % 2 === 1 })),
    { odd: 'bool' },
  );
  const remove = (body: object) => server.call('POST', `${points}/delete`, body);
  for (const body of [
    {},
    { filter: null },
    { filter: { musts: [] } },
    { filter: { odd: true } },
    { filter: { must: [{ key: 'odd' }] } },
  ]) {
    expect((await remove(body)).status).toBe(400);
  }
  expect((await remove({ points: [0, 77] })).result).toMatchObject({ status: 'completed' });
  await remove({ filter: { must: { key: 'odd', match: { value: true } } } });
  expect(idsOf((await server.ok('POST', `${points}/scroll`, {})).points).sort()).toEqual([2, 4]);
  await remove({ filter: {} });
  expect(await server.ok('POST', `${points}/count`, {})).toEqual({ count: 0 });
});

test('without automatic filters, a scroll meets each match once, even while the points behind it are deleted', async () => {
  const server = await testServer(padded);
  await fill(
    server,
    line(25, (id) => ({ n: id })),
    { n: 'integer' },
  );
  const seen = [];
  let offset = null;
  do {
    const page = await server.ok('POST', `${points}/scroll`, {
      limit: 7,
      offset,
      filter: { must: [{ key: 'n', range: { gte: 5 } }] },
    });
    seen.push(...idsOf(page.points));
    await server.ok('POST', `${points}/delete`, { points: idsOf(page.points) });
    offset = page.next_page_offset;
    if (offset !== null) expect(offset).toMatch(/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/);
  } while (offset !== null);
  expect(seen.sort((a, b) => Number(a) - Number(b))).toEqual(idsOf(line(25)).slice(5));
  for (const id of [3, uuid]) {
    expect((await server.call('POST', `${points}/scroll`, { offset: id })).error).toContain('next_page_offset');
  }
});

test('payload keys are set, replaced, deleted and cleared, and filters follow', async () => {
  const server = await testServer();
  await fill(
    server,
    line(2, () => ({ a: 'x', b: { c: 1 } })),
    { a: 'keyword' },
  );
  const change = async (method: string, path: string, body: object) => {
    await server.ok(method, `${points}/payload${path}`, { points: [1, 1], ...body });
    return (await server.ok('GET', `${points}/1`)).payload;
  };
  expect(await change('POST', '', { payload: { a: 'y', d: 2 } })).toEqual({ a: 'y', b: { c: 1 }, d: 2 });
  expect(
    await server.ok('POST', `${points}/count`, { filter: { must: [{ key: 'a', match: { value: 'y' } }] } }),
  ).toEqual({ count: 1 });
  expect(await change('POST', '/delete', { keys: ['b', 'nothing'] })).toEqual({ a: 'y', d: 2 });
  expect(await change('PUT', '', { payload: { e: 3 } })).toEqual({ e: 3 });
  expect(await change('POST', '/clear', {})).toEqual({});
  expect((await server.call('POST', `${points}/payload`, { points: [5], payload: { a: 'z' } })).status).toBe(404);
  expect(await server.ok('POST', points, { ids: [0, 5] })).toMatchObject([{ id: 0, payload: { a: 'x', b: { c: 1 } } }]);
});

test('with_payload picks or drops keys, through dots and lists', async () => {
  const server = await testServer();
  await fill(server, [{ id: 1, vector: [0, 0], payload: { a: 1, ab: 2, b: { c: 3, d: 4 }, l: [{ x: 5, y: 6 }] } }]);
  const shown = async (with_payload: unknown) =>
    (await server.ok('POST', points, { ids: [1], with_payload }))[0].payload;
  expect(await shown(['a', 'b.c', 'none'])).toEqual({ a: 1, b: { c: 3 } });
  expect(await shown({ include: ['l[].x', 'b'] })).toEqual({ b: { c: 3, d: 4 }, l: [{ x: 5 }] });
  expect(await shown({ include: ['b'], exclude: ['b.c'] })).toEqual({ b: { d: 4 } });
  expect(await shown({ exclude: ['a', 'b.c', 'l[].x'] })).toEqual({ ab: 2, b: { d: 4 }, l: [{ y: 6 }] });
});

test('a feature that we lack is a 400 that names it', async () => {
  const server = await testServer();
  await fill(server, line(1), { a: 'keyword' });
  const query = [0, 0];
  const textIndex = (options: object) => ({ field_name: 'a', field_schema: { type: 'text', ...options } });
  const cases: [string, string, object, string][] = [
    ['POST', '/query', { query: { formula: 1 }, prefetch: { query } }, 'formula'],
    ['POST', '/query', { query: { relevance_feedback: {} } }, 'relevance_feedback'],
    ['POST', '/query', { query: { text: 'a', model: 'm' } }, 'inference'],
    ['POST', '/query', { query, shard_key: 'a' }, 'shard_key'],
    ['POST', '/search/matrix/pairs', {}, 'distance matrix'],
    ['PUT', '/payload', { payload: {}, points: [0], key: 'a' }, '`key`'],
    ['PUT', '/../index', textIndex({ stopwords: 'english' }), 'stopwords'],
    ['PUT', '/../index', textIndex({ tokenizer: 'multilingual' }), 'tokenizer'],
  ];
  for (const [method, path, body, words] of cases) {
    expect(await server.call(method, points + path, body)).toMatchObject({
      status: 400,
      error: expect.stringContaining(words),
    });
  }
  expect((await server.call('POST', '/collections/c/snapshots')).error).toContain('onyx backup');
  expect((await server.call('GET', '/nothing')).status).toBe(404);
});

test('setting a key to null removes it, but a null in a whole payload or deeper down stays', async () => {
  const server = await testServer();
  await fill(server, [{ id: 1, vector: [0, 0], payload: { a: 'x', text: 't', old: null, kept: null } }], {
    a: 'keyword',
  });
  const change = async (method: string, payload: object) => {
    await server.ok(method, `${points}/payload`, { points: [1], payload });
    return (await server.ok('GET', `${points}/1`)).payload;
  };
  const nulls = () => server.ok('POST', `${points}/count`, { filter: { must: { is_null: { key: 'a' } } } });
  expect(await change('POST', { a: null, text: null, old: null, b: { c: null } })).toEqual({
    kept: null,
    b: { c: null },
  });
  expect(await nulls()).toEqual({ count: 0 });
  expect(await change('PUT', { a: null })).toEqual({ a: null });
  expect(await nulls()).toEqual({ count: 1 });
});

test('a point may spell its vector `vectors`, and its UUID in braces', async () => {
  const server = await testServer();
  await fill(server, [{ id: `{${uuid}}`, vectors: [1, 2] }]);
  expect(await server.ok('GET', `${points}/${uuid}`)).toMatchObject({ id: uuid, vector: [1, 2] });
  expect((await server.call('PUT', points, { points: [{ id: 1 }] })).error).toContain('needs a `vector`');
});

test('a field that is ignored is named in the reply, and counted without its name', async () => {
  const server = await testServer();
  await fill(server, line(1));
  const warnings = async (method: string, path: string, body: object) =>
    JSON.parse((await server.call(method, points + path, body)).text).warnings?.map((text) => text.split('`')[1]);
  const query = { nearest: [0, 0], mmr: { lambda: 1 } };
  expect(await warnings('POST', '/scroll?limit=1&timeout=5', { filters: {}, other: null })).toEqual([
    'filters',
    'limit',
  ]);
  expect(await warnings('POST', '', { ids: [0], filter: {} })).toEqual(['filter']);
  expect(await warnings('PUT', '', { points: [0, 1].map((id) => ({ id, vector: [0, 0], metadata: {} })) })).toEqual([
    'points[].metadata',
  ]);
  expect(await warnings('POST', '/query/batch', { searches: [{ query }] })).toEqual(['searches[].query.mmr.lambda']);
  expect(await warnings('POST', '/query', { vector: [0, 0], params: { hnsw_ef: 9 } })).toEqual(['vector']);
  expect(await warnings('POST', '/payload?wait=true', { points: [0], payload: { any: {} } })).toBeUndefined();
  expect((await server.call('GET', '/metrics')).text).toContain('onyx_warnings_total{route="scroll_points"} 1');
  expect(server.logs.join('')).not.toMatch(/filters|lambda/);
});
