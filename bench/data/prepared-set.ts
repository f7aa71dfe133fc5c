import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import type { Metric } from '../../dist/index.js';
import { loadArrays, readAt } from './array-file.js';
import { type Matrix, rows } from './matrix.js';

/** A data set in the work directory, where everything that is slow to make is kept beside it. */
export interface PreparedSet {
  name: string;
  directory: string;
  count: number;
  dimensions: number;
  metric: Metric;
  /** An fbin file whose first rows are the set's vectors. */
  vectorsPath: string;
  /** A file with one JSON string a line, and the size of the set's share of them in UTF-8. */
  text?: { path: string; bytes: number };
}

export interface Questions {
  queries: Float32Array[];
  /** The ten nearest rows of each query. */
  truth: Int32Array[];
}

export const K = 10;
const FBIN_HEADER_BYTES = 8;

export function fileOf({ directory }: PreparedSet, name: string): string {
  return join(directory, name);
}

function matrixOf(buffer: ArrayBuffer, dimensions: number): Matrix {
  return { count: buffer.byteLength / (4 * dimensions), dimensions, values: new Float32Array(buffer) };
}

/** The vectors, without holding them all. */
export function* streamPieces({ vectorsPath, count, dimensions }: PreparedSet, pieceRows: number): Generator<Matrix> {
  const rowBytes = 4 * dimensions;
  const file = openSync(vectorsPath, 'r');
  try {
    for (let first = 0; first < count; first += pieceRows) {
      const bytes = rowBytes * Math.min(pieceRows, count - first);
      yield matrixOf(readAt(file, FBIN_HEADER_BYTES + rowBytes * first, bytes), dimensions);
    }
  } finally {
    closeSync(file);
  }
}

export function loadBase(set: PreparedSet): Matrix {
  const [whole] = streamPieces(set, set.count);
  return whole;
}

export function* streamBase(set: PreparedSet): Generator<Float32Array> {
  for (const piece of streamPieces(set, 256)) yield* rows(piece);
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
