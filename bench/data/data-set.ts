import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { openVectors, type ReadOptions } from '../../dist/formats/index.js';
import type { Metric } from '../../dist/index.js';
import type { Matrix } from './matrix.js';

export { type Matrix, row, rows } from './matrix.js';

/** Where a set's files are. An ann-benchmarks file is all three. */
export interface SetFiles {
  name: string;
  base: string;
  queries: string;
  truth: string | undefined;
  metric: Metric;
  /** One JSON string a line, for each vector. */
  text?: string;
}

export const standardSets: Readonly<Record<string, Metric>> = { sift: 'l2', glove: 'cosine', fashion: 'l2' };

/** `NAME.fbin`, `NAME-query.fbin`, `NAME-truth.ivecs` and `NAME-text.jsonl` in a directory. Text is compared by cosine. */
export function standardFiles(directory: string, name: string): SetFiles {
  const ifThere = (file: string): string | undefined =>
    existsSync(join(directory, file)) ? join(directory, file) : undefined;
  const text = ifThere(`${name}-text.jsonl`);
  return {
    name,
    base: join(directory, `${name}.fbin`),
    queries: join(directory, `${name}-query.fbin`),
    truth: ifThere(`${name}-truth.ivecs`),
    metric: standardSets[name] ?? (text ? 'cosine' : 'l2'),
    text,
  };
}

/** A set of the user's own, in any format that Onyx imports. */
export async function customFiles(base: string, given: Partial<SetFiles>): Promise<SetFiles> {
  const reader = await openVectors(base);
  const { format, metric } = reader.description;
  await reader.close();
  const queries = given.queries ?? (format === 'hdf5' ? base : undefined);
  if (queries === undefined) throw new Error(`${base} holds no queries. Give them with --queries FILE.`);
  const truth = given.truth ?? (queries === base ? base : undefined);
  return { name: basename(base).replace(/\..*/, ''), base, queries, truth, metric: given.metric ?? metric ?? 'l2' };
}

/** The number of vectors in a file, and their length. */
export async function measureFile(path: string, options?: ReadOptions): Promise<Omit<Matrix, 'values'>> {
  const reader = await openVectors(path, options);
  try {
    return {
      count: reader.description.rows ?? (await reader.survey()).rows,
      dimensions: reader.description.dimensions,
    };
  } finally {
    await reader.close();
  }
}

/** The first vectors of a file, one at a time. */
export async function* streamVectors(path: string, most: number, options?: ReadOptions): AsyncGenerator<Float32Array> {
  const reader = await openVectors(path, options);
  try {
    let count = 0;
    for await (const { vector } of reader.records()) {
      if (count++ === most) return;
      yield vector as Float32Array;
    }
  } finally {
    await reader.close();
  }
}

/** The first vectors of a file, in memory that worker threads can share. */
export async function readMatrix(
  path: string,
  most = Number.POSITIVE_INFINITY,
  options?: ReadOptions,
): Promise<Matrix> {
  const size = await measureFile(path, options);
  const [count, dimensions] = [Math.min(most, size.count), size.dimensions];
  const values = new Float32Array(new SharedArrayBuffer(4 * count * dimensions));
  let at = 0;
  for await (const vector of streamVectors(path, count, options)) values.set(vector, dimensions * at++);
  return { count, dimensions, values };
}

export function readQueries(files: SetFiles, most?: number): Promise<Matrix> {
  return readMatrix(files.queries, most, { purpose: 'queries' });
}
