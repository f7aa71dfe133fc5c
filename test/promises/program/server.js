// A user's client, written against release 1.0.0. Never edit it to make it pass.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { command } from './command.js';

async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = /** @type {import('node:net').AddressInfo} */ (probe.address());
  await once(probe.close(), 'close');
  return port;
}

process.chdir(process.argv[2]);
writeFileSync('onyx.key', Buffer.alloc(32, 7), { mode: 0o600 });
const port = await freePort();
const url = `http://127.0.0.1:${port}`;
const env = { ...process.env, ONYX_API_KEY: 'a key for this test alone' };
const flags =
  `serve data --key-file onyx.key --host 127.0.0.1 --port ${port} --filter-field user:keyword --max-record-bytes 1KiB ` +
  '--max-tags 4 --max-results 100 --ignore-sparse-vectors --max-body-bytes 1MiB --max-queue 64 --backup-dir backups ' +
  '--allow-host onyx.test --log-level error';
const server = spawn(process.execPath, [command, ...flags.split(' ')], { env, stdio: ['ignore', 'ignore', 'inherit'] });
process.on('exit', () => server.kill());

async function call(method, path, body, status = 200) {
  const headers = { 'api-key': env.ONYX_API_KEY, ...(body && { 'content-type': 'application/json' }) };
  const reply = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
  const text = await reply.text();
  assert.equal(reply.status, status, `${method} ${path}: ${text}`);
  return text.startsWith('{') ? (JSON.parse(text).result ?? JSON.parse(text)) : text;
}

const points = (path, body) => call('POST', `/collections/notes/points${path}`, body);
const idsOf = (found) => found.map(({ id }) => id);
const isReady = () =>
  fetch(`${url}/readyz`).then(
    ({ ok }) => ok,
    () => false,
  );
while (!(await isReady())) {
  assert.equal(server.exitCode, null, 'The server stopped.');
  await setTimeout(50);
}

await call('GET', '/healthz');
assert((await call('GET', '/')).version);
assert((await call('GET', '/openapi.json')).paths);
assert.equal((await fetch(`${url}/collections`)).status, 401);
await call('PUT', '/collections/notes', { vectors: { size: 2, distance: 'Euclid' }, hnsw_config: { m: 16 } });
await call('PUT', '/collections/notes/index', { field_name: 'year', field_schema: 'integer' });
assert.deepEqual(await call('GET', '/collections'), { collections: [{ name: 'notes' }] });
assert.deepEqual(await call('GET', '/collections/notes/exists'), { exists: true });
await call('PUT', '/collections/notes/points?wait=true', {
  points: [{ id: 1, vector: [0, 0], payload: { user: 'ann', year: 2020 } }],
});
const batch = {
  ids: [2, 3],
  vectors: [
    [3, 4],
    [6, 8],
  ],
  payloads: [{ user: 'bo', year: 2021 }, { user: 'bo' }],
};
await call('PUT', '/collections/notes/points', { batch });
assert.equal((await call('GET', '/collections/notes')).points_count, 3);

const filter = { must: [{ key: 'user', match: { value: 'bo' } }], must_not: [{ has_id: [3] }] };
const [hit] = (await points('/query', { query: [0, 0], filter, with_payload: true, with_vector: true })).points;
assert.deepEqual([hit.id, hit.score, hit.vector, hit.payload], [2, 5, [3, 4], batch.payloads[0]]);
assert.deepEqual(idsOf(await points('/search', { vector: [0, 0], limit: 2, offset: 1, score_threshold: 7 })), [2]);
assert.deepEqual(idsOf((await points('/search/batch', { searches: [{ vector: [6, 8], limit: 1 }] }))[0]), [3]);
assert.deepEqual(idsOf((await points('/query/batch', { searches: [{ query: 1, limit: 1 }] }))[0].points), [2]);
assert.equal(
  (await points('/query', { query: { nearest: [0, 0], mmr: { diversity: 0.5 } }, limit: 2 })).points.length,
  2,
);
assert.deepEqual(await points('/count', { filter: { should: [{ key: 'year', range: { gte: 2021 } }] } }), { count: 1 });
const page = await points('/scroll', { limit: 2 });
const rest = await points('/scroll', { offset: page.next_page_offset });
assert.deepEqual(idsOf([...page.points, ...rest.points]).sort(), [1, 2, 3]);

await points('/payload', { points: [1], payload: { seen: true } });
await points('/payload/delete', { points: [1], keys: ['year'] });
assert.deepEqual((await call('GET', '/collections/notes/points/1')).payload, { user: 'ann', seen: true });
await call('PUT', '/collections/notes/points/payload', { points: [2], payload: { user: 'cy' } });
await points('/payload/clear', { points: [3] });
assert.deepEqual(
  (await points('', { ids: [2, 3] })).map(({ payload }) => payload),
  [{ user: 'cy' }, {}],
);
await points('/delete', { points: [3] });
await points('/delete', { filter: { must: [{ key: 'user', match: { any: ['cy'] } }] } });
assert.deepEqual(await points('/count', {}), { count: 1 });
await call('DELETE', '/collections/notes/index/year');
assert.equal((await call('GET', '/collections/absent', undefined, 404)).status.code, 'NOT_FOUND');
assert.match(await call('GET', '/metrics'), /onyx_requests_total/);

for (const line of [
  'info notes',
  'configure notes --max-record-bytes 2KiB',
  'compact notes',
  'verify notes',
  'backup monday',
]) {
  execFileSync(process.execPath, [command, ...line.split(' '), '--url', url], { env, stdio: 'pipe' });
}
await call('DELETE', '/collections/notes');
server.kill('SIGTERM');
assert.deepEqual(await once(server, 'exit'), [0, null]);
