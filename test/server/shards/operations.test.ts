import { SignJWT } from 'jose';
import { expect, test, vi } from 'vitest';
import { generateKey } from '../../../src/index.js';
import { accessByCall, type CallName } from '../../../src/server/calls/protocol.js';
import { Sessions } from '../../../src/server/calls/sessions.js';
import { Connection } from '../../../src/server/client/connection.js';
import { FULL_SIZE } from '../../support/modes.js';
import { fill, idsOf, line, points, testServer } from '../test-server.js';
import { remote, testCluster, testRouter } from './cluster.js';

const refusal = (status: number, message: RegExp) => ({ status, error: expect.stringMatching(message) });
const small = { newCollections: { recordLayout: 'packed', maxRecordBytes: 256 } } as const;

test('while a shard is down or silent, every request is a 503 that names it, and nothing is written', async () => {
  const cluster = await testCluster(3, small);
  const { call, ok, shards, logs, urls } = cluster;
  await fill(cluster, line(30));
  shards[1].wire.mode = 'cut';
  const down = refusal(503, /^Shard 2 of 3 cannot be reached/);
  expect(await call('POST', `${points}/query`, { query: [0, 0] })).toMatchObject({
    ...down,
    headers: { 'retry-after': '1' },
  });
  expect(await call('PUT', points, { points: line(60) })).toMatchObject(down);
  expect(await call('PUT', '/collections/d', { vectors: { size: 2, distance: 'Dot' } })).toMatchObject(down);
  expect(await call('DELETE', '/collections/c')).toMatchObject(down);
  expect(await call('GET', '/readyz')).toMatchObject(refusal(503, /Shard 2 of 3/));
  expect((await call('GET', '/healthz')).status).toBe(200);
  expect(logs.join()).toMatch(/"shard":2.*"reason":"shard_down"/s);
  shards[1].wire.mode = 'stalled';
  const hasty = await testRouter(urls, {}, 300);
  expect(await hasty.call('POST', `${points}/count`, {})).toMatchObject(refusal(503, /cannot be reached \(silent/));
  shards[1].wire.mode = 'open';
  expect(await ok('POST', `${points}/count`, {})).toEqual({ count: 30 });
  expect(await ok('GET', '/collections')).toEqual({ collections: [{ name: 'c' }] });
  expect((await call('GET', '/readyz')).status).toBe(200);
});

test('the wrong shards, or one that has lost its part, are refused and never answered from', async () => {
  const cluster = await testCluster(3, small);
  const { shards, urls, call, ok } = cluster;
  await fill(cluster, line(30));
  for (const wrong of [urls.slice(0, 2), urls.toReversed()]) {
    const router = await testRouter(wrong);
    expect(await router.call('POST', `${points}/count`, {})).toMatchObject(refusal(503, /in the same order/));
    expect(await router.call('DELETE', '/collections/c')).toMatchObject(refusal(503, /in the same order/));
  }
  await expect(testRouter([urls[0], `${urls[0]}/`])).rejects.toThrow(/given twice/);
  expect(await shards[0].call('PUT', points, { points: line(1) })).toMatchObject(refusal(400, /through onyx route/));
  await expect((await remote(shards[0].url).collection('c')).import([])).rejects.toThrow(/through onyx route/);
  await shards[2].ok('DELETE', '/collections/c');
  expect(await call('POST', `${points}/count`, {})).toMatchObject(refusal(503, /Shard 3 of 3 lacks/));
  expect(await ok('DELETE', '/collections/c')).toBe(true);
  await fill(shards[1]);
  expect(await call('GET', '/collections/c')).toMatchObject(refusal(503, /no router made/));
});

test('ids stay where they are when keys are rotated or properties replaced, and the router shows no key', async () => {
  const cluster = await testCluster(2, small);
  const { shards, ok, call } = cluster;
  await fill(cluster, line(30));
  await shards[0].database.rotateKey(generateKey());
  await shards[1].ok('PATCH', '/onyx/collections/c', { properties: {} });
  await ok('PATCH', '/onyx/collections/c', { properties: { mine: 1 } });
  expect(idsOf(await ok('POST', points, { ids: idsOf(line(30)) }))).toEqual(idsOf(line(30)));
  expect(Object.keys((await ok('GET', '/onyx/collections/c')).settings.properties).sort()).toEqual(['mine', 'qdrant']);
  expect(await ok('POST', '/onyx/collections/c/verify', {})).toMatchObject({ records: 30 });
  const key = '00'.repeat(32);
  for (const [path, body] of Object.entries({
    backups: { name: 'a' },
    key: { key },
    erase: { key, collection: 'c', drop: true },
  })) {
    expect(await call('POST', `/onyx/${path}`, body)).toMatchObject(refusal(400, /each shard's URL/));
  }
  expect(await ok('POST', `${points}/count`, {})).toEqual({ count: 30 });
});

test('two routers act as one: on aliases, indexes, a name used again, and conditional writes', async () => {
  const one = await testCluster(2, small);
  const other = await testRouter(one.urls, small);
  await fill(one, line(10));
  expect(await other.ok('POST', `${points}/count`, {})).toEqual({ count: 10 });
  await one.ok('POST', '/collections/aliases', {
    actions: [{ create_alias: { alias_name: 'a', collection_name: 'c' } }],
  });
  expect(await other.ok('POST', '/collections/a/points/count', {})).toEqual({ count: 10 });
  await one.ok('DELETE', '/collections/c');
  expect(await other.ok('GET', '/aliases')).toEqual({ aliases: [] });
  const made = await Promise.all(
    [one, other].map(({ call }) => call('PUT', '/collections/c', { vectors: { size: 2, distance: 'Dot' } })),
  );
  expect(made.filter(({ status }) => status === 200)).toHaveLength(1);
  const routers = [one, other, one, other];
  await Promise.all(
    routers.map(({ ok }, n) => ok('PUT', '/collections/c/index', { field_name: `f${n}`, field_schema: 'integer' })),
  );
  expect(Object.keys((await other.ok('GET', '/collections/c')).payload_schema).sort()).toEqual([
    'f0',
    'f1',
    'f2',
    'f3',
  ]);
  // Each writer reads back the winner. Were two let in at once, a later one would replace what an earlier one saw.
  const winners = await Promise.all(
    routers.map(async ({ ok }, writer) => {
      await ok('PUT', points, { update_mode: 'insert_only', points: line(12, () => ({ writer })) });
      return (await ok('POST', `${points}/scroll`, { limit: 12 })).points.map(({ payload }) => payload.writer);
    }),
  );
  expect(winners.flat()).toEqual(Array(48).fill(winners[0][0]));
});

test('an index that one shard refuses is made on none', async () => {
  const cluster = await testCluster(3, { newCollections: { maxRecordBytes: 256 } });
  await fill(
    cluster,
    line(30, () => ({ n: 1 })),
  );
  const [[id]] = await cluster.holdings();
  await cluster.ok('POST', `${points}/payload`, { points: [Number(id)], payload: { n: 'one' } });
  expect((await cluster.call('PUT', '/collections/c/index', { field_name: 'n', field_schema: 'integer' })).status).toBe(
    400,
  );
  for (const { ok } of cluster.shards)
    expect((await ok('GET', '/onyx/collections/c')).settings.filterFields).toEqual({});
});

test('an import commits nothing until all of it is read, and an export gives every record back', async () => {
  const { url, holdings } = await testCluster(3);
  const collection = await remote(url).createCollection('c', {
    dimensions: 2,
    recordLayout: 'packed',
    // The router then deals 255 records at a time.
    maxRecordBytes: 2 ** 20,
    sparseVectors: { s: {} },
  });
  const records = line(600).map(({ id, vector }) => ({
    id: String(id),
    vector: Float32Array.from(vector),
    text: `\ud800 ${id}`.repeat(200),
    metadata: { id },
    sparse: { s: { indices: [id], values: [1] } },
  }));
  await expect(collection.import([...records, { vector: [0, 0] }])).rejects.toThrow(/Give every record an id/);
  await expect(collection.import([...records, { id: 'a', vector: [0] }])).rejects.toThrow(/position 600/);
  expect(await collection.count()).toBe(0);
  expect(await collection.import([{ vector: [0, 0] }, { vector: [1, 1] }])).toBe(2);
  expect((await holdings()).flat().sort()).toEqual(['0', '1']);
  await expect(collection.import([{ vector: [0, 0] }])).rejects.toThrow(/Give every record an id/);
  expect(await collection.import(records)).toBe(600);
  const exported = [];
  for await (const record of collection.export()) exported[Number(record.id)] = record;
  expect(JSON.stringify(exported) === JSON.stringify(records)).toBe(true);
  await expect(collection.export({ filter: { $id: '1' } }).next()).rejects.toThrow(/where the matches lie/);
  await expect(collection.query({ text: 'a' })).rejects.toThrow(/words over shards/);
  expect(await collection.tune({ recall: 0.9, queries: [[5, 0]] })).toMatchObject({ reached: true });
});

test('a session lapses when its caller falls silent, but not during a call', async () => {
  vi.useFakeTimers();
  try {
    const sessions = new Sessions();
    const session = await sessions.start('c', 1000, async (_session, begin) => begin());
    await session.use(() => vi.advanceTimersByTimeAsync(5000));
    expect(sessions.find(session.id, 'c')).toBe(session);
    await vi.advanceTimersByTimeAsync(1001);
    expect(() => sessions.find(session.id, 'c')).toThrow(/fell silent/);
  } finally {
    vi.useRealTimers();
  }
});

test.runIf(FULL_SIZE)(
  "a write waits out a dead router's lock, and its shard does not count as silent meanwhile",
  async () => {
    const cluster = await testCluster(2, small);
    await fill(cluster, line(2));
    const { url, ok } = cluster.shards[1];
    const part = (await ok('GET', '/onyx/collections/c')).settings.properties['onyx:shard'];
    const dead = new Connection({
      url,
      apiKey: undefined,
      silenceMilliseconds: 8000,
      unusable: (reason) => new Error(reason),
    });
    const { session } = (await dead.call<{ session: string }>({ name: 'c', head: { call: 'holdWrites', part } })).head;
    await (await testRouter(cluster.urls, small, 8000)).ok('PUT', points, { points: line(9) });
    await expect(dead.call({ name: 'c', head: { call: 'write', part, session } })).rejects.toThrow(/fell silent/);
    dead.close();
  },
);

test('a server stops promptly during an import, which then changes nothing', async () => {
  const server = await testServer();
  const collection = await remote(server.url).createCollection('c', { dimensions: 1 });
  async function* records() {
    yield { id: 1, vector: [1] };
    await server.stop();
  }
  await expect(collection.import(records())).rejects.toThrow(/cannot be reached/);
  const again = await testServer({}, server);
  expect(await again.ok('GET', '/onyx/collections/c/count')).toBe(0);
});

test.each(['server', 'router'])(
  'through a %s, a token makes only the calls of its level, on its own collection',
  async (kind) => {
    const apiKey = 'a-long-and-random-key-for-this-test';
    const server = kind === 'server' ? await testServer({ apiKey }) : await testCluster(2, { apiKey });
    await fill(server, line(2));
    await server.ok('PUT', '/collections/mine', { vectors: { size: 2, distance: 'Dot' } });
    const connectionOf = (key: string) =>
      new Connection({
        url: server.url,
        apiKey: key,
        silenceMilliseconds: 20_000,
        unusable: (reason) => new Error(reason),
      });
    const holding = async (access: string) =>
      connectionOf(
        await new SignJWT({ access: [{ collection: 'mine', access }] })
          .setProtectedHeader({ alg: 'HS256' })
          .sign(Buffer.from(apiKey)),
      );
    const [reader, writer, owner] = [await holding('r'), await holding('rw'), connectionOf(apiKey)];
    expect((await writer.call({ name: '-', head: { call: 'names' } })).head).toEqual({ names: ['mine'] });
    for (const [call, needed] of Object.entries(accessByCall) as [CallName, string][]) {
      if (needed === 'any') continue;
      for (const access of ['any', 'read', 'write', 'manage'] as const) {
        const refused = /refuses access|not one that this version/;
        await expect(writer.call({ name: 'c', head: { call }, access }), call).rejects.toThrow(refused);
        if (needed !== 'read')
          await expect(reader.call({ name: 'mine', head: { call }, access }), call).rejects.toThrow(refused);
        if (needed === 'manage')
          await expect(writer.call({ name: 'mine', head: { call }, access }), call).rejects.toThrow(refused);
      }
    }
    expect((await reader.call({ name: 'mine', head: { call: 'count', name: 'c' } })).head).toEqual({ count: 0 });
    const { session } = (await owner.call<{ session: string }>({ name: 'c', head: { call: 'startImport' } })).head;
    await expect(writer.call({ name: 'mine', head: { call: 'finishImport', session } })).rejects.toThrow(/has ended/);
    await owner.call({ name: 'c', head: { call: 'end', session } });
    await expect(owner.call({ name: 'onyx:aliases', head: { call: 'count' } })).rejects.toThrow(/doesn't exist/);
    for (const connection of [reader, writer, owner]) connection.close();
  },
);
