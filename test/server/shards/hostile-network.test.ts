// What the host can do between a router and its shards: measure messages, hold a replica back, and deliver a call late.
import { randomUUID } from 'node:crypto';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { AdminClient } from '../../../src/server/client/admin-client.js';
import { Connection } from '../../../src/server/client/connection.js';
import { startServer } from '../../../src/server/index.js';
import { Dispatcher } from '../../../src/server/replication/dispatcher.js';
import { FreshView } from '../../../src/server/replication/fresh-view.js';
import { fill, line, points, temporaryDirectory } from '../test-server.js';
import { remote, testCluster, testRouter } from './cluster.js';

afterEach(() => vi.restoreAllMocks());

const small = { newCollections: { recordLayout: 'padded', autoFilter: true, maxRecordBytes: 200 } } as const;
const words = (count: number) => ({ indices: [...Array(count).keys()], values: Array(count).fill(1) });

test("no message shows a sparse query's length, or how many points an earlier step has found", async () => {
  const { ok, shards } = await testCluster(1, small);
  const vectors = { size: 2, distance: 'Euclid' };
  await ok('PUT', '/collections/c', { vectors, sparse_vectors: { words: { modifier: 'idf' } } });
  const rows = line(500, (n) => ({ user: 'ann', group: n % 100 }));
  await ok('PUT', points, { points: rows.map((row) => ({ ...row, id: randomUUID() })) });
  const [{ wire }] = shards;
  const bytesOf = async (path: string, body: object) => {
    [wire.up, wire.down] = [0, 0];
    await ok('POST', points + path, body);
    return [wire.up, wire.down];
  };
  const of = (value: string) => ({ must: { key: 'user', match: { value } } });
  const sparse = (count: number) => bytesOf('/query', { query: words(count), using: 'words' });
  const groups = (user: string) =>
    bytesOf('/query/groups', { query: [0, 0], filter: of(user), group_by: 'group', limit: 100, group_size: 5 });
  const rescored = (user: string) =>
    bytesOf('/query', { prefetch: { query: [0, 0], filter: of(user), limit: 500 }, query: words(1), using: 'words' });
  expect.soft(await sparse(100)).toEqual(await sparse(1));
  expect.soft(await groups('ann')).toEqual(await groups('bob'));
  expect.soft(await rescored('ann')).toEqual(await rescored('bob'));
});

test('a drop that arrives late spares the next collection of that name', async () => {
  const cluster = await testCluster(2, small);
  const { ok } = cluster;
  const calls = vi.spyOn(Connection.prototype, 'call');
  await ok('DELETE', '/collections/c');
  await fill(cluster);
  await ok('DELETE', '/collections/c');
  const drops = calls.mock.calls.flatMap(([outgoing], position) =>
    outgoing.head.call === 'drop' ? [() => calls.mock.contexts[position].call(outgoing)] : [],
  );
  await fill(cluster, line(10));
  expect(drops).toHaveLength(4);
  for (const drop of drops) expect((await drop()).head).toEqual({ existed: false });
  expect(await ok('POST', `${points}/count`, {})).toEqual({ count: 10 });
});

test('a change of aliases that is led to another shard is refused', async () => {
  const cluster = await testCluster(2, small);
  await fill(cluster, line(3));
  const misled = await testRouter(cluster.urls.toReversed());
  const body = { actions: [{ create_alias: { alias_name: 'other', collection_name: 'c' } }] };
  const { status, error } = await misled.call('POST', '/collections/aliases', body);
  expect([status, error]).toEqual([503, expect.stringContaining('this is shard 2')]);
  await cluster.ok('POST', '/collections/aliases', body);
  expect(await cluster.ok('POST', '/collections/other/points/count', {})).toEqual({ count: 3 });
});

/** A router whose one shard is a replica. */
async function overReplica() {
  const cluster = await testCluster(1, small);
  await fill(cluster, line(3));
  const [{ directory, key }] = cluster.shards;
  const options = { key, port: 0, readOnly: true, cacheDir: temporaryDirectory(), logLevel: 'silent' } as const;
  const replica = await startServer(directory, options);
  onTestFinished(() => replica.close());
  return { replica, router: await testRouter([replica.url]) };
}

test('a replica that is held back answers neither a command, nor a client that insists through a router', async () => {
  const { replica, router } = await overReplica();
  vi.spyOn(FreshView.prototype, 'catchUp').mockRejectedValue(new Error('held back'));
  expect(await router.ok('POST', `${points}/count`, {})).toEqual({ count: 3 });
  const behind = /cannot tell that it has every write/;
  expect.soft((await router.call('POST', `${points}/count?consistency=all`, {})).error).toMatch(behind);
  expect.soft((await router.call('PUT', points, { points: line(1) })).error).toMatch(behind);
  for (const { url } of [replica, router]) {
    await expect(remote(url).listCollections()).rejects.toThrow(behind);
    await expect(new AdminClient({ url }).count('c')).rejects.toThrow(behind);
  }
});

test("a router passes on a shard's word that its answer may be old", async () => {
  const { router } = await overReplica();
  const markOf = async (path: string) => (await router.call('POST', path, {})).headers['onyx-stale'];
  expect(await markOf(`${points}/count`)).toBeUndefined();
  vi.spyOn(Dispatcher.prototype, 'dispatch').mockImplementation(async (_, reply) => {
    reply.header('onyx-stale', 'true');
  });
  expect([await markOf(`${points}/count`), await markOf('/collections/absent/points/count')]).toEqual(['true', 'true']);
});
