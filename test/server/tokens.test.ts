import { SignJWT, UnsecuredJWT } from 'jose';
import { expect, test } from 'vitest';
import { routes } from '../../src/server/routes/index.js';
import { fill, line, points, testServer } from './test-server.js';

const apiKey = 'a-long-and-random-key-for-this-test';
const only = (collection: string, access: string) => ({ access: [{ collection, access }] });

function sign(claims: object, key = apiKey, alg = 'HS256') {
  return new SignJWT({ ...claims }).setProtectedHeader({ alg }).sign(Buffer.from(key));
}

async function guarded() {
  const server = await testServer({ apiKey, readOnlyApiKey: 'read-key' });
  await fill(
    server,
    line(2, (id) => ({ user: `u${id}` })),
  );
  await server.ok('PUT', '/collections/mine', { vectors: { size: 2, distance: 'Dot' } });
  const as = async (claims: object, method: string, path: string, body?: object) =>
    server.call(method, path, body, { authorization: `Bearer ${await sign(claims)}` });
  /** The routes that let these claims in, when they are about the collection `c`. */
  const admitted = async (claims: object) => {
    const ids = [];
    for (const { id, method, path } of routes) {
      const { status } = await as(claims, method, path.replace(':name', 'c').replaceAll(':', ''));
      if (status !== 403) ids.push(id);
    }
    return ids;
  };
  return { ...server, as, admitted };
}

const open = ['root', 'healthz', 'livez', 'readyz', 'openapi', 'get_collections', 'get_aliases', 'call_any'];

test('a token for another collection gets into no route about this one, and sees it in no list', async () => {
  const { admitted, as, ok } = await guarded();
  const actions = [
    ['mine', 'hidden'],
    ['c', 'other'],
  ].map(([collection_name, alias_name]) => ({ create_alias: { collection_name, alias_name } }));
  await ok('POST', '/collections/aliases', { actions });
  const token = only('mine', 'rw');
  expect(await admitted(token)).toEqual(open);
  expect((await as(token, 'GET', '/collections')).result).toEqual({ collections: [{ name: 'mine' }] });
  expect((await as(token, 'GET', '/aliases')).result).toEqual({ aliases: [] });
  expect((await as(token, 'GET', '/collections/other')).status).toBe(403);
  expect((await as(only('other', 'r'), 'GET', '/collections/other')).result.points_count).toBe(2);
});

test('nor does it reach this one from inside a query of its own', async () => {
  const { as } = await guarded();
  const lookup = { lookup_from: { collection: 'c' }, limit: 1 };
  for (const [path, body] of [
    ['query', { query: 0, ...lookup }],
    ['query', { query: [0, 0], prefetch: { query: [0, 0], prefetch: { query: 0, ...lookup } } }],
    ['query/batch', { searches: [{}, { query: 0, ...lookup }] }],
    ['recommend', { positive: [0], ...lookup }],
    ['discover', { target: 0, ...lookup }],
    ['query/groups', { query: [0, 0], group_by: 'a', with_lookup: 'c' }],
    ['search/groups', { vector: [0, 0], limit: 1, group_by: 'a', with_lookup: { collection: 'c' } }],
  ] as const) {
    const both = { access: ['mine', 'c'].map((collection) => ({ collection, access: 'r' })) };
    expect((await as(only('mine', 'rw'), 'POST', `/collections/mine/points/${path}`, body)).status, path).toBe(403);
    expect((await as(both, 'POST', `/collections/mine/points/${path}`, body)).status, path).toBe(200);
  }
});

test('each level adds only its own routes', async () => {
  const { admitted } = await guarded();
  const added = (more: string[], fewer: string[]) => more.filter((id) => !fewer.includes(id));
  const [read, write, index] = [
    await admitted(only('c', 'r')),
    await admitted(only('c', 'prw')),
    await admitted(only('c', 'rw')),
  ];
  expect(read).toContain('query_points');
  expect(read.filter((id) => /create|update|delete|upsert|payload|configure|compact|verify|backup/.test(id))).toEqual(
    [],
  );
  expect(added(await admitted({ access: 'r' }), read)).toEqual(['cluster', 'metrics']);
  expect(added(write, read).filter((id) => !/_(points|payload|vectors)$/.test(id))).toEqual([
    'batch_update',
    'call_write',
  ]);
  expect(added(index, write)).toEqual(['create_field_index', 'delete_field_index']);
  expect(await admitted({})).toHaveLength(routes.length);
});

test('a token that has run out, is not ours, or asks for what we do not know is refused', async () => {
  const { call, logs } = await guarded();
  const status = async (token: string) => (await call('GET', '/collections/c', undefined, { 'api-key': token })).status;
  const now = Math.floor(Date.now() / 1000);
  expect(await status(await sign({ exp: now + 600 }))).toBe(200);
  expect(await status(await sign({ exp: now - 1 }))).toBe(403);
  for (const token of [
    await sign({}, 'read-key'),
    await sign({}, apiKey, 'HS512'),
    new UnsecuredJWT({}).encode(),
    'a.b.c',
  ]) {
    expect(await status(token)).toBe(401);
  }
  const entry = { collection: 'c', access: 'r' };
  for (const access of [
    null,
    'rw',
    [],
    [{ ...entry, payload: { user: 'u0' } }],
    [entry, entry],
    [{ ...entry, access: 'm' }],
  ]) {
    expect(await status(await sign({ access })), JSON.stringify(access)).toBe(403);
  }
  expect(logs.join('')).not.toContain('eyJ');
});

test('deleting the point of its value_exists revokes a token', async () => {
  const { as, ok } = await guarded();
  const claims = { value_exists: { collection: 'c', matches: [{ key: 'user', value: 'u1' }] } };
  expect((await as(claims, 'GET', '/collections/mine')).status).toBe(200);
  await ok('POST', `${points}/delete`, { points: [1] });
  expect((await as(claims, 'GET', '/collections/mine')).status).toBe(401);
  await ok('DELETE', '/collections/c');
  expect((await as(claims, 'GET', '/collections/mine')).status).toBe(401);
});
