import { limits } from '../../database/api/limits.js';
import type { ImportRecord, Metadata } from '../../database/api/types.js';
import { recordBytes } from '../../database/schema/record.js';
import { OnyxError, quote } from '../../errors.js';
import { fileLimits } from '../limits.js';
import { EmptyFile, figure, located, tooLarge } from '../problems.js';
import { type CellType, cellTypeOf } from '../text/cell-types.js';
import { parseLiteral } from '../text/literals.js';
import type { ImportFormat, ReadOptions } from '../types.js';
import { isIndexName, isUsualName } from './names.js';
import { chooseRoles, type Roles } from './roles.js';
import { checkDimensions, type Table } from './table.js';
import { isPlainObject, toId, toJson, toText } from './values.js';
import { toVector, vectorIn } from './vector-cell.js';
import { chooseVector, type VectorColumns } from './vector-column.js';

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
  notes: readonly string[];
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

/** Where each part of a record lies among a row's cells; -1 if it is not there. */
interface Places {
  names: string[];
  vector: number[];
  id: number;
  text: number;
  metadata: number[];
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
export function rowTable(source: RowSource, sample: Row[], options: ReadOptions): Table {
  if (sample.length === 0) throw new EmptyFile(source.name);
  const columns = columnsOf(source, sample);
  const vector = chooseVector(source, columns, options);
  const inVector = new Set(vector.names);
  const others = columns.filter(({ name }) => !inVector.has(name));
  const roles = chooseRoles(source, others, sample.length, options);
  const metadata = others.filter(
    ({ name }) => name !== roles.id && name !== roles.text && !roles.dropped.includes(name),
  );
  const types = new Map(
    isCsv(source)
      ? metadata.map(({ name, cells }) => [name, cellTypeOf(name, cells as string[], source.decimalComma ?? false)])
      : [],
  );
  const maker = new RecordMaker(source, vector, roles, types, options);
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
    notes: [...source.notes, ...roles.notes, ...[...types.values()].flatMap((type) => type.note ?? [])],
    batches: () => maker.batches(),
  };
}

function isCsv({ format }: RowSource): boolean {
  return format === 'csv' || format === 'tsv';
}

function isJson({ format }: RowSource): boolean {
  return format === 'json' || format === 'jsonl';
}

/** CSV has no way to tell an empty string from nothing. */
function isMissing(source: RowSource, cell: unknown): boolean {
  return cell === null || cell === undefined || (cell === '' && isCsv(source));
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

class RecordMaker {
  dimensions = 0;
  #places: Places | undefined;

  constructor(
    private readonly source: RowSource,
    private readonly vector: VectorColumns,
    private readonly roles: Roles,
    private readonly types: Map<string, CellType>,
    private readonly options: ReadOptions,
  ) {}

  async *batches(): AsyncGenerator<ImportRecord[]> {
    for await (const rows of this.source.rows()) yield rows.map((row) => this.make(row));
  }

  make(row: Row): ImportRecord {
    try {
      if (this.#places?.names !== row.names) this.#places = this.#locate(row.names);
      return this.#assemble(this.#places, row.cells);
    } catch (error) {
      throw located(`${this.source.name}, ${this.source.unit} ${figure(row.at)}`, error);
    }
  }

  #locate(names: string[]): Places {
    const indexes = new Map(names.map((name, index) => [name, index]));
    const find = (name: string | undefined): number => (name === undefined ? -1 : (indexes.get(name) ?? -1));
    const vector = this.vector.names.map(find);
    const id = find(this.roles.id);
    // The first records may all lack the text that later ones have.
    const text = find(
      this.roles.text ??
        (isJson(this.source) && !this.options.textColumn && this.roles.id !== 'text' ? 'text' : undefined),
    );
    const used = new Set([...vector, id, text, ...this.roles.dropped.map(find)]);
    return { names, vector, id, text, metadata: [...names.keys()].filter((index) => !used.has(index)) };
  }

  #assemble(places: Places, cells: unknown[]): ImportRecord {
    const vector = this.#vectorOf(places, cells);
    const record: ImportRecord =
      this.roles.id === undefined ? { vector } : { id: toId(cells[places.id], isJson(this.source)), vector };
    const text = isMissing(this.source, cells[places.text]) ? undefined : toText(cells[places.text]);
    if (text !== undefined) record.text = text;
    const metadata = this.#metadataOf(places, cells);
    if (metadata) record.metadata = metadata;
    const bytes = recordBytes({ ...record, id: String(record.id ?? '') });
    if (bytes <= limits.maxRecordBytes) return record;
    const cause = `its id, text and metadata take ${figure(bytes)} bytes, and the limit is ${figure(limits.maxRecordBytes)}.`;
    throw new OnyxError('TOO_LARGE', `${cause} Split the text, or leave large columns out.`);
  }

  #vectorOf(places: Places, cells: unknown[]): Float32Array {
    const values = places.vector.map((index) => cells[index]);
    const vector = this.vector.spread ? toVector(values, this.source.decimalComma) : vectorIn(values[0]);
    if (this.dimensions === 0) {
      checkDimensions(`column ${quote(this.vector.names[0])}`, vector.length);
      this.dimensions = vector.length;
    }
    if (vector.length === this.dimensions) return vector;
    const cause = `its vector has ${figure(vector.length)} dimensions, but the first one has ${figure(this.dimensions)}.`;
    throw new OnyxError('INVALID_ARGUMENT', `${cause} All must be alike.`);
  }

  #metadataOf({ names, metadata }: Places, cells: unknown[]): Metadata | undefined {
    let entries: Map<string, unknown> | undefined;
    for (const index of metadata) {
      const [name, cell] = [names[index], cells[index]];
      const isWhole = isUsualName(name, 'metadata');
      if (isMissing(this.source, cell) && (isWhole || !isJson(this.source))) continue;
      const type = this.types.get(name);
      const value = type ? type.read(cell as string) : cell;
      if (value === undefined) continue;
      const whole = isWhole && typeof value === 'string' ? parseLiteral(value) : value;
      const pairs =
        isWhole && isPlainObject(whole)
          ? Object.entries(whole)
          : [[isIndexName(name) ? 'index' : name, value] as const];
      entries ??= new Map();
      for (const [key, item] of pairs) addOnce(entries, key, toJson(item, 2));
    }
    return entries && Object.fromEntries(entries);
  }
}

function addOnce(entries: Map<string, unknown>, key: string, value: unknown): void {
  if (entries.has(key) && JSON.stringify(entries.get(key)) !== JSON.stringify(value)) {
    throw new OnyxError(
      'INVALID_ARGUMENT',
      `${quote(key)} is both a column and a key of the metadata, with two values. Rename one.`,
    );
  }
  entries.set(key, value);
}
