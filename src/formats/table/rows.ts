/**
 * The part that CSV, JSON, Parquet and sets of arrays share. Each gives rows of named cells. The first rows decide which
 * columns are the vector, the id and the text, and a `RecordMaker` then treats every row alike.
 */
import { fileLimits } from '../limits.js';
import type { Notes } from '../notes.js';
import { EmptyFile, figure, tooLarge } from '../problems.js';
import { askedCellReader, cellReader } from '../text/cell-types.js';
import { marksIn, pointsAreInDoubt } from '../text/decimal-marks.js';
import type { ImportFormat, ReadOptions, TableOptions } from '../types.js';
import { isUsualName, isVectorName, pickNamed } from './names.js';
import { askedLift, foundLift, type Lift, lifter } from './nested.js';
import { isCsv, isJson, isMissing, RecordMaker, type Spelling } from './record-maker.js';
import { chooseRoles, chooseTextRoles } from './roles.js';
import type { Table } from './table.js';
import { isPlainlyVector } from './vector-cell.js';
import { chooseVector, noVectors, type VectorColumns } from './vector-column.js';

/** One row of a file with named columns. Rows with the same columns share one `names` array. */
export interface Row {
  /** Its line or row, from 1. */
  at: number;
  names: string[];
  cells: unknown[];
  /** Roughly the bytes that it takes. */
  size: number;
}

export interface RowSource {
  name: string;
  format: ImportFormat;
  /** What `at` counts. */
  unit: 'line' | 'row' | 'record';
  count: number | undefined;
  notes: Notes;
  delimiter?: string;
  decimalComma?: boolean;
  /** Whether the names are of our own making. */
  headerless?: boolean;
  rows(): AsyncIterable<Row[]>;
}

/** A column's cells in the first rows, less the missing ones. */
export interface Column {
  name: string;
  cells: unknown[];
}

/** The first rows, from which columns and their types are told. */
export async function takeSample<Item extends { size: number }>(batches: AsyncIterable<Item[]>): Promise<Item[]> {
  const sample: Item[] = [];
  let size = 0;
  for await (const batch of batches) {
    for (const row of batch) {
      size += row.size;
      if (sample.push(row) >= 1000 || (size > 2 ** 23 && sample.length >= 2)) return sample;
    }
  }
  return sample;
}

/** Finds which columns hold what, and turns rows into records accordingly. */
export function rowTable(source: RowSource, sample: Row[], options: TableOptions): Table {
  if (sample.length === 0) throw new EmptyFile(source.name);
  const found =
    options.vectorColumn === undefined && !options.textOnly ? nestedVector(source, sample, options) : undefined;
  const asked = [options.vectorColumn, options.idColumn, options.textColumn].map((name) => askedLift(sample, name));
  const lifts = [found, ...asked].filter((lift) => lift !== undefined);
  if (lifts.length === 0) return flatTable(source, sample, options);
  const flatten = lifter(lifts);
  async function* rows(): AsyncGenerator<Row[]> {
    for await (const batch of source.rows()) yield batch.map(flatten);
  }
  const vectorColumn = found?.name ?? options.vectorColumn;
  return flatTable({ ...source, rows }, sample.map(flatten), { ...options, vectorColumn });
}

/**
 * A vector inside an object is taken only if no column has a better claim. An object that is itself named `vector`, as
 * Qdrant's is, beats lists with no telling name.
 */
function nestedVector(source: RowSource, sample: Row[], options: ReadOptions): Lift | undefined {
  const columns = columnsOf(source, sample);
  if (columns.some(({ name, cells }) => isVectorName(name) && isPlainlyVector(cells[0]))) return undefined;
  const names = columns.map(({ name }) => name);
  const named = foundLift(
    source.name,
    sample,
    names.filter((name) => /^(vector|embedding)s?$/i.test(name)),
  );
  if (named || chooseVector(source, columns, options)) return named;
  return foundLift(source.name, sample, names);
}

function flatTable(source: RowSource, sample: Row[], options: TableOptions): Table {
  const columns = columnsOf(source, sample);
  const vector = options.textOnly ? { names: [], spread: false } : chooseVector(source, columns, options);
  if (!vector) throw noVectors(source, columns);
  const inVector = new Set(vector.names);
  const others = columns.filter(({ name }) => !inVector.has(name));
  const roles = (options.textOnly ? chooseTextRoles : chooseRoles)(source, others, sample.length, options);
  const metadata = others.filter(
    ({ name }) => name !== roles.id && name !== roles.text && !roles.dropped.includes(name),
  );
  const spelling = isCsv(source) ? spellingOf(source, columns, vector, metadata, options) : { readers: new Map() };
  const maker = new RecordMaker(source, vector, roles, spelling, options);
  const keys = new Set(sample.flatMap((row) => Object.keys(maker.make(row).metadata ?? {})));
  // A column may be empty at first.
  for (const { name, cells } of metadata) if (cells.length === 0 && !isUsualName(name, 'metadata')) keys.add(name);
  return {
    format: source.format,
    rows: source.count,
    dimensions: maker.dimensions,
    columns: {
      id: roles.id,
      vector: vector.spread ? `${vector.names[0]}..${vector.names.at(-1)}` : vector.names[0],
      text: roles.text,
      metadata: [...keys],
    },
    // A later JSON record may bring keys that the first ones lack.
    bare: !isJson(source) && others.length === roles.dropped.length,
    guessedId: roles.guessedId,
    notes: source.notes,
    batches: () => maker.batches(),
  };
}

function spellingOf(
  source: RowSource,
  columns: Column[],
  vector: VectorColumns,
  metadata: Column[],
  options: ReadOptions,
): Spelling {
  const marks = marksIn(columns.flatMap(({ cells }) => cells));
  const style = {
    commaMayBeDecimal: source.decimalComma ?? false,
    pointMayGroup: pointsAreInDoubt(marks, source.delimiter),
  };
  const names = columns.map(({ name }) => name);
  const asked = new Map(
    Object.entries(options.columnTypes ?? {}).map(([name, type]) => [
      pickNamed(source.name, names, name, '--column-type'),
      type,
    ]),
  );
  const readers = new Map(
    metadata.map(({ name, cells }) => {
      const type = asked.get(name);
      return [
        name,
        type ? askedCellReader(name, type, source.notes) : cellReader(name, cells as string[], style, source.notes),
      ];
    }),
  );
  if (!vector.spread || !source.decimalComma) return { readers };
  const inVector = new Set(vector.names);
  const own = marksIn(columns.flatMap(({ name, cells }) => (inVector.has(name) ? cells : [])));
  return { readers, groupMark: own.comma ? '.' : own.point ? ',' : undefined };
}

function columnsOf(source: RowSource, sample: Row[]): Column[] {
  const columns = new Map<string, unknown[]>();
  for (const { names, cells } of sample) {
    names.forEach((name, index) => {
      if (!columns.has(name)) columns.set(name, []);
      if (!isMissing(source, cells[index])) columns.get(name)?.push(cells[index]);
    });
    if (columns.size > fileLimits.columns) {
      throw tooLarge(
        source.name,
        `it has more than the limit of ${figure(fileLimits.columns)} columns. Save only those that you need.`,
      );
    }
  }
  return Array.from(columns, ([name, cells]) => ({ name, cells }));
}
