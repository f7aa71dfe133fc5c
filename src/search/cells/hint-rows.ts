import { MOST_PAGES, OVERREAD_BYTES } from '../../kernels/cells-layout.js';
import { PagedArray } from '../../slots/paged-array.js';
import type { CellShape } from './shape.js';

export const NO_ROW = -1;
const PAGE_BYTES = 2 ** 26;
/** The places in `counters`. */
const [LIVE_ROWS, USED_CHUNKS, FREE_CHUNKS, FIRST_FREE_CHUNK] = [0, 1, 2, 3];

/** Long enough to be read at the memory's full speed, and short enough that a part-filled one wastes little. */
function chunkRowsFor({ rowBytes }: CellShape): number {
  return rowBytes > 64 ? 16 : 32;
}

/** Only one chunk of each cell is part-filled, so this many are enough however the records are spread. */
function chunksFor(shape: CellShape): number {
  return Math.ceil(shape.slots / chunkRowsFor(shape)) + shape.cells;
}

function pagingFor(shape: CellShape, pageBytes: number): { rows: number; shift: number; pages: number } {
  const rows = chunksFor(shape) * chunkRowsFor(shape);
  const fitting = Math.floor(Math.log2(Math.max(chunkRowsFor(shape), pageBytes / shape.rowBytes)));
  const shift = Math.max(fitting, Math.ceil(Math.log2(rows / MOST_PAGES)));
  return { rows, shift, pages: Math.ceil(rows / 2 ** shift) };
}

/**
 * The hints of the live slots, cell by cell, in memory of a fixed size. A cell is a chain of chunks of rows, all full
 * but the newest. Removing a row moves the cell's last row into its place, so churn leaves no holes.
 */
export class HintRows {
  readonly chunkRows: number;
  readonly pageShift: number;
  readonly hintPages: Uint8Array[];
  /** The slot of each row. */
  readonly slotPages: Uint32Array[];
  /** The rows of each cell. */
  readonly sizes: Uint32Array;
  readonly newestChunk: Uint32Array;
  /** For a chunk of a cell, the one before it. For a free chunk, the next free one. */
  readonly olderChunk: Uint32Array;
  private readonly cellOfChunk: Uint32Array;
  /** For each slot, its row plus 1, or 0. */
  private readonly rowOfSlot: PagedArray<Uint32Array>;
  private readonly counters = new Uint32Array(4);
  private readonly rowBytes: number;
  private readonly pageMask: number;

  constructor(shape: CellShape, pageBytes = PAGE_BYTES) {
    const { rows, shift, pages } = pagingFor(shape, pageBytes);
    const pageRows = Array.from({ length: pages }, (_, page) => Math.min(2 ** shift, rows - page * 2 ** shift));
    this.rowBytes = shape.rowBytes;
    this.chunkRows = chunkRowsFor(shape);
    this.pageShift = shift;
    this.pageMask = 2 ** shift - 1;
    this.hintPages = pageRows.map((count) => new Uint8Array(count * shape.rowBytes + OVERREAD_BYTES));
    this.slotPages = pageRows.map((count) => new Uint32Array(count));
    this.sizes = new Uint32Array(shape.cells);
    this.newestChunk = new Uint32Array(shape.cells);
    this.olderChunk = new Uint32Array(chunksFor(shape));
    this.cellOfChunk = new Uint32Array(chunksFor(shape));
    this.rowOfSlot = new PagedArray(Uint32Array, shape.slots);
  }

  static bytesFor(shape: CellShape): number {
    const { rows, pages } = pagingFor(shape, PAGE_BYTES);
    return (
      rows * (shape.rowBytes + 4) + pages * OVERREAD_BYTES + 8 * (shape.cells + chunksFor(shape)) + 4 * shape.slots + 16
    );
  }

  get count(): number {
    return this.counters[LIVE_ROWS];
  }

  state(): ArrayBufferView[] {
    const chains = [this.counters, this.sizes, this.newestChunk, this.olderChunk, this.cellOfChunk];
    return [...chains, ...this.hintPages, ...this.slotPages, ...this.rowOfSlot.pages];
  }

  /** `NO_ROW` if the slot has none. */
  rowOf(slot: number): number {
    return this.rowOfSlot.get(slot) - 1;
  }

  cellOf(row: number): number {
    return this.cellOfChunk[Math.floor(row / this.chunkRows)];
  }

  /** Takes the hint at `offset` of `source`, in place of any that the slot has. */
  put(slot: number, cell: number, source: Uint8Array, offset: number): void {
    this.remove(slot);
    if (this.sizes[cell] % this.chunkRows === 0) this.addChunk(cell);
    this.sizes[cell]++;
    this.counters[LIVE_ROWS]++;
    this.write(this.lastRowOf(cell), slot, source, offset);
  }

  remove(slot: number): void {
    const row = this.rowOf(slot);
    if (row === NO_ROW) return;
    const cell = this.cellOf(row);
    const last = this.lastRowOf(cell);
    const page = last >>> this.pageShift;
    const within = last & this.pageMask;
    this.write(row, this.slotPages[page][within], this.hintPages[page], within * this.rowBytes);
    this.hintPages[page].fill(0, within * this.rowBytes, (within + 1) * this.rowBytes);
    this.rowOfSlot.set(slot, 0);
    this.counters[LIVE_ROWS]--;
    if (--this.sizes[cell] % this.chunkRows === 0) this.dropChunk(cell);
  }

  private lastRowOf(cell: number): number {
    return this.newestChunk[cell] * this.chunkRows + ((this.sizes[cell] - 1) % this.chunkRows);
  }

  private write(row: number, slot: number, source: Uint8Array, offset: number): void {
    const page = row >>> this.pageShift;
    const within = row & this.pageMask;
    this.hintPages[page].set(source.subarray(offset, offset + this.rowBytes), within * this.rowBytes);
    this.slotPages[page][within] = slot;
    this.rowOfSlot.set(slot, row + 1);
  }

  private addChunk(cell: number): void {
    const { counters } = this;
    let chunk = counters[FIRST_FREE_CHUNK];
    if (counters[FREE_CHUNKS] === 0) chunk = counters[USED_CHUNKS]++;
    else {
      counters[FIRST_FREE_CHUNK] = this.olderChunk[chunk];
      counters[FREE_CHUNKS]--;
    }
    this.olderChunk[chunk] = this.newestChunk[cell];
    this.newestChunk[cell] = chunk;
    this.cellOfChunk[chunk] = cell;
  }

  private dropChunk(cell: number): void {
    const chunk = this.newestChunk[cell];
    this.newestChunk[cell] = this.olderChunk[chunk];
    this.olderChunk[chunk] = this.counters[FIRST_FREE_CHUNK];
    this.counters[FIRST_FREE_CHUNK] = chunk;
    this.counters[FREE_CHUNKS]++;
  }
}
