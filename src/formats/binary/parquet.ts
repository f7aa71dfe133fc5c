/**
 * Parquet, as rows. hyparquet parses the footer and puts nested values together. A `PageCursor` for each leaf column
 * supplies a few rows at a time, so memory does not grow with the size of a row group.
 */
import { type FileMetaData, parquetMetadataAsync, parquetSchema, type RowGroup, type SchemaTree } from 'hyparquet';
import { assembleColumn } from 'hyparquet/src/assemble.js';
import { DEFAULT_PARSERS } from 'hyparquet/src/convert.js';
import { isFlatColumn } from 'hyparquet/src/schema.js';
import type { Input, Seekable } from '../input.js';
import { fileLimits } from '../limits.js';
import { Notes } from '../notes.js';
import { cutOff, damaged, figure, mebibytes, tooLarge } from '../problems.js';
import { type Row, rowTable, takeSample } from '../table/rows.js';
import type { Table } from '../table/table.js';
import type { ReadOptions } from '../types.js';
import { PageCursor } from './parquet-pages.js';

export async function openParquet(input: Input, options: ReadOptions): Promise<Table> {
  const { name } = input;
  const file = await input.seekable();
  const count = Number((await readFooter(name, file)).num_rows);
  const notes = new Notes();
  // The footer is read again for each pass, so that thousands of open files cost no memory.
  async function* rows(): AsyncGenerator<Row[]> {
    try {
      yield* readRows(name, file, await readFooter(name, file), notes);
    } catch (error) {
      throw damaged(name, 'Parquet', error);
    }
  }
  const source = { name, format: 'parquet', unit: 'row', count, notes, rows } as const;
  return rowTable(source, await takeSample(rows()), options);
}

async function readFooter(name: string, file: Seekable): Promise<FileMetaData> {
  const tail = await file.read(Math.max(0, file.size - 8), Math.min(8, file.size));
  if (tail.toString('latin1', 4) !== 'PAR1') throw cutOff(name, 'it does not end as a Parquet file does');
  if (tail.readUInt32LE(0) > fileLimits.blockBytes) {
    throw tooLarge(
      name,
      `its footer is over the limit of ${mebibytes(fileLimits.blockBytes)}. Write larger row groups.`,
    );
  }
  const slice = async (start: number, end = file.size): Promise<ArrayBuffer> =>
    new Uint8Array(await file.read(start, end - start)).buffer;
  return parquetMetadataAsync({ byteLength: file.size, slice }).catch((error) =>
    Promise.reject(damaged(name, 'Parquet', error)),
  );
}

async function* readRows(name: string, file: Seekable, footer: FileMetaData, notes: Notes): AsyncGenerator<Row[]> {
  const root = parquetSchema(footer);
  const stored = root.children.map((column) => column.element.name);
  if (stored.some((column) => typeof column !== 'string')) throw new Error('a column has no name');
  const index = rangeIndexOf(footer, stored);
  const names = index ? [...stored, index.name] : stored;
  let at = 0;
  for (const group of footer.row_groups) {
    if (group.columns.length > fileLimits.columns) {
      throw tooLarge(
        name,
        `it has more than the limit of ${figure(fileLimits.columns)} columns. Save only those that you need.`,
      );
    }
    const readers = columnReaders(name, file, root, group, notes);
    const rows = Number(group.num_rows);
    const size = group.columns.reduce((sum, { meta_data }) => sum + 8 * Number(meta_data?.num_values), 0) / rows;
    const step = Math.max(16, Math.min(1024, Math.floor(2 ** 21 / size)));
    for (let first = 0; first < rows; first += step) {
      const count = Math.min(step, rows - first);
      const columns: unknown[][] = [];
      for (const read of readers) columns.push(await read(count));
      if (index) columns.push(Array.from({ length: count }, (_, row) => index.start + (at + row) * index.step));
      yield Array.from({ length: count }, (_, row) => ({
        at: ++at,
        names,
        size,
        cells: columns.map((cells) => cells[row]),
      }));
    }
  }
  if (at !== Number(footer.num_rows)) throw new Error('its row groups do not add up to its rows');
}

interface RangeIndex {
  name: string;
  start: number;
  step: number;
}

/**
 * pandas writes no column for an index of evenly spaced integers, as after `set_index('id')`, but describes it in the
 * footer. An unnamed one is just row numbers. One of another length was left behind by a tool that dropped rows.
 */
function rangeIndexOf(footer: FileMetaData, columns: string[]): RangeIndex | undefined {
  try {
    const description = footer.key_value_metadata?.find(({ key }) => key === 'pandas')?.value;
    const [{ kind, name, start, stop, step }] = JSON.parse(description ?? '').index_columns;
    const isNamed = kind === 'range' && typeof name === 'string' && !columns.includes(name);
    const fits =
      [start, stop, step].every(Number.isSafeInteger) && Math.ceil((stop - start) / step) === Number(footer.num_rows);
    return isNamed && fits ? { name, start, step } : undefined;
  } catch {
    // Other writers leave no such description.
    return undefined;
  }
}

/** For each column, a function that gives its next cells. */
function columnReaders(
  name: string,
  file: Seekable,
  root: SchemaTree,
  group: RowGroup,
  notes: Notes,
): ((rows: number) => Promise<unknown[]>)[] {
  let leaves = 0;
  const cursorsUnder = (path: SchemaTree[]): PageCursor[] => {
    const { children } = path[path.length - 1];
    if (children.length > 0) return children.flatMap((child) => cursorsUnder([...path, child]));
    const chunk = group.columns[leaves++]?.meta_data;
    if (!chunk) throw new Error('a column is missing or encrypted');
    return [new PageCursor(name, file, chunk, path, notes)];
  };
  return root.children.map((column) => {
    const cursors = cursorsUnder([root, column]);
    if (isFlatColumn([root, column])) return (rows) => cursors[0].takeCells(rows);
    return async (rows) => {
      const pages = new Map();
      for (const cursor of cursors) pages.set(cursor.path, await cursor.takeLevels(rows));
      return assembleColumn(column, pages, DEFAULT_PARSERS, 0, rows);
    };
  });
}
