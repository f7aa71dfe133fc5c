// What the host sees of each shard: its disk, its log, and the bytes that cross the network to and from it.
import { afterEach, expect, test, vi } from 'vitest';
import { Parts } from '../../../src/server/shards/parts.js';
import { hostView, watchShapes } from '../../leakage/host.js';
import { TINY } from '../../support/fixtures.js';
import { morePairs, pairs, words } from '../request-pairs.js';
import { fill, line, points } from '../test-server.js';
import { remote, testCluster } from './cluster.js';

afterEach(() => vi.restoreAllMocks());

type Cluster = Awaited<ReturnType<typeof testCluster>>;

async function watching({ shards }: Cluster, work: () => Promise<unknown>) {
  for (const { io, logs, wire } of shards) [io.length, logs.length, wire.up, wire.down] = [0, 0, 0, 0];
  await work();
  return shards.map(({ io, logs, wire, directory }) => ({
    disk: hostView(io, directory),
    logs: logs.map((text) => ({ ...JSON.parse(text), time: 0 })),
    network: [wire.up, wire.down],
  }));
}

test('no shard can be told from another, nor one request of a pair from the other, on any route', async () => {
  const options = {
    maxFilterUpdates: 4,
    newCollections: { recordLayout: 'padded', autoFilter: true, maxRecordBytes: 6000 },
  } as const;
  const clusters = [await testCluster(2, options), await testCluster(2, options)];
  const rows = line(8, (n) => ({ user: 'all', n, long: n === 3 ? 'x'.repeat(300) : '' })).map((row) => ({
    ...row,
    vector: { '': row.vector, other: row.vector, words: words(1) },
  }));
  for (const { ok } of clusters) {
    const vectors = { '': { size: 2, distance: 'Euclid' }, other: { size: 2, distance: 'Manhattan' } };
    await ok('PUT', '/collections/c', { vectors, sparse_vectors: { words: { modifier: 'idf' } } });
    await ok('PUT', '/collections/c/index', { field_name: 'n', field_schema: 'integer' });
    // With room to spare, no upkeep starts in the background.
    await ok('PATCH', '/onyx/collections/c', { capacity: 2000 });
  }
  let isIntact = false;
  for (const [name, [method, path, ...bodies]] of Object.entries({ ...pairs, ...morePairs })) {
    const seen = [];
    for (const [index, cluster] of clusters.entries()) {
      if (!isIntact) await cluster.ok('PUT', points, { points: rows });
      const request = async () => {
        const { status, error } = await cluster.call(
          method,
          new URL(points + path, cluster.url).pathname,
          bodies[index],
        );
        expect(status === 200 || /Not found|--max-filter-updates|text index/.test(error ?? ''), error).toBe(true);
      };
      seen.push(...(await watching(cluster, request)));
    }
    isIntact = method === 'POST' && !/delete|payload|^\/batch/.test(path);
    expect(seen[0].network[1], name).toBeGreaterThan(0);
    for (const other of seen.slice(1)) expect(other, name).toEqual(seen[0]);
  }
});

/** Three shards with trees, and what each shows of calls whose ids all lie in the first, or are spread, or are absent. */
async function viewsOfTrees(recordLayout: 'padded' | 'packed') {
  watchShapes();
  const cluster = await testCluster(
    3,
    { newCollections: { recordLayout, maxRecordBytes: 200, autoFilter: false } },
    { ...TINY, cachedLevels: 0 },
  );
  const { ok, call, shards, url } = cluster;
  await fill(cluster, [], { n: 'integer' });
  await ok('PATCH', '/onyx/collections/c', { capacity: 3000 });
  const collection = await remote(url).collection('c');
  await collection.import(line(300).map(({ id, vector }) => ({ id, vector })));
  expect(await collection.info()).toMatchObject({ mode: 'graph' });
  const own = (await cluster.holdings())[0].map(Number);
  const at = (ids: number[]) => ids.map((id) => ({ id, vector: [1, 2] }));
  const [few, many] = [own.slice(0, 3), [...own.slice(0, 50), ...Array(150).fill(own[0])]];
  await ok('PUT', points, { points: at(few) });
  const works = {
    search: () => ok('POST', `${points}/query`, { query: [0, 0], filter: { must: { has_id: few } } }),
    get: () => ok('POST', points, { ids: few, with_vector: true }),
    upsert: () => ok('PUT', points, { points: at(few) }),
    'large upsert': () => ok('PUT', points, { points: at(many) }),
    payload: () => ok('POST', `${points}/payload`, { points: few, payload: { a: 1 } }),
    'refused payload': async () =>
      expect((await call('POST', `${points}/payload`, { points: few, payload: { n: 'x' } })).status).toBe(400),
    vectors: () => ok('PUT', `${points}/vectors`, { points: at(few) }),
    import: () => collection.import(at(few)),
    delete: () => ok('POST', `${points}/delete`, { points: few }),
  };
  const views = {};
  for (const [name, work] of Object.entries(works)) views[name] = await watching(cluster, work);
  expect(await (await shards[0].database.collection('c')).count()).toBe(own.length - few.length);
  expect(await collection.count()).toBe(300 - few.length);
  return views as Record<keyof typeof works, Awaited<ReturnType<typeof watching>>>;
}

test.each(['padded', 'packed'] as const)(
  'the shard that holds the ids does just what the others do, under %s',
  async (layout) => {
    for (const [name, [holder, ...others]] of Object.entries(await viewsOfTrees(layout))) {
      expect(holder.disk.vault.length + Object.keys(holder.disk.trees).length, name).toBeGreaterThan(0);
      for (const other of others) expect(other, name).toEqual(holder);
    }
  },
);

test('the comparison catches rows that are not padded, and messages that are not', async () => {
  const { all } = Parts.prototype;
  vi.spyOn(Parts.prototype, 'all').mockImplementation(function (this: Parts, { head, ...rest }) {
    return all.call(this, { ...rest, head: { ...head, size: undefined, upserts: undefined, deletes: undefined } });
  });
  const views = await viewsOfTrees('padded');
  for (const name of ['get', 'upsert', 'payload', 'vectors', 'delete'])
    expect(views[name][1].disk, name).not.toEqual(views[name][0].disk);
  expect(views.get[1].network).not.toEqual(views.get[0].network);
});
