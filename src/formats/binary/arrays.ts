/**
 * What npz and HDF5 share: a set of named arrays. One is chosen as the vectors, and those with an entry for each vector
 * become the other columns of a table.
 */
import { quote } from '../../errors.js';
import { Notes } from '../notes.js';
import { invalid, quoteAll } from '../problems.js';
import { isUsualName, isVectorName, pickNamed } from '../table/names.js';
import { type Row, rowTable, takeSample } from '../table/rows.js';
import type { Table } from '../table/table.js';
import type { ImportFormat, ReadOptions } from '../types.js';
import { type Matrix, matrixTable } from './matrix.js';
import type { Numbers } from './numbers.js';

/** An array in an npy, npz or HDF5 file. The last three kinds cannot be read. */
export interface NamedArray {
  name: string;
  shape: number[];
  kind: 'number' | 'string' | 'boolean' | 'complex numbers' | 'pickled Python objects' | 'values of another type';
  /** Whole rows in C order, a row being all that shares the first index. */
  blocks(): AsyncIterable<Numbers | unknown[]>;
}

/** The parts of an ann-benchmarks file that say nothing about its records. */
const benchmarkParts = /^(test|quer(y|ies)|distances|neighbou?rs?(_\w+)?)$/i;

export function rowShape(shape: number[]): { rows: number; width: number } {
  return { rows: shape[0] ?? 1, width: shape.slice(1).reduce((product, length) => product * length, 1) };
}

/** Embedding one text at a time and stacking the results gives the shape (rows, 1, dimensions), which counts too. */
function isMatrix({ kind, shape }: NamedArray): boolean {
  return kind === 'number' && shape.length >= 2 && shape.slice(1, -1).every((length) => length === 1);
}

export function asMatrix(place: string, array: NamedArray): Matrix {
  const { kind, shape } = array;
  const blocks = array.blocks as Matrix['blocks'];
  if (isMatrix(array)) return { ...rowShape(shape), blocks };
  if (kind === 'number' && shape.length === 1)
    return { rows: Math.min(1, shape[0]), width: shape[0], blocks: () => oneRow(blocks()) };
  const wanted = 'Vectors are a two-dimensional array of floats or integers';
  if (kind === 'pickled Python objects') throw invalid(place, `it holds ${kind}. ${wanted}: save numpy.stack(rows).`);
  const held = kind === 'string' || kind === 'boolean' ? `${kind}s` : kind;
  const shaped = shape.length === 0 ? 'a single number' : `an array of shape (${shape.join(', ')})`;
  throw invalid(place, `it holds no vectors, but ${kind === 'number' ? shaped : held}. ${wanted}, a row for each.`);
}

async function* oneRow(blocks: AsyncIterable<Numbers>): AsyncGenerator<Numbers> {
  const values: number[] = [];
  for await (const block of blocks) for (const value of block) values.push(Number(value));
  yield Float64Array.from(values);
}

/** Reads one array of a file as the vectors, and those with an entry for each of them as ids, text and metadata. */
export async function arraysTable(
  name: string,
  format: ImportFormat,
  arrays: NamedArray[],
  options: ReadOptions,
  notes = new Notes(),
): Promise<Table> {
  const vectors = chooseVectors(name, arrays, options);
  const table = matrixTable(name, format, asMatrix(`${name}, array ${quote(vectors.name)}`, vectors), notes);
  table.columns.vector = vectors.name;
  if (options.purpose === 'queries') return table;
  const others = arrays.filter((array) => array !== vectors && !benchmarkParts.test(array.name));
  const beside = benchmarkParts.test(vectors.name) ? [] : others.filter((array) => liesBeside(array, vectors));
  const leftOut = others.filter((array) => !beside.includes(array));
  for (const array of leftOut) refusePickled(name, array, options);
  if (leftOut.length > 0) notes.add(`Left out the arrays ${quoteAll(leftOut.map((array) => array.name))}.`);
  const asked = [options.idColumn, options.textColumn].some((column) => column !== undefined && column !== 'none');
  if (beside.length === 0 && !asked) return table;

  const rows = (): AsyncIterable<Row[]> => joinRows(table, vectors.name, beside);
  const source = { name, format, unit: 'row', count: table.rows, notes, rows } as const;
  return rowTable(source, await takeSample(rows()), { ...options, vectorColumn: vectors.name });
}

function liesBeside({ kind, shape }: NamedArray, vectors: NamedArray): boolean {
  const { width } = rowShape(shape);
  if (vectors.shape.length < 2 || shape[0] !== vectors.shape[0] || width < 1) return false;
  if (kind === 'string') return shape.length <= 2 && width <= 64;
  return (kind === 'number' || kind === 'boolean') && width === 1;
}

/** Going on without the ids or the text would lose what the user plainly meant to import. */
function refusePickled(name: string, array: NamedArray, options: ReadOptions): void {
  for (const role of ['id', 'text'] as const) {
    if (array.kind !== 'pickled Python objects' || !isUsualName(array.name, role) || options[`${role}Column`]) continue;
    const remedy = `Save it with .astype(str), or leave it out with --${role}-column none.`;
    throw invalid(name, `the array ${quote(array.name)} is pickled, and only Python can read it. ${remedy}`);
  }
}

function chooseVectors(name: string, arrays: NamedArray[], options: ReadOptions): NamedArray {
  const names = arrays.map((array) => array.name);
  const asked = options.dataset ?? options.vectorColumn;
  if (asked !== undefined) return arrays[names.indexOf(pickNamed(name, names, asked.replace(/^\//, ''), '--dataset'))];
  if (arrays.length === 1) return arrays[0];
  const matrices = arrays.filter(isMatrix);
  const benchmarkName = options.purpose === 'queries' ? /^(test|quer(y|ies))$/i : /^(train|base)$/i;
  const fitting = [
    matrices.filter((array) => benchmarkName.test(array.name)),
    matrices.filter((array) => isVectorName(array.name)),
    matrices,
  ].find((group) => group.length > 0);
  if (fitting?.length === 1) return fitting[0];
  if (fitting) {
    throw invalid(
      name,
      `the arrays ${quoteAll(fitting.map((array) => array.name))} could each be the vectors. Choose with --dataset.`,
    );
  }
  throw invalid(
    name,
    `it holds no vectors: there is no two-dimensional array of numbers among ${quoteAll(names) || 'its contents'}.`,
  );
}

async function* joinRows(table: Table, vectorName: string, beside: NamedArray[]): AsyncGenerator<Row[]> {
  const names = [vectorName, ...beside.map((array) => array.name)];
  const columns = beside.map(cellsOf);
  let at = 0;
  try {
    for await (const batch of table.batches()) {
      const rows: Row[] = [];
      for (const { vector } of batch) {
        const cells: unknown[] = [vector];
        for (const column of columns) cells.push((await column.next()).value);
        rows.push({ at: ++at, names, cells, size: vector.length * 4 });
      }
      yield rows;
    }
    // A checksum is verified only at the end of its array.
    for (const column of columns) await column.next();
  } finally {
    for (const column of columns) await column.return(undefined);
  }
}

async function* cellsOf(array: NamedArray): AsyncGenerator<unknown> {
  const { width } = rowShape(array.shape);
  for await (const block of array.blocks()) {
    for (let start = 0; start < block.length; start += width) {
      yield width === 1 ? block[start] : block.slice(start, start + width);
    }
  }
}
