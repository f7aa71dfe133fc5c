import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { OnyxError } from '../../src/index.js';
import { checkOptions, defaultOptions, serverLimits } from '../../src/server/options.js';
import { routes } from '../../src/server/routes/index.js';
import { fill, intercepting, line, padded, points, send, testServer } from './test-server.js';

const keys = { apiKey: 'full-key', readOnlyApiKey: 'read-key' };

/** A server whose searches wait until they are released. */
async function heldServer(options = {}) {
  let release = () => {};
  const gate = new Promise<void>((resolve) => {
    release = resolve;
  });
  const held = { count: 0 };
  const wrap = intercepting((method, _args, proceed) => {
    if (method !== 'search') return proceed();
    held.count++;
    return gate.then(proceed);
  });
  const server = await testServer(options, { wrap });
  await fill(server, line(1));
  const search = (extra = {}) => send(`${server.url}${points}/query`, 'POST', { query: [0, 0] }, {}, extra);
  return { ...server, search, release, holding: (count: number) => vi.waitFor(() => expect(held.count).toBe(count)) };
}

test('any address but loopback needs a key and TLS, or --insecure', () => {
  const tls = { cert: '', key: '' };
  const check = (options: object) => () => checkOptions({ ...defaultOptions, ...options });
  expect(defaultOptions.host).toBe('127.0.0.1');
  for (const host of ['0.0.0.0', '::', '192.0.2.1', '127.0.0.1.example', '']) {
    expect(check({ host })).toThrow(/API key.*TLS.*--insecure/);
    expect(check({ host, apiKey: 'k' })).toThrow(/TLS/);
    expect(check({ host, tls })).toThrow(/API key/);
    expect(check({ host, apiKey: 'k', tls })).not.toThrow();
    expect(check({ host, insecure: true })).not.toThrow();
  }
  for (const host of ['localhost', '127.0.0.2', '::1']) expect(check({ host })).not.toThrow();
  expect(check({ readOnlyApiKey: 'k' })).toThrow(/ONYX_API_KEY/);
  expect(check({ apiKey: 'k\n' })).toThrow(/printable/);
});

test('only the probes answer without a key, and the read-only key changes nothing', async () => {
  const server = await testServer(keys);
  const answered = async (headers: object, refusal: number) => {
    const ids = [];
    for (const { id, method, path } of routes) {
      if ((await server.call(method, path.replaceAll(':', ''), undefined, headers)).status !== refusal) ids.push(id);
    }
    return ids;
  };
  for (const headers of [
    {},
    { 'api-key': '' },
    { 'api-key': 'full-ke' },
    { authorization: 'Bearer full-key2' },
    { authorization: 'full-key' },
  ]) {
    expect(await answered(headers, 401)).toEqual(['root', 'healthz', 'livez', 'readyz']);
  }
  const readable = await answered({ 'api-key': 'read-key' }, 403);
  expect(readable).toContain('query_points');
  expect(
    readable.filter((id) => /create|update|delete|upsert|payload|configure|compact|verify|backup/.test(id)),
  ).toEqual([]);
  for (const headers of [{ 'api-key': 'full-key' }, { authorization: 'bearer full-key' }]) {
    expect((await server.call('DELETE', '/collections/c', undefined, headers)).status).toBe(200);
  }
});

test('without a key, what a web page could send is refused', async () => {
  const server = await testServer({ allowedHosts: ['Onyx.internal'] });
  await fill(server, line(1));
  const wipe = (headers: object) => server.call('POST', `${points}/delete`, { filter: {} }, headers);
  for (const headers of [
    { origin: 'https://page.example' },
    { origin: 'null' },
    { 'sec-fetch-site': 'cross-site' },
    { host: 'page.example:6333' },
  ]) {
    expect((await wipe(headers)).status).toBe(403);
  }
  for (const type of ['text/plain', 'application/x-www-form-urlencoded', 'text/plain; application/json']) {
    expect((await wipe({ 'content-type': type })).status).toBe(415);
  }
  for (const host of ['localhost:6333', '[::1]:6333', 'onyx.internal']) {
    expect((await server.call('POST', `${points}/count`, {}, { host })).result).toEqual({ count: 1 });
  }
});

test('bodies, nesting, batches and k have limits', async () => {
  const server = await testServer({ ...padded, maxBodyBytes: 200_000 });
  await fill(server, line(1));
  const query = [0, 0];
  const cases: [string, unknown, number, string][] = [
    ['/count', { pad: 'x'.repeat(200_000) }, 413, '--max-body-bytes'],
    ['/count', `${'['.repeat(50_000)}${']'.repeat(50_000)}`, 400, '64 levels'],
    ['/count', 'x'.repeat(20_000_000), 413, '--max-body-bytes'],
    ['/scroll', { with_payload: Array(1025).fill('a') }, 400, '1024'],
    ['/scroll', { with_payload: ['a.'.repeat(40_000)] }, 400, '65536'],
    ['/payload', { points: [7], payload: { a: 'x'.repeat(20_000) } }, 400, '--max-record-bytes'],
    ['/count', '{"filter":', 400, 'Format error'],
    ['/count', Buffer.from('{"a":"\xff"}', 'latin1'), 400, 'UTF-8'],
    ['/count', 'null', 400, 'object'],
    ['', { ids: Array(10_001).fill(1) }, 400, '10000'],
    ['/query', { query: { nearest: query, mmr: { candidates_limit: 1025 } } }, 400, '1024'],
    ['/query/batch', { searches: Array(1001).fill({ query }) }, 400, '1000'],
    ['/query/batch', { searches: Array(6).fill({ query, limit: 10_000 }) }, 400, '50000'],
  ];
  for (const [path, body, status, words] of cases) {
    expect(await server.call('POST', points + path, body)).toMatchObject({
      status,
      error: expect.stringContaining(words),
    });
  }
  expect((await server.call('GET', '/collections/%ff')).status).toBe(400);
  expect((await server.call('POST', `${points}/count`, { pad: '['.repeat(100) })).result).toEqual({ count: 1 });
});

