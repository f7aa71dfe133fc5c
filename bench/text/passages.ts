// What the text index costs on 100,000 passages. Whatever is compared takes turns, so that a busy machine slows all alike.
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { type Collection, generateKey, open, plan } from '../../dist/index.js';
import { type Matrix, readMatrix, row } from '../data/data-set.js';
import { streamTexts } from '../data/records.js';
import { quantile, secondsFor } from '../measure/timing.js';
import { buildLance, LANCE_BREADTH } from './lancedb.js';
import type { Claim } from './scifact.js';

const K = 10;
const LOADS = 3;
const PASSES = 3;
const NAMES = ['plain', 'indexed'] as const;

interface PassageSet {
  vectors: Matrix;
  texts: string[];
  queries: Matrix;
  truthPath: string;
}

interface Load {
  name: string;
  seconds: number;
  cpuSeconds: number;
  longestTurnMs: number;
}

type Ask = (query: number) => Promise<unknown>;

/** The first pass warms up. */
async function medianLatencies(ways: Record<string, Ask>, queries: number): Promise<Record<string, number>> {
  const timed = Object.entries(ways).map(([name, ask]) => ({ name, ask, samples: [] as number[] }));
  for (let turn = 0; turn < PASSES * queries; turn += 10) {
    for (const { ask, samples } of timed) {
      for (let query = turn; query < turn + 10; query++) {
        const milliseconds = 1000 * (await secondsFor(() => ask(query % queries)));
        if (query >= queries) samples.push(milliseconds);
      }
    }
  }
  return Object.fromEntries(timed.map(({ name, samples }) => [name, quantile(samples, 0.5)]));
}

async function recallOf(
  nearest: (query: number) => Promise<number[]>,
  truthPath: string,
  queries: number,
): Promise<number> {
  const truth = readFileSync(truthPath);
  const rowBytes = 4 * (1 + truth.readInt32LE(0));
  let found = 0;
  for (let query = 0; query < queries; query++) {
    const rows = await nearest(query);
    for (let rank = 1; rank <= K; rank++)
      found += Number(rows.includes(truth.readInt32LE(query * rowBytes + 4 * rank)));
  }
  return found / (K * queries);
}

/** With the cache gone, as after a crash, an open makes its trees and its postings afresh from the vault. */
async function timeLoad(directory: string, key: Uint8Array, name: string): Promise<Load> {
  rmSync(join(directory, 'cache'), { recursive: true, force: true });
  const database = await open(directory, { key });
  const turns = monitorEventLoopDelay({ resolution: 1 });
  const before = process.cpuUsage();
  turns.enable();
  const seconds = await secondsFor(async () => (await database.collection(name)).count());
  turns.disable();
  const { user, system } = process.cpuUsage(before);
  await database.close();
  return { name, seconds, cpuSeconds: (user + system) / 1e6, longestTurnMs: turns.max / 1e6 };
}

async function measureLoads(directory: string, key: Uint8Array): Promise<Load[]> {
  const loads: Load[] = [];
  for (let round = 0; round < LOADS; round++)
    for (const name of NAMES) loads.push(await timeLoad(directory, key, name));
  return loads;
}

/** The words are SciFact's claims, and then whole passages. The vectors are the set's own queries, in their order. */
async function measureQueries(collection: Collection, set: PassageSet, claims: Claim[], work: string): Promise<object> {
  const { vectors, texts, queries, truthPath } = set;
  const lance = await buildLance(join(work, 'lancedb'), vectors, texts, K);
  const vectorOf = (query: number): Float32Array => row(queries, query);
  const nearest = async (query: number): Promise<number[]> =>
    (await collection.search(vectorOf(query))).map(({ id }) => Number(id));
  const waysFor = (textOf: (query: number) => string): Record<string, Ask> => ({
    search: (query) => collection.search(vectorOf(query)),
    text: (query) => collection.query({ text: textOf(query) }),
    hybrid: (query) => collection.query({ vector: vectorOf(query), text: textOf(query) }),
    lanceHybrid: (query) => lance.hybrid(vectorOf(query), textOf(query)),
  });
  const figures = {
    lanceBreadth: LANCE_BREADTH,
    recall: await recallOf(nearest, truthPath, claims.length),
    lanceRecall: await recallOf((query) => lance.nearest(vectorOf(query)), truthPath, claims.length),
    claimMs: await medianLatencies(
      waysFor((query) => claims[query].text),
      claims.length,
    ),
    passageMs: await medianLatencies(
      waysFor((query) => texts[query]),
      100,
    ),
  };
  lance.close();
  return figures;
}

async function readPassages(sets: string): Promise<PassageSet> {
  const vectors = await readMatrix(join(sets, 'passages.fbin'));
  const texts: string[] = [];
  for await (const text of streamTexts(join(sets, 'passages-text.jsonl'), vectors.count)) texts.push(text);
  const queries = await readMatrix(join(sets, 'passages-query.fbin'));
  return { vectors, texts, queries, truthPath: join(sets, 'passages-truth.ivecs') };
}

export async function measureCosts(sets: string, claims: Claim[], work: string): Promise<object> {
  const set = await readPassages(sets);
  const { vectors, texts } = set;
  const [directory, key] = [join(work, 'passages'), generateKey()];
  const settings = { dimensions: vectors.dimensions, recordLayout: 'packed' } as const;
  const database = await open(directory, { key });
  for (const name of NAMES) {
    const collection = await database.createCollection(name, { ...settings, textIndex: name === 'indexed' });
    await collection.import(texts.map((text, id) => ({ id, text, vector: row(vectors, id) })));
  }
  const indexed = await database.collection('indexed');
  const textBytes = texts.reduce((total, text) => total + Buffer.byteLength(text), 0);
  const planned = plan({
    ...settings,
    textIndex: true,
    count: texts.length,
    meanRecordBytes: textBytes / texts.length,
  });
  const {
    memory,
    effort,
    settings: { index },
  } = await indexed.info();
  const queries = await measureQueries(indexed, set, claims, work);
  await database.close();
  const sizes = { textBytes, textIndexBytes: memory.textIndexBytes, plannedBytes: planned.memory.textIndexBytes };
  return { index, effort, ...sizes, ...queries, loads: await measureLoads(directory, key) };
}
