import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { bytesOf } from '../../dist/crypto/byte-stream.js';
import { type Collection, type Filter, generateKey, type Metric, type NewRecord, open } from '../../dist/index.js';
import { float32Codec } from '../../dist/search/codecs/float32.js';
import { nearestExactly } from '../../dist/search/exact/nearest.js';
import { Bitset } from '../../dist/slots/bitset.js';
import { type Matrix, row } from '../data/data-set.js';

export const K = 10;

/** `count` records, and as many other vectors to replace them with. */
export interface Workload {
  metric: Metric;
  count: number;
  vectors: Matrix;
  queries: Float32Array[];
  workDirectory: string;
}

/** Record `id` holds row `id` of the set, or row `count + id` once it has been replaced. */
export function recordOf({ vectors, count }: Workload, id: number, replaced: boolean): NewRecord {
  return { id, vector: row(vectors, replaced ? count + id : id) };
}

export function recordsOf(workload: Workload, firstId: number, length: number, replaced: boolean): NewRecord[] {
  return Array.from({ length }, (_, index) => recordOf(workload, firstId + index, replaced));
}

/** A scratch collection with default settings, in which `records` have been imported. */
export async function withCollection<Result>(
  { metric, vectors, workDirectory }: Workload,
  records: NewRecord[],
  use: (collection: Collection, directory: string) => Promise<Result>,
): Promise<Result> {
  const directory = mkdtempSync(join(workDirectory, 'onyx-live-'));
  const database = await open(directory, { key: generateKey() });
  try {
    const filterFields = { drawn: 'number', ranked: 'number' } as const;
    const settings = { dimensions: vectors.dimensions, metric, maxRecordBytes: 64, filterFields };
    const collection = await database.createCollection('live', settings);
    await collection.import(records);
    return await use(collection, directory);
  } finally {
    await database.close();
    rmSync(directory, { recursive: true });
  }
}

/** The share of the true nearest that searches find. `matching` says which ids the filter lets through. */
export async function recallOf(
  { metric, count, vectors, queries }: Workload,
  collection: Collection,
  {
    replaced = false,
    filter,
    matching = new Uint8Array(count).fill(1),
  }: { replaced?: boolean; filter?: Filter; matching?: Uint8Array },
): Promise<number> {
  const first = replaced ? count * vectors.dimensions : 0;
  const stored = vectors.values.subarray(first, first + count * vectors.dimensions);
  const codec = float32Codec(vectors.dimensions);
  const allowed = Bitset.where(count, (id) => matching[id] === 1);
  let found = 0;
  let wanted = 0;
  for (const query of queries) {
    const { slots } = nearestExactly({ codec, metric }, query, bytesOf(stored), allowed, K);
    const hits = await collection.search(query, { k: K, filter });
    if (hits.length !== slots.length) throw new Error(`A search gave ${hits.length} hits, not ${slots.length}.`);
    found += hits.filter(({ id }) => slots.includes(Number(id))).length;
    wanted += slots.length;
  }
  return found / wanted;
}
