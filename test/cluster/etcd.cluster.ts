import { readFileSync } from 'node:fs';
import { inspect } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { Election } from '../../src/cluster/election.js';
import { Etcd } from '../../src/cluster/etcd.js';
import { etcdAnchor } from '../../src/index.js';
import { Connection } from '../../src/server/client/connection.js';
import { startServer } from '../../src/server/index.js';
import { send } from '../server/test-server.js';
import { startProxy } from '../support/faulty-proxy.js';
import { expectRefusal, KEY, openForTest, scratchDirectory } from '../support/fixtures.js';
import { makeCertificates } from './certificates.js';
import { SHORT, startEtcd, startEtcdMembers } from './servers.js';

let etcd: Awaited<ReturnType<typeof startEtcd>>;
beforeAll(async () => {
  etcd = await startEtcd();
});
afterAll(() => etcd.stop());

const [one, two, three] = [1, 2, 3].map((byte) => Buffer.alloc(41, byte));

async function proxied() {
  const proxy = await startProxy(etcd.endpoint);
  onTestFinished(() => proxy.stop());
  return proxy;
}

/** Harms one request: the next, or the first after `skipped`. */
function once(fault: string, skipped = 0) {
  let seen = 0;
  return async () => (seen++ === skipped ? fault : undefined);
}

test('a swap takes only the value that is there, and prefixes keep anchors apart', async () => {
  const [anchor, other] = ['a/', 'b/'].map((prefix) => etcdAnchor({ endpoints: [etcd.endpoint], prefix }));
  const swaps = [
    [one, two],
    [undefined, one],
    [undefined, one],
    [two, three],
    [one, two],
  ];
  const outcomes = [];
  for (const [old, next] of swaps) outcomes.push(await anchor.compareAndSwap('name', old, next));
  expect(outcomes).toEqual([false, true, false, false, true]);
  expect([await anchor.read('name'), await other.read('name')]).toEqual([two, undefined]);
  const names = Array.from({ length: 300 }, (_, index) => (index % 7 === 0 ? 'name' : `absent${index}`));
  expect(await Promise.all(names.map((name) => anchor.read(name)))).toEqual(
    names.map((name) => (name === 'name' ? two : undefined)),
  );
});

test('a swap or a campaign whose reply is lost still counts', async () => {
  const proxy = await proxied();
  const anchor = etcdAnchor({ endpoints: proxy.endpoint });
  proxy.onRequest = once('lose reply');
  expect(await anchor.compareAndSwap('lost', undefined, one)).toBe(true);
  proxy.onRequest = once('lose reply');
  expect(await anchor.compareAndSwap('lost', two, three)).toBe(false);
  proxy.onRequest = once('lose reply', 1);
  const election = new Election(new Etcd({ endpoints: proxy.endpoint }), 'lost', 60);
  const term = await election.campaign('me');
  expect(await election.seat()).toEqual({ term: term.number, notice: 'me' });
  await term.resign();
});

test('members that are down, hang or have no leader are passed over, and then left alone', async () => {
  const [down, hanging, leaderless] = [await proxied(), await proxied(), await proxied()];
  let asked = 0;
  down.onRequest = async () => ++asked && 'drop';
  hanging.onRequest = () => ++asked && new Promise(() => undefined);
  leaderless.onRequest = async () => ++asked && { status: 503, code: 'no leader' };
  const anchor = etcdAnchor({ endpoints: [down, hanging, leaderless, etcd].map(({ endpoint }) => endpoint) });
  expect([await anchor.compareAndSwap('many', undefined, one), await anchor.read('many'), asked]).toEqual([
    true,
    one,
    3,
  ]);
});

test('only the writer of the present term can move the anchor', async () => {
  const election = new Election(new Etcd({ endpoints: etcd.endpoint }), 'db', 60);
  const plain = etcdAnchor({ endpoints: etcd.endpoint });
  const first = await election.campaign('first');
  expect(await election.campaign('second')).toBeUndefined();
  expect(await first.anchor.compareAndSwap('db/c', undefined, one)).toBe(true);
  await expectRefusal(plain.compareAndSwap('db/c', one, two), 'LOCKED', /elected a writer/);
  await first.resign();
  await expectRefusal(first.anchor.compareAndSwap('db/c', one, two), 'LOCKED', /lost its place/);
  const second = await election.campaign('second');
  await expectRefusal(first.anchor.compareAndSwap('db/c', one, two), 'LOCKED', /lost its place/);
  await expectRefusal(first.anchor.read('db/c'), 'LOCKED', /lost its place/);
  expect(await second.anchor.compareAndSwap('db/c', one, two)).toBe(true);
  await second.resign();
  expect(await plain.compareAndSwap('db/c', two, three)).toBe(true);
});

