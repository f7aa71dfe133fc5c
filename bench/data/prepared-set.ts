import { join } from 'node:path';
import type { Metric } from '../../dist/index.js';
import { loadArrays, streamArray } from './array-file.js';
import { type Matrix, rows } from './matrix.js';

/** A data set in the work directory, where everything that is slow to make is kept beside it. */
export interface PreparedSet {
  name: string;
  directory: string;
  count: number;
  dimensions: number;
  metric: Metric;
  /** A file with one JSON string a line, and the size of the set's share of them in UTF-8. */
  text?: { path: string; bytes: number };
}

export interface Questions {
  queries: Float32Array[];
  /** The ten nearest rows of each query. */
  truth: Int32Array[];
}

export const K = 10;

export function fileOf({ directory }: PreparedSet, name: string): string {
  return join(directory, name);
}

function matrixOf(buffer: ArrayBuffer, dimensions: number): Matrix {
  return { count: buffer.byteLength / (4 * dimensions), dimensions, values: new Float32Array(buffer) };
}

export function loadBase(set: PreparedSet): Matrix {
  return matrixOf(loadArrays(fileOf(set, 'base'))[0], set.dimensions);
}

/** The vectors, without holding them all. */
export function* streamBase(set: PreparedSet): Generator<Float32Array> {
  for (const piece of streamArray(fileOf(set, 'base'), 1024 * set.dimensions))
    yield* rows(matrixOf(piece, set.dimensions));
}

export function loadQuestions(set: PreparedSet): Questions {
  const [vectors, nearest] = loadArrays(fileOf(set, 'questions'));
  const queries = rows(matrixOf(vectors, set.dimensions));
  return { queries, truth: queries.map((_, index) => new Int32Array(nearest, 4 * K * index, K)) };
}

/** The length of each row's text, against which answers are checked. */
export function loadTextLengths(set: PreparedSet): Uint32Array {
  return new Uint32Array(loadArrays(fileOf(set, 'text-lengths'))[0]);
}

/** Recall@10 of a search, over all the queries. */
export async function recallOf(
  { queries, truth }: Questions,
  search: (query: Float32Array) => Promise<ArrayLike<number>> | ArrayLike<number>,
  callers = 1,
): Promise<number> {
  let [next, hits] = [0, 0];
  const caller = async (): Promise<void> => {
    for (let index = next++; index < queries.length; index = next++) {
      const found = new Set(Array.from(await search(queries[index])).slice(0, K));
      for (const nearest of truth[index]) hits += +found.has(nearest);
    }
  };
  await Promise.all(Array.from({ length: callers }, caller));
  return hits / (K * queries.length);
}
