/** Turns rows into checked records, once rows.ts has settled what each column is. Every failure names its row. */
import { limits } from '../../database/api/limits.js';
import type { ImportRecord, Metadata } from '../../database/api/types.js';
import { recordBytes } from '../../database/schema/record.js';
import { OnyxError, quote } from '../../errors.js';
import { figure, located } from '../problems.js';
import type { CellReader } from '../text/cell-types.js';
import { mayGroupThousands } from '../text/decimal-marks.js';
import { parseLiteral } from '../text/literals.js';
import type { ReadOptions } from '../types.js';
import { isIndexName, isUsualName } from './names.js';
import type { Roles } from './roles.js';
import type { Row, RowSource } from './rows.js';
import { checkDimensions } from './table.js';
import { isPlainObject, toId, toJson, toText } from './values.js';
import { toVector, vectorIn } from './vector-cell.js';
import type { VectorColumns } from './vector-column.js';

/** How the cells of a CSV file are read. Other formats have types of their own. */
export interface Spelling {
  readers: Map<string, CellReader>;
  /** The mark that is not the decimal mark of a vector that is spread over columns. */
  groupMark?: '.' | ',';
}

/** Where each part of a record lies among a row's cells; -1 if it is not there. */
interface Places {
  names: string[];
  vector: number[];
  id: number;
  text: number;
  metadata: number[];
}

export function isCsv({ format }: RowSource): boolean {
  return format === 'csv' || format === 'tsv';
}

export function isJson({ format }: RowSource): boolean {
  return format === 'json' || format === 'jsonl';
}

/** CSV has no way to tell an empty string from nothing, and Python writes NaN into JSON for any value that is missing. */
export function isMissing(source: RowSource, cell: unknown): boolean {
  return (
    cell === null || cell === undefined || (cell === '' && isCsv(source)) || (Number.isNaN(cell) && isJson(source))
  );
}

export class RecordMaker {
  dimensions = 0;
  #places: Places | undefined;

  constructor(
    private readonly source: RowSource,
    private readonly vector: VectorColumns,
    private readonly roles: Roles,
    private readonly spelling: Spelling,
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

  #tellOf(column: string): (change: string) => void {
    return (change) => this.source.notes.add(`In column ${quote(column)}, ${change}.`);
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
      this.roles.id === undefined
        ? { vector }
        : { id: toId(cells[places.id], isJson(this.source), this.#tellOf(this.roles.id)), vector };
    const text = isMissing(this.source, cells[places.text])
      ? undefined
      : toText(cells[places.text], this.#tellOf(places.names[places.text]));
    if (text !== undefined) record.text = text;
    const metadata = this.#metadataOf(places, cells);
    if (metadata) record.metadata = metadata;
    const bytes = recordBytes({ ...record, id: String(record.id ?? '') });
    if (bytes <= limits.maxRecordBytes) return record;
    const cause = `its id, text and metadata take ${figure(bytes)} bytes, and the limit is ${figure(limits.maxRecordBytes)}.`;
    throw new OnyxError('TOO_LARGE', `${cause} Split the text, or leave large columns out.`);
  }

  #vectorOf(places: Places, cells: unknown[]): Float32Array {
    if (places.vector.length === 0) return new Float32Array(0);
    const values = places.vector.map((index) => cells[index]);
    if (this.spelling.groupMark) refuseGroups(values, this.spelling.groupMark);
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
      const read = this.spelling.readers.get(name);
      const value = read ? read(cell as string) : cell;
      if (value === undefined) continue;
      const whole = isWhole && typeof value === 'string' ? parseLiteral(value) : value;
      const pairs =
        isWhole && isPlainObject(whole)
          ? Object.entries(whole)
          : [[isIndexName(name) ? 'index' : name, value] as const];
      entries ??= new Map();
      for (const [key, item] of pairs) addOnce(entries, key, toJson(item, this.#tellOf(name), 2));
    }
    return entries && Object.fromEntries(entries);
  }
}

function refuseGroups(values: unknown[], mark: '.' | ','): void {
  const index = values.findIndex(
    (value) => typeof value === 'string' && value.includes(mark) && mayGroupThousands(value, mark),
  );
  if (index < 0) return;
  const cause = `value ${index + 1} of the vector is ${quote(values[index])}, but other numbers have another decimal mark.`;
  throw new OnyxError('INVALID_ARGUMENT', `${cause} Save the file with one decimal mark and no thousands separators.`);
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
