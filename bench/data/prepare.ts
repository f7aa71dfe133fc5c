import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { readTruth } from '../../dist/formats/index.js';
import type { Metric } from '../../dist/index.js';
import { Shortlist } from '../../dist/search/heap.js';
import { exactDistances } from '../../dist/search/metric.js';
import { saveArrays } from './array-file.js';
import { measureFile, readMatrix, readQueries, type SetFiles } from './data-set.js';
import { type Matrix, rows } from './matrix.js';
import { fileOf, K, type PreparedSet, streamPieces } from './prepared-set.js';
import { streamTexts } from './records.js';

export interface SetRequest {
  files: SetFiles;
  directory: string;
  mostVectors: number;
  mostQueries: number;
}

/** Few enough vectors to stay in the processor's cache while every query passes over them. */
const TILE_BYTES = 2 ** 18;

export function exactNearest(pieces: Iterable<Matrix>, queries: Float32Array[], metric: Metric): Int32Array[] {
  const lists = queries.map(() => new Shortlist(K));
  let first = 0;
  for (const { values, count } of pieces) {
    const distances = new Float64Array(count);
    for (const [index, query] of queries.entries()) {
      exactDistances(metric, query, values, count, distances);
      for (let at = 0; at < count; at++) lists[index].offer(first + at, distances[at]);
    }
    first += count;
  }
  return lists.map((list) => Int32Array.from(list.drain().items));
}

/** An fbin file is read where it lies. Any other is copied into one. */
async function asFbin({ files, directory, mostVectors }: SetRequest): Promise<string> {
  if (files.base.endsWith('.fbin')) return files.base;
  const { count, dimensions, values } = await readMatrix(files.base, mostVectors);
  const path = join(directory, 'base.fbin');
  await writeFile(path, [Int32Array.of(count, dimensions), ...rows({ count, dimensions, values })]);
  return path;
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

/** Notes a set in the work directory, and finds its true neighbours unless a file gives them. */
export async function prepareSet(request: SetRequest): Promise<PreparedSet> {
  const { files, directory } = request;
  const note = join(directory, 'set.json');
  const before = preparedBefore(note, request);
  if (before) return before;
  const { count: available, dimensions } = await measureFile(files.base);
  const queries = await readQueries(files, request.mostQueries);
  if (queries.dimensions !== dimensions) {
    throw new Error(`${files.queries} has ${queries.dimensions} dimensions, but ${files.base} has ${dimensions}.`);
  }
  mkdirSync(directory, { recursive: true });
  const { name, metric } = files;
  const count = Math.min(available, request.mostVectors);
  const set: PreparedSet = { name, directory, count, dimensions, metric, vectorsPath: await asFbin(request) };
  const hasTruth = files.truth !== undefined && count === available;
  const tiles = streamPieces(set, Math.ceil(TILE_BYTES / (4 * dimensions)));
  const truth = hasTruth ? await readTruth(files.truth as string) : exactNearest(tiles, rows(queries), metric);
  if (truth.length < queries.count || truth[0].length < K) {
    throw new Error(`The ground truth must list ${K} neighbours for each of the ${queries.count} queries.`);
  }
  const nearest = Int32Array.from(truth.slice(0, queries.count).flatMap((list) => [...list.subarray(0, K)]));
  saveArrays(fileOf(set, 'questions'), [queries.values, nearest]);
  if (files.text) set.text = await measureText(set, files.text);
  writeFileSync(note, JSON.stringify({ request, set }));
  return set;
}
