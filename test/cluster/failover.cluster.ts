// Three servers on MinIO and etcd, under writes from 16 clients, while one thing after another is killed or paused.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { open } from '../../src/index.js';
import { KEY, randomVector, scratchDirectory, seededRandom } from '../support/fixtures.js';
import { Clients, DIMENSIONS, POINTS } from './clients.js';
import { faultsOf } from './history.js';
import { clusterAt, LEASE_SECONDS, type Node, writerAmong } from './nodes.js';
import { SHORT, startEtcd, startMinio } from './servers.js';

const ROUNDS = Number(process.env.ONYX_ROUNDS ?? (SHORT ? 2 : 6));
/** Records that are there from the start, to show that a takeover does not depend on them. */
const RECORDS = Number(process.env.ONYX_RECORDS ?? 0);
const ONLY_FAULT = process.env.ONYX_FAULT;
/** Longer than the lease. */
const PAUSE_MS = 1000 * LEASE_SECONDS + 1000;

async function startAll() {
  const [store, etcd] = await Promise.all([startMinio(), startEtcd()]);
  onTestFinished(() => Promise.all([store.stop(), etcd.stop()]));
  const location = store.location();
  if (RECORDS > 0) await fill(location, store.s3);
  const { start } = clusterAt(location, ['--etcd', etcd.endpoint], store.env);
  const nodes = await Promise.all([start(), start(), start()]);
  if (RECORDS === 0)
    await nodes[0].call('PUT', '/collections/c', { vectors: { size: DIMENSIONS, distance: 'Euclid' } });
  return { store, etcd, nodes, start };
}

async function fill(location: string, s3: object) {
  const database = await open(location, { key: KEY, s3, cacheDir: scratchDirectory() });
  const random = seededRandom('fill');
  const collection = await database.createCollection('c', {
    dimensions: DIMENSIONS,
    metric: 'l2',
    recordLayout: 'packed',
    capacity: 2 * RECORDS,
  });
  await collection.import(
    Array.from({ length: RECORDS }, (_, index) => ({ id: 1e9 + index, vector: randomVector(random, DIMENSIONS) })),
  );
  await database.close();
}

function percentile(values: number[], share: number) {
  return Math.round([...values].sort((left, right) => left - right)[Math.ceil(share * values.length) - 1]);
}

function spread(values: number[]) {
  return {
    count: values.length,
    median: percentile(values, 0.5),
    p99: percentile(values, 0.99),
    most: percentile(values, 1),
  };
}

/** Each does its harm and undoes it. Those of the writer return the time until the next acknowledged write. */
function faultsFor({ store, etcd }, clients: Clients) {
  const outage = (begin, end, milliseconds) => async () => {
    await begin();
    await sleep(milliseconds);
    await end();
  };
  return {
    'kill the writer': async (writer: Node) => {
      const moment = performance.now();
      await writer.end('SIGKILL');
      const gap = await clients.nextAcknowledged(moment);
      await writer.start();
      return gap;
    },
    'pause the writer': async (writer: Node, random) => {
      const moment = performance.now();
      writer.pause();
      const gap = await clients.nextAcknowledged(moment);
      // It finds this waiting when it wakes up, and still believes that it is the writer.
      const late = clients.write(writer, random);
      await sleep(50);
      writer.resume();
      await late;
      return gap;
    },
    'kill the store': outage(
      () => store.kill(),
      () => store.restart(),
      300,
    ),
    'kill etcd': outage(
      () => etcd.kill(),
      () => etcd.restart(),
      300,
    ),
    'pause the store': outage(
      () => store.pause(),
      () => store.resume(),
      PAUSE_MS,
    ),
    'pause etcd': outage(
      () => etcd.pause(),
      () => etcd.resume(),
      PAUSE_MS,
    ),
  };
}

test(`${ROUNDS} rounds of faults lose no write, never make two writers, and stop no search`, {
  timeout: 60_000 + 20_000 * ROUNDS,
}, async () => {
  const cluster = await startAll();
  const { nodes } = cluster;
  const clients = new Clients(nodes, 16, 100);
  onTestFinished(() => clients.stop());
  const faults = Object.entries(faultsFor(cluster, clients)).filter(([name]) => name.includes(ONLY_FAULT ?? ''));
  const random = seededRandom('faults');
  const gaps = [];
  for (let round = 0; round < ROUNDS; round++) {
    await clients.nextAcknowledged(performance.now());
    await sleep(200 + random.below(500));
    const gap = await faults[round % faults.length][1](await writerAmong(nodes), random);
    if (gap) gaps.push(gap);
  }
  await clients.nextAcknowledged(performance.now());
  await clients.stop();
  for (const node of nodes) await clients.readAll(node);
  const logs = nodes.flatMap((node) => node.logs);
  const terms = logs.filter(({ msg }) => msg === 'became the writer').map(({ term }) => term);
  console.log({
    rounds: ROUNDS,
    terms: terms.length,
    writes: {
      acknowledged: clients.acknowledged.length,
      unanswered: clients.writes.length / 2 - clients.acknowledged.length,
    },
    reads: { pointsChecked: clients.reads.length, markedStale: clients.staleReads },
    takeoverMs: spread(gaps),
    searchMs: spread(clients.searches.map(({ milliseconds }) => milliseconds)),
  });
  expect(faultsOf(clients.writes, clients.reads)).toEqual([]);
  expect(new Set(terms).size).toBe(terms.length);
  expect(terms.length).toBeGreaterThan(gaps.length);
  expect(new Set(clients.searches.map(({ status }) => status))).toEqual(new Set([200]));
  expect([...clients.statuses].filter((status) => ![200, 500, 503].includes(status))).toEqual([]);
  expect(logs.filter(({ msg, code }) => msg === 'bug' || ['CORRUPT', 'ROLLED_BACK'].includes(code))).toEqual([]);
});

test.skipIf(SHORT)('a replica that only follows shows every write, and this is how soon', async () => {
  const { nodes, start } = await startAll();
  const replica = await start('--read-only', '--stale-reads');
  const writer = await writerAmong(nodes);
  const clients = new Clients(nodes, 16, 100);
  onTestFinished(() => clients.stop());
  const [random, lags, began] = [seededRandom('lag'), [], performance.now()];
  const probe = async () => {
    const [id] = await clients.write(writer, random);
    const acknowledgedAt = performance.now();
    while ((await replica.call('POST', POINTS, { ids: [id] })).result.length === 0) {
      expect(performance.now() - acknowledgedAt).toBeLessThan(60_000);
      await sleep(20);
    }
    lags.push(performance.now() - acknowledgedAt);
  };
  // The probes start by the clock, so that a slow spell gets its share of them.
  const probes = [];
  while (performance.now() - began < 1000 * Number(process.env.ONYX_LAG_SECONDS ?? 5)) {
    probes.push(probe());
    await sleep(30 + random.below(60));
  }
  await Promise.all(probes);
  await clients.stop();
  const writesPerSecond = Math.round((1000 * clients.acknowledged.length) / (performance.now() - began));
  console.log({ writesPerSecond, lagMs: spread(lags) });
});