test('a database is anchored over TLS, with a client certificate and no other way', async () => {
  const [files, foreignFiles] = [makeCertificates(scratchDirectory()), makeCertificates(scratchDirectory())];
  const [tls, foreign] = [files, foreignFiles].map((paths) =>
    Object.fromEntries(Object.entries(paths).map(([name, path]) => [name, readFileSync(path, 'utf8')])),
  );
  const secure = await startEtcd({ tls: files });
  onTestFinished(() => secure.stop());
  const anchorWith = (given) => etcdAnchor({ endpoints: [secure.endpoint], tls: given });
  const [directory, anchor] = [scratchDirectory(), anchorWith(tls)];
  const database = await openForTest(directory, { anchor });
  await (await database.createCollection('notes', { dimensions: 1 })).upsert([{ id: 1, vector: [1] }]);
  const replica = await openForTest(directory, { anchor: anchorWith(tls), readOnly: true });
  expect(await (await replica.collection('notes')).count()).toBe(1);
  expect(inspect(anchor, { depth: 9, showHidden: true })).not.toMatch(/PRIVATE|Buffer/);
  await expectRefusal(anchorWith({ ...tls, ca: foreign.ca }).read('name'), 'IO', /SIGNATURE|CERT/);
  for (const given of [{ ca: tls.ca }, { ...foreign, ca: tls.ca }])
    await expectRefusal(anchorWith(given).read('name'), 'IO', /SSL|TLS/);
});

test.skipIf(SHORT)('a swap waits for an etcd that restarts, and gives up on one that stays away', async () => {
  const anchor = etcdAnchor({ endpoints: etcd.endpoint });
  await etcd.kill();
  await expectRefusal(anchor.read('restart'), 'IO', /ECONNREFUSED/);
  const [swapped] = await Promise.all([anchor.compareAndSwap('restart', undefined, one), etcd.restart()]);
  expect(swapped).toBe(true);
});

test.skipIf(SHORT)('three members outlast the loss of one, and the last does not say who may write', async () => {
  const members = await startEtcdMembers(3);
  onTestFinished(async () => void (await Promise.all(members.map((member) => member.stop()))));
  const anchor = etcdAnchor({ endpoints: members.map(({ endpoint }) => endpoint) });
  expect(await anchor.compareAndSwap('db/c', undefined, one)).toBe(true);
  await members[0].kill();
  expect(await anchor.compareAndSwap('db/c', one, two)).toBe(true);
  await anchor.checkMayWrite('db');
  await members[1].kill();
  await expectRefusal(anchor.checkMayWrite('db'), 'IO', /Cannot use etcd/);
});

test.skipIf(SHORT)("a router's lock ends with the term in which it was taken", async () => {
  const cluster = { etcd: { endpoints: etcd.endpoint, prefix: 'locks/' } };
  const options = { key: KEY, port: 0, cluster, cacheDir: scratchDirectory(), logLevel: 'silent' } as const;
  const server = await startServer(scratchDirectory(), options);
  onTestFinished(() => server.close());
  await send(`${server.url}/collections/c`, 'PUT', { vectors: { size: 1, distance: 'Dot' } });
  const connection = new Connection({ url: server.url, silenceMilliseconds: 20_000, unusable: Error });
  onTestFinished(() => connection.close());
  const { session } = (await connection.call({ name: 'c', head: { call: 'holdWrites' } })).head;
  const renew = () => connection.call({ name: 'c', head: { call: 'renew', session } });
  await renew();
  const state = async () => (await send(`${server.url}/onyx/cluster`, 'GET')).result;
  const { term } = await state();
  const client = new Etcd(cluster.etcd);
  await client.call('kv/deleterange', { key: client.keyOf('writer/'), range_end: client.keyOf('writer0') });
  await vi.waitUntil(() => state().then((now) => now.role === 'writer' && now.term !== term), 10_000);
  await expectRefusal(renew(), 'BUSY', /has ended/);
});
