import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { type Database, generateKey, open } from '../../src/index.js';
import { AdminClient } from '../../src/server/client/admin-client.js';
import { Monitor } from '../../src/server/monitoring/monitor.js';
import { defaultOptions } from '../../src/server/options.js';
import { startServer } from '../../src/server/server.js';
import { fill, intercepting, line, padded, points, send, temporaryDirectory, testServer } from './test-server.js';

test('every refusal is logged and counted, and no user data is', async () => {
  const { ok, call, logs } = await testServer({ ...padded, apiKey: 'secret-key' });
  const headers = { 'api-key': 'secret-key' };
  const base = '/collections/secret-name';
  await ok('PUT', base, { vectors: { 'secret-vector': { size: 1, distance: 'Dot' } } });
  await ok('PUT', `${base}/points`, {
    points: [{ id: 987654321987, vector: { 'secret-vector': [1] }, payload: { secret: 'secret' } }],
  });
  const refusals = [
    await call('GET', base, undefined, { 'api-key': 'secret-guess' }),
    await call('GET', '/secret-path?secret', undefined, headers),
    await call('GET', '/collections/secret%ff', undefined, headers),
    await call('PUT', `${base}/points`, '{"secret', headers),
    await call(
      'PUT',
      `${base}/points`,
      { points: [{ id: 987654321987, vector: { 'secret-vector': [1] }, payload: { a: 'secret'.repeat(9000) } }] },
      headers,
    ),
    await call(
      'POST',
      `${base}/points/count`,
      { filter: { must: [{ key: 'secret', match: { value: 'secret' } }] } },
      headers,
    ),
  ];
  const metrics = (await call('GET', '/metrics', undefined, headers)).text;
  expect(logs.join('') + metrics).not.toMatch(/secret|987654321987/);
  const logged = logs.map((text) => JSON.parse(text)).filter(({ msg }) => msg === 'refused');
  expect(logged.map(({ status }) => status)).toEqual(refusals.map(({ status }) => status));
  expect(logged.map(({ reason }) => reason)).toEqual([
    'unauthorized',
    'not_found',
    'malformed',
    'malformed',
    'too_large',
    'unindexed_field',
  ]);
  expect(metrics.match(/^onyx_refusals_total.* 1$/gm)).toHaveLength(refusals.length);
  expect(metrics).toMatch(/^onyx_disk_bytes_total\{op="write"\} [1-9]/m);
});

test('under preload, readiness waits for the collections to load; health does not', async () => {
  const database = await open(temporaryDirectory(), { key: generateKey() });
  await database.createCollection('c', { dimensions: 2 });
  let loaded = false;
  const slow = intercepting((_method, _args, proceed) => vi.waitUntil(() => loaded, 60_000).then(proceed));
  const server = await startServer(
    slow(database),
    { ...defaultOptions, port: 0, preload: true },
    new Monitor('silent'),
  );
  const statusOf = async (path: string) => (await send(server.url + path, 'GET')).status;
  expect([await statusOf('/healthz'), await statusOf('/readyz')]).toEqual([200, 503]);
  loaded = true;
  await server.ready;
  expect(await statusOf('/readyz')).toBe(200);
  await server.close();
  await database.close();
});

test('the OpenAPI description has each route with its body and its need for a key', async () => {
  const { paths, openapi } = JSON.parse((await (await testServer()).call('GET', '/openapi.json')).text);
  expect(openapi).toBe('3.1.0');
  const search = paths['/collections/{name}/points/search'].post;
  expect(search.parameters).toMatchObject([{ name: 'name', in: 'path' }]);
  expect(search.requestBody.content['application/json'].schema.required).toEqual(['vector']);
  expect(search.security).toHaveLength(2);
  expect(paths['/healthz'].get.security).toEqual([]);
  expect(Object.keys(paths['/collections/{name}']).sort()).toEqual(['delete', 'get', 'patch', 'put']);
});

test('one damaged collection is red, and the others are served', async () => {
  const first = await testServer(padded);
  await first.ok('PUT', '/collections/sound', { vectors: { size: 2, distance: 'Dot' } });
  await fill(first, line(50));
  await first.ok('POST', '/onyx/collections/c/compact');
  await first.stop();
  const files = readdirSync(first.directory, { recursive: true, encoding: 'utf8' }).map((name) =>
    join(first.directory, name),
  );
  const [largest] = files.sort((a, b) => statSync(b).size - statSync(a).size);
  const bytes = readFileSync(largest);
  bytes[bytes.length >> 1] ^= 1;
  writeFileSync(largest, bytes);

  const { ok, call } = await testServer({ preload: true }, first);
  expect((await call('GET', '/readyz')).status).toBe(200);
  expect((await call('GET', '/metrics')).text).toContain('onyx_failed_loads 1');
  expect((await ok('GET', '/collections/c')).status).toBe('red');
  expect(await call('POST', `${points}/count`, {})).toMatchObject({
    status: 500,
    text: expect.stringContaining('CORRUPT'),
  });
  await ok('PUT', '/collections/sound/points', { points: line(1) });
  expect(await ok('DELETE', '/collections/c')).toBe(true);
});