test('a full queue is a 503 at once; hanging up makes no room, and the probes still answer', async () => {
  const { search, holding, release, call } = await heldServer({ maxQueue: 2 });
  const hangUp = new AbortController();
  const [abandoned, waiting] = [search({ signal: hangUp.signal }), search()];
  await holding(2);
  hangUp.abort();
  await expect(abandoned).rejects.toThrow();
  expect((await call('GET', '/healthz')).status).toBe(200);
  expect(await search()).toMatchObject({ status: 503, headers: { 'retry-after': '1' } });
  release();
  expect((await waiting).status).toBe(200);
  await vi.waitFor(async () => expect((await call('GET', '/metrics')).text).toContain('onyx_queue_length 0'));
});

/** Eight connections that each declare a body of 1,000 bytes and send only its start. */
async function withUnfinishedBodies(sentBytes: number, options = {}) {
  const server = await testServer({ maxBodyBytes: 1000, ...options });
  await fill(server);
  const queued = (count: number) =>
    vi.waitFor(async () => expect((await server.call('GET', '/metrics')).text).toContain(`onyx_queue_length ${count}`));
  const sockets = Array.from({ length: 8 }, () => connect(Number(new URL(server.url).port), '127.0.0.1'));
  onTestFinished(() => sockets.forEach((socket) => void socket.destroy()));
  const headers = 'host: localhost\r\ncontent-type: application/json\r\ncontent-length: 1000';
  for (const socket of sockets) socket.write(`PUT ${points} HTTP/1.1\r\n${headers}\r\n\r\n${' '.repeat(sentBytes)}`);
  await queued(8);
  const count = async () => (await server.call('POST', `${points}/count`, { exact: true })).status;
  return { sockets, queued, count };
}

test('a body that is declared and not sent takes neither bytes nor a place from others', async () => {
  const { count } = await withUnfinishedBodies(1, { maxQueue: 2 });
  expect(await count()).toBe(200);
});

test('the bytes that have come are bounded together, and a body that is abandoned gives them back', async () => {
  const { sockets, queued, count } = await withUnfinishedBodies(999);
  expect(await count()).toBe(503);
  for (const socket of sockets) socket.destroy();
  await queued(0);
  expect(await count()).toBe(200);
});

test('a body that stalls gets a 408, and gives its bytes back', async () => {
  const timers = vi.spyOn(globalThis, 'setTimeout');
  onTestFinished(() => timers.mockRestore());
  const { sockets, count } = await withUnfinishedBodies(999);
  const stalls = timers.mock.calls.filter(([, delay]) => delay === serverLimits.bodyStallMilliseconds);
  for (const [fire] of stalls.slice(-8)) fire();
  for (const socket of sockets) expect((await socket.toArray()).join('')).toMatch(/^HTTP\/1.1 408.*10 seconds/s);
  expect(await count()).toBe(200);
});

test('a body with no declared length has the same limit', async () => {
  const { call } = await testServer({ maxBodyBytes: 1000 });
  expect((await call('POST', `${points}/count`, ' '.repeat(1001), { 'transfer-encoding': 'chunked' })).status).toBe(
    413,
  );
});

test('closing answers the requests in hand, and does not wait for a silent connection', async () => {
  const { search, holding, release, stop, url } = await heldServer();
  const silent = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {});
  await once(silent, 'connect');
  const waiting = search();
  await holding(1);
  const stopped = stop();
  release();
  expect(await waiting).toMatchObject({ status: 200, headers: { connection: 'close' } });
  await stopped;
  await expect(search()).rejects.toThrow();
});

test("the library's failures keep their meaning, and their messages stay out of the log", async () => {
  let failure: Error;
  const wrap = intercepting((method, _args, proceed) => (method === 'search' ? Promise.reject(failure) : proceed()));
  const server = await testServer({}, { wrap });
  await fill(server);
  const cases = [
    [new OnyxError('BUSY', 'secret'), 503],
    [new OnyxError('FULL', 'secret'), 507],
    [new OnyxError('IO', 'secret'), 500],
    [new TypeError('secret\n    at secret'), 500],
  ] as const;
  for (const [error, status] of cases) {
    failure = error;
    expect((await server.call('POST', `${points}/query`, { query: [0, 0] })).status).toBe(status);
  }
  expect(server.logs.join('')).toContain('safety.test.ts');
  expect(server.logs.join('')).not.toContain('secret');
});
