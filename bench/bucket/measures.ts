import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Collection,
  type Database,
  generateKey,
  type IoEvent,
  type NewRecord,
  type OpenOptions,
  open,
  type S3Options,
} from '../../dist/index.js';
import { startProxy } from '../../test/support/faulty-proxy.js';
import { quantile } from '../measure/timing.js';

const DIMENSIONS = 128;
const SETTINGS = { dimensions: DIMENSIONS, maxRecordBytes: 256 };
const DELAY_MS = 50;
const CALLERS = 64;
const UPSERT_SECONDS = 20;
const SEARCHES = { loads: 8, warmUp: 100, timed: 400 };
const FRAMES = 1000;
const key = generateKey();

export interface Setting {
  server: { endpoint: string; s3: S3Options; location(): string };
  work: string;
  records: number;
}

/** What is measured here does not depend on the vectors' values. */
function randomVector(): Float32Array {
  return Float32Array.from({ length: DIMENSIONS }, () => Math.random() - 0.5);
}

function recordOf(id: number): NewRecord {
  return { id, vector: randomVector(), text: 'x'.repeat(200) };
}

function* recordsUpTo(count: number): Generator<NewRecord> {
  for (let id = 0; id < count; id++) yield recordOf(id);
}

async function filled(
  location: string,
  { server, work, records }: Setting,
  more: Partial<OpenOptions> = {},
): Promise<{ database: Database; notes: Collection }> {
  const database = await open(location, { key, s3: server.s3, cacheDir: join(work, 'trees'), ...more });
  const notes = await database.createCollection('notes', SETTINGS);
  await notes.import(recordsUpTo(records));
  return { database, notes };
}

async function timed(call: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await call();
  return performance.now() - start;
}

/** The two take turns, search by search, so that both meet the same noise. */
async function searchInTurns(sides: Collection[]): Promise<number[][]> {
  const samples: number[][] = [[], []];
  for (let round = -SEARCHES.warmUp; round < SEARCHES.timed; round++) {
    const query = randomVector();
    for (const side of round % 2 ? [0, 1] : [1, 0]) {
      const milliseconds = await timed(() => sides[side].search(query));
      if (round >= 0) samples[side].push(milliseconds);
    }
  }
  return samples;
}

/** Both hold the same vault. Two loads of one vault differ by some percent, so each is loaded several times, first in turn. */
export async function measureSearches(setting: Setting): Promise<object> {
  const { server, work } = setting;
  const locations = [join(work, 'searched'), server.location()];
  const original = await filled(locations[0], setting);
  await original.database.backup(locations[1]);
  await original.database.close();
  const proxy = await startProxy(server.endpoint);
  const s3 = { ...server.s3, endpoint: proxy.endpoint };
  const runs: number[][][] = [];
  let requests = 0;
  for (let load = 0; load < SEARCHES.loads; load++) {
    const [databases, sides]: [Database[], Collection[]] = [[], []];
    for (const side of load % 2 ? [0, 1] : [1, 0]) {
      databases[side] = await open(locations[side], { key, s3, cacheDir: join(work, 'loads', `${load}-${side}`) });
      sides[side] = await databases[side].collection('notes');
      await sides[side].count();
    }
    proxy.onRequest = () => void requests++;
    runs.push(await searchInTurns(sides));
    proxy.onRequest = () => undefined;
    for (const database of databases) await database.close();
    rmSync(join(work, 'loads'), { recursive: true });
  }
  await proxy.stop();
  const [directoryMs, bucketMs] = [0, 1].map((side) =>
    quantile(
      runs.flatMap((samples) => samples[side]),
      0.5,
    ),
  );
  const ratios = runs.map(([directory, bucket]) => quantile(bucket, 0.5) / quantile(directory, 0.5));
  return { directoryMs, bucketMs, ratio: bucketMs / directoryMs, ratios, requests };
}

/** Each caller waits for its upsert, and each takes at least one request, so the delay allows `CALLERS / DELAY_MS`. */
export async function measureUpserts(setting: Setting): Promise<object> {
  const proxy = await startProxy(setting.server.endpoint);
  const s3 = { ...setting.server.s3, endpoint: proxy.endpoint };
  const { database, notes } = await filled(setting.server.location(), setting, { s3 });
  await notes.upsert([recordOf(0)]);
  proxy.onRequest = () => sleep(DELAY_MS, undefined);
  const latencies: number[] = [];
  const endAt = performance.now() + 1000 * UPSERT_SECONDS;
  const call = async (): Promise<void> => {
    while (performance.now() < endAt) {
      const record = recordOf(Math.floor(Math.random() * setting.records));
      latencies.push(await timed(() => notes.upsert([record])));
    }
  };
  const seconds = (await timed(() => Promise.all(Array.from({ length: CALLERS }, call)))) / 1000;
  await database.close();
  await proxy.stop();
  const [perSecond, ceiling] = [latencies.length / seconds, (1000 * CALLERS) / DELAY_MS];
  const [medianMs, p99Ms] = [0.5, 0.99].map((share) => quantile(latencies, share));
  return {
    callers: CALLERS,
    delayMs: DELAY_MS,
    seconds,
    perSecond,
    ceiling,
    share: perSecond / ceiling,
    medianMs,
    p99Ms,
  };
}

/** A new machine opens a collection whose log has many small frames, and answers its first search. */
export async function measureLoad(setting: Setting): Promise<object> {
  const location = setting.server.location();
  const { database, notes } = await filled(location, setting);
  for (let id = 0; id < FRAMES; id++) await notes.upsert([recordOf(id)]);
  const { frames, bytes } = await notes.verify();
  await database.close();
  const proxy = await startProxy(setting.server.endpoint);
  let requests = 0;
  proxy.onRequest = () => sleep(DELAY_MS, void requests++);
  const start = performance.now();
  const s3 = { ...setting.server.s3, endpoint: proxy.endpoint };
  const again = await open(location, { key, s3, cacheDir: join(setting.work, 'other-trees') });
  const openSeconds = (performance.now() - start) / 1000;
  await (await again.collection('notes')).search(randomVector());
  const result = {
    delayMs: DELAY_MS,
    frames,
    bytes,
    requests,
    openSeconds,
    seconds: (performance.now() - start) / 1000,
  };
  await again.close();
  await proxy.stop();
  return result;
}

/** Counts what is written to the backup, after 1% of the records were replaced in batches of 100, and then one by one. */
export async function measureBackups(setting: Setting): Promise<object> {
  const targets = { directory: join(process.cwd(), setting.work, 'backup'), bucket: setting.server.location() };
  let written = 0;
  const onIo = ({ op, length }: IoEvent): void => {
    if (op === 'write') written += length;
  };
  const { database, notes } = await filled(join(setting.work, 'backed-up'), setting, { onIo });
  const results: Record<string, number[]> = { directory: [], bucket: [] };
  for (const batch of [0, 100, 1]) {
    for (let first = 0; batch > 0 && first < setting.records / 100; first += batch) {
      await notes.upsert(Array.from({ length: batch }, (_, index) => recordOf(100 * (first + index))));
    }
    for (const [kind, location] of Object.entries(targets)) {
      written = 0;
      await database.backup(location, { incremental: true });
      results[kind].push(written);
    }
  }
  await database.close();
  const shares = ([firstBytes, batched, single]: number[]): object => ({
    firstBytes,
    inBatches: batched / firstBytes,
    oneByOne: single / firstBytes,
  });
  return { directory: shares(results.directory), bucket: shares(results.bucket) };
}
