import { expect, onTestFinished, test } from 'vitest';
import { remote, testRouter } from '../server/shards/cluster.js';
import { fill, line, points } from '../server/test-server.js';
import { clusterAt, writerAmong } from './nodes.js';
import { SHORT, startEtcd, startMinio } from './servers.js';

test.skipIf(SHORT)(
  "a router that reaches each shard through a replica goes on when a shard's writer dies",
  async () => {
    const [etcd, store] = [await startEtcd(), await startMinio()];
    onTestFinished(async () => void (await Promise.all([etcd.stop(), store.stop()])));
    const shards = await Promise.all(
      [0, 1].map(async () => {
        const { start } = clusterAt(store.location(), ['--etcd', etcd.endpoint, '--preload'], store.env);
        const nodes = await Promise.all([start(), start()]);
        const writer = await writerAmong(nodes);
        return { writer, replica: nodes.find((node) => node !== writer) };
      }),
    );
    const router = await testRouter(shards.map(({ replica }) => replica.url));
    await fill(router, line(20));
    const collection = await remote(router.url).collection('c');
    expect(await collection.import(line(3000).map(({ id, vector }) => ({ id, vector })))).toBe(3000);
    await router.ok('PUT', points, {
      update_mode: 'insert_only',
      points: line(3001, () => ({ late: true })).slice(2999),
    });
    const late = { filter: { must: { key: 'late', match: { value: true } } } };
    expect(await router.ok('POST', `${points}/count`, late)).toEqual({ count: 1 });

    await shards[1].writer.end('SIGKILL');
    expect((await router.ok('POST', `${points}/query`, { query: [7, 0], limit: 1 })).points).toMatchObject([{ id: 7 }]);
    const remove = async () => (await router.call('POST', `${points}/delete`, late)).status;
    await expect.poll(remove, { timeout: 30_000 }).toBe(200);
    let exported = 0;
    for await (const _record of collection.export()) exported++;
    expect(exported).toBe(3000);
  },
);
