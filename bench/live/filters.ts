// Recall under filters of three sizes, whose matches are spread at random or lie all in one region.
import { mkdirSync, rmSync } from 'node:fs';
import * as onyx from '../../dist/index.js';
import { exactDistances } from '../../dist/search/metric.js';
import { type Matrix, row } from '../data/matrix.js';
import { exactNearest } from '../data/prepare.js';
import { K, loadBase, loadQuestions, recallOf } from '../data/prepared-set.js';
import { COLLECTION } from '../ours/database.js';
import { importCollection, openDatabase } from '../systems/collection.js';
import { onyxSettings } from '../systems/onyx.js';
import type { Place } from '../systems/system.js';

const SHARES = [0.5, 0.01, 0.001];
const QUERIES = 300;
const FIELDS = { drawn: 'spread', ranked: 'in one region' } as const;

/** The rows by their distance from the first. Those at the start lie in one small region, far from most queries. */
function rowsAroundFirst(base: Matrix, metric: onyx.Metric): number[] {
  const distances = new Float64Array(base.count);
  exactDistances(metric, row(base, 0), base.values, base.count, distances);
  return Array.from(distances.keys()).sort((left, right) => distances[left] - distances[right]);
}

function nearestAmong(base: Matrix, matching: number[], queries: Float32Array[], metric: onyx.Metric): Int32Array[] {
  const values = new Float32Array(matching.length * base.dimensions);
  for (const [at, number] of matching.entries()) values.set(row(base, number), at * base.dimensions);
  const nearest = exactNearest([{ ...base, count: matching.length, values }], queries, metric);
  return nearest.map((positions) => positions.map((at) => matching[at]));
}

export async function measureFilters({ set: whole, ...rest }: Place): Promise<Record<string, number>> {
  const place = { ...rest, set: { ...whole, text: undefined } };
  const { set, directory } = place;
  const [base, queries] = [loadBase(set), loadQuestions(set).queries.slice(0, QUERIES)];
  // The sets are shuffled, so the first rows are a random draw.
  const orders = { drawn: Array.from({ length: set.count }, (_, at) => at), ranked: rowsAroundFirst(base, set.metric) };
  const ranks = new Uint32Array(set.count);
  for (const [rank, number] of orders.ranked.entries()) ranks[number] = rank;

  rmSync(directory, { recursive: true, force: true });
  mkdirSync(directory, { recursive: true });
  const filterFields = { drawn: 'number', ranked: 'number' } as const;
  const settings = { ...onyxSettings(set, 'float16'), maxRecordBytes: 64, filterFields };
  await importCollection(onyx, place, settings, (number) => ({ drawn: number, ranked: ranks[number] }));
  const database = await openDatabase(onyx, place);
  const collection = await database.collection(COLLECTION);

  const recalls: Record<string, number> = {};
  for (const field of ['drawn', 'ranked'] as const) {
    for (const share of SHARES) {
      const matches = Math.max(K, Math.round(share * set.count));
      const truth = nearestAmong(base, orders[field].slice(0, matches), queries, set.metric);
      const search = async (query: Float32Array): Promise<number[]> =>
        (await collection.search(query, { filter: { [field]: { $lt: matches } } })).map(({ id }) => Number(id));
      recalls[`${100 * share}%, ${FIELDS[field]}`] = await recallOf({ queries, truth }, search, 8);
    }
  }
  await database.close();
  rmSync(directory, { recursive: true });
  return recalls;
}
