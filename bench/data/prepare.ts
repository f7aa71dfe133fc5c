import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readTruth } from '../../dist/formats/index.js';
import type { Metric } from '../../dist/index.js';
import { Shortlist } from '../../dist/search/heap.js';
import { exactDistances } from '../../dist/search/metric.js';
import { saveArrays } from './array-file.js';
import { measureFile, readMatrix, readQueries, type SetFiles } from './data-set.js';
import { type Matrix, rows } from './matrix.js';
import { fileOf, K, type PreparedSet } from './prepared-set.js';
import { streamTexts } from './records.js';

export interface SetRequest {
  files: SetFiles;
  directory: string;
  mostVectors: number;
  mostQueries: number;
}

/** Few enough vectors to stay in the processor's cache while every query passes over them. */
const TILE_BYTES = 2 ** 18;

export function exactNearest(base: Matrix, queries: Float32Array[], metric: Metric): Int32Array[] {
  const lists = queries.map(() => new Shortlist(K));
  const distances = new Float64Array(Math.ceil(TILE_BYTES / (4 * base.dimensions)));
  for (let first = 0; first < base.count; first += distances.length) {
    const count = Math.min(distances.length, base.count - first);
    const tile = base.values.subarray(first * base.dimensions, (first + count) * base.dimensions);
    queries.forEach((query, index) => {
      exactDistances(metric, query, tile, count, distances);
      for (let at = 0; at < count; at++) lists[index].offer(first + at, distances[at]);
    });
  }
  return lists.map((list) => Int32Array.from(list.drain().items));
}

function preparedBefore(note: string, request: SetRequest): PreparedSet | undefined {
  if (!existsSync(note)) return undefined;
  const before: { request: SetRequest; set: PreparedSet } = JSON.parse(readFileSync(note, 'utf8'));
  if (JSON.stringify(before.request) === JSON.stringify(request)) return before.set;
  throw new Error(
    `${request.directory} was made from other data or sizes. Delete it, or give another --work directory.`,
  );
}

async function measureText(set: PreparedSet, path: string): Promise<PreparedSet['text']> {
  const lengths = new Uint32Array(set.count);
  let [row, bytes] = [0, 0];
  for await (const text of streamTexts(path, set.count)) {
    lengths[row++] = text.length;
    bytes += Buffer.byteLength(text);
  }
  saveArrays(fileOf(set, 'text-lengths'), [lengths]);
  return { path, bytes };
}

/** Copies a set into the work directory, and finds its true neighbours unless a file gives them. */
export async function prepareSet(request: SetRequest): Promise<PreparedSet> {
  const { files, directory } = request;
  const note = join(directory, 'set.json');
  const before = preparedBefore(note, request);
  if (before) return before;
  const base = await readMatrix(files.base, request.mostVectors);
  const queries = await readQueries(files, request.mostQueries);
  if (queries.dimensions !== base.dimensions) {
    throw new Error(`${files.queries} has ${queries.dimensions} dimensions, but ${files.base} has ${base.dimensions}.`);
  }
  const isWhole = base.count === (await measureFile(files.base)).count;
  const truth =
    files.truth !== undefined && isWhole
      ? await readTruth(files.truth)
      : exactNearest(base, rows(queries), files.metric);
  if (truth.length < queries.count || truth[0].length < K) {
    throw new Error(`The ground truth must list ${K} neighbours for each of the ${queries.count} queries.`);
  }
  const nearest = Int32Array.from(truth.slice(0, queries.count).flatMap((list) => [...list.subarray(0, K)]));
  const set: PreparedSet = {
    name: files.name,
    directory,
    count: base.count,
    dimensions: base.dimensions,
    metric: files.metric,
  };
  mkdirSync(directory, { recursive: true });
  saveArrays(fileOf(set, 'base'), [base.values]);
  saveArrays(fileOf(set, 'questions'), [queries.values, nearest]);
  if (files.text) set.text = await measureText(set, files.text);
  writeFileSync(note, JSON.stringify({ request, set }));
  return set;
}