test('the admin client reaches a running server, whose routes follow what it configures', async () => {
  const server = await testServer({ apiKey: 'key' });
  await fill(
    server,
    line(3, (id) => ({ n: id })),
  );
  const admin = new AdminClient({ url: server.url, apiKey: 'key' });
  expect(await admin.listCollections()).toEqual(['c']);
  await admin.configure('c', { filterFields: { n: 'number' }, properties: { mine: 1 } });
  expect((await admin.info('c')).settings.properties).toMatchObject({ mine: 1, qdrant: { strictIds: true } });
  expect(await server.ok('POST', `${points}/count`, { filter: { must: [{ key: 'n', range: { gt: 0 } }] } })).toEqual({
    count: 2,
  });
  await admin.compact('c');
  expect(await admin.verify('c')).toMatchObject({ records: 3 });
  expect(await admin.count('c')).toBe(3);
  await expect(admin.info('other')).rejects.toMatchObject({ code: 'NOT_FOUND' });
  await expect(admin.backup('monday')).rejects.toThrow('--backup-dir');
  await expect(new AdminClient({ url: server.url }).info('c')).rejects.toThrow('API key');
  await server.stop();
  await expect(admin.info('c')).rejects.toMatchObject({ code: 'IO' });
});

test('backups go under the directory named at start-up, and nowhere else', async () => {
  const root = temporaryDirectory();
  const [backupDirectory, outside] = [join(root, 'backups'), join(root, 'outside')];
  const server = await testServer({ backupDirectory });
  await fill(server, line(3));
  const admin = new AdminClient({ url: server.url });
  expect(await admin.backup('monday')).toBe(join(backupDirectory, 'monday'));
  const copy = await open(join(backupDirectory, 'monday'), { key: server.key, create: false });
  expect(await (await copy.collection('c')).count()).toBe(3);
  await copy.close();
  mkdirSync(outside);
  symlinkSync(outside, join(backupDirectory, 'link'));
  for (const name of ['monday', '../outside', outside, '..', '.', '', 'monday/inner', 'link']) {
    await expect(admin.backup(name), name).rejects.toThrow();
  }
  expect(readdirSync(outside)).toEqual([]);
  expect(existsSync(join(backupDirectory, 'monday', 'inner'))).toBe(false);
});

test('under preload, a collection that is asked for loads at once, and no other starts before it is ready', async () => {
  const first = await testServer();
  for (const name of ['a', 'b', 'c', 'd']) await first.database.createCollection(name, { dimensions: 2 });
  await first.stop();
  const loads = new Map<string, () => void>();
  const wrap = (database: Database) =>
    Object.assign(Object.create(null), {
      listCollections: () => database.listCollections(),
      collection: async (name: string) => {
        const collection = await database.collection(name);
        const count = () => new Promise<void>((end) => loads.set(name, end));
        return { name, count, info: () => collection.info() };
      },
    });
  const { ok } = await testServer({ preload: true }, { ...first, wrap, isHasty: true });
  const started = (...names: string[]) => vi.waitFor(() => expect([...loads.keys()]).toEqual(names));
  await vi.waitFor(() => expect(loads.size).toBe(1));
  const [own] = loads.keys();
  const asked = own === 'd' ? 'a' : 'd';
  await ok('GET', `/onyx/collections/${asked}`);
  loads.get(own)?.();
  await ok('GET', '/healthz');
  await started(own, asked);
  for (const count of [3, 4]) {
    [...loads.values()].at(-1)?.();
    await vi.waitFor(() => expect(loads.size).toBe(count));
  }
  [...loads.values()].at(-1)?.();
});

test("the metrics and the info route show a collection's background work", async () => {
  let background: object | undefined = { task: 'growth', done: 25, total: 100 };
  const wrap = intercepting(async (method, _args, proceed) =>
    method === 'info' ? { ...((await proceed()) as object), background } : proceed(),
  );
  const server = await testServer({}, { wrap });
  await fill(server, line(1));
  const info = await server.database.info();
  vi.spyOn(server.database, 'info').mockImplementation(async () => ({
    ...info,
    background: background ? [background] : [],
  }));
  const work = async () => (await server.call('GET', '/metrics')).text.match(/^onyx_background.* (?!0$).*$/gm);
  expect((await server.ok('GET', '/onyx/collections/c')).background).toEqual(background);
  expect(await work()).toEqual([
    'onyx_background_tasks{task="growth"} 1',
    'onyx_background_progress{task="growth"} 0.25',
  ]);
  background = undefined;
  expect(await work()).toBeNull();
});

test('the server is ready with nothing loaded, and loads a collection when it is used', async () => {
  const first = await testServer();
  await fill(first, line(3));
  await first.stop();
  const { ok, call } = await testServer({}, first);
  const counts = async () => (await call('GET', '/metrics')).text.match(/^onyx_(loaded_)?collections \d+/gm);
  expect((await call('GET', '/readyz')).status).toBe(200);
  expect(await counts()).toEqual(['onyx_collections 1', 'onyx_loaded_collections 0']);
  expect(await ok('POST', `${points}/count`, {})).toEqual({ count: 3 });
  expect(await counts()).toEqual(['onyx_collections 1', 'onyx_loaded_collections 1']);
});
