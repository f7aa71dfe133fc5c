/** Rows of numbers and nothing else, as the bare formats and npy hold them: read in blocks, and checked to be finite. */
import type { ImportRecord } from '../../database/api/types.js';
import { ByteReader } from '../byte-reader.js';
import type { Input } from '../input.js';
import { Notes } from '../notes.js';
import { cutOff, EmptyFile, figure, invalid } from '../problems.js';
import { checkDimensions, type Table } from '../table/table.js';
import { whyNotFinite } from '../table/vector-cell.js';
import type { ImportFormat } from '../types.js';
import { type Numbers, toFloats } from './numbers.js';

/** Rows of numbers, all of one length. */
export interface Matrix {
  rows: number | undefined;
  width: number;
  /** Whole rows, one after another. */
  blocks(): AsyncIterable<Numbers>;
}

/** Where rows of a fixed size lie in a file. With no `rows` they go on to its end. */
export interface RowLayout {
  headerBytes: number;
  rowBytes: number;
  rows: number | undefined;
}

export function rowsPerBlock(rowBytes: number): number {
  return Math.max(1, Math.floor(2 ** 20 / rowBytes));
}

/** Refuses a file whose length disagrees with its header. */
export function checkLength(name: string, size: number | undefined, layout: RowLayout): void {
  if (size === undefined) return;
  const { headerBytes, rowBytes, rows } = layout;
  const whole = Math.floor((size - headerBytes) / rowBytes);
  const surplus = size - headerBytes - (rows ?? whole) * rowBytes;
  if (surplus === 0) return;
  if (rows === undefined) throw cutOff(`${name}, row ${figure(whole + 1)}`, 'it ends in the middle of this row');
  if (surplus < 0) throw cutOff(name, `its header promises ${figure(rows)} rows, but it holds ${figure(whole)}`);
  throw invalid(
    name,
    `it goes on after the ${figure(rows)} rows that its header promises. It is damaged, or --format should name another format.`,
  );
}

export async function* rowBlocks(input: Input, layout: RowLayout): AsyncGenerator<Buffer> {
  const reader = new ByteReader(input.read());
  const blockBytes = rowsPerBlock(layout.rowBytes) * layout.rowBytes;
  const end = layout.headerBytes + (layout.rows ?? Infinity) * layout.rowBytes;
  try {
    let size = (await reader.read(layout.headerBytes)).length;
    for (let more = true; more; ) {
      const block = await reader.read(blockBytes);
      size += block.length;
      more = block.length === blockBytes;
      if (!more || size > end) checkLength(input.name, size, layout);
      if (block.length > 0) yield block;
    }
  } finally {
    await reader.close();
  }
}

export function matrixTable(name: string, format: ImportFormat, matrix: Matrix, notes = new Notes()): Table {
  if (matrix.rows === 0) throw new EmptyFile(name);
  checkDimensions(name, matrix.width);
  return {
    format,
    rows: matrix.rows,
    dimensions: matrix.width,
    columns: { metadata: [] },
    bare: true,
    notes,
    batches: () => bareRecords(name, matrix),
  };
}

async function* bareRecords(name: string, { width, blocks }: Matrix): AsyncGenerator<ImportRecord[]> {
  let rowsBefore = 0;
  for await (const block of blocks()) {
    const floats = toFloats(block);
    const bad = firstNotFinite(floats);
    if (bad >= 0) {
      const row = rowsBefore + Math.floor(bad / width) + 1;
      throw invalid(`${name}, row ${figure(row)}`, whyNotFinite(block[bad], bad % width));
    }
    const records: ImportRecord[] = [];
    for (let start = 0; start < floats.length; start += width) {
      records.push({ vector: floats.subarray(start, start + width) });
    }
    rowsBefore += records.length;
    yield records;
  }
}

function firstNotFinite(floats: Float32Array): number {
  for (let index = 0; index < floats.length; index++) if (!Number.isFinite(floats[index])) return index;
  return -1;
}
