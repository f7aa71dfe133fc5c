import { Breather } from '../../breather.js';
import { BLOCK_ROWS, MOST_PAGES, OVERREAD_BYTES, placeOf } from '../../kernels/cells-layout.js';
import { vectorKernels } from '../../kernels/vectors.js';
import { PagedArray } from '../../slots/paged-array.js';
import type { CellShape } from './shape.js';

const NO_ROW = -1;
const NO_BLOCK = 0xffffffff;
const PAGE_BYTES = 2 ** 27;
/** The places in `counters`. */
const [LIVE_ROWS, USED_BLOCKS, FREE_BLOCKS, FIRST_FREE_BLOCK] = [0, 1, 2, 3];

export const blockOf = (row: number): number => row >>> 4;
export const withinBlock = (row: number): number => row & 15;

/** A scan jumps from block to block, and with small pages each jump would miss the processor's cache of addresses. */
export function preferLargePages({ buffer, byteLength }: Uint8Array): void {
  vectorKernels().preferLargePages(new Int32Array(buffer, 0, Math.floor(byteLength / 4)));
}

/** Only one block of each cell is part-filled, so this many are enough however the records are spread. */
export function blocksFor({ slots, cells }: CellShape): number {
  return Math.ceil(slots / BLOCK_ROWS) + cells;
}

function pageShiftFor(shape: CellShape, pageBytes: number): number {
  const fitting = Math.floor(Math.log2(pageBytes / (BLOCK_ROWS * shape.rowBytes)));
  return Math.max(0, fitting, Math.ceil(Math.log2(blocksFor(shape) / MOST_PAGES)));
}

/**
 * The hints of the live slots, cell by cell, in memory of a fixed size. A cell is a chain of blocks of rows, all full
 * but the newest. Removing a row moves the cell's last row into its place, so churn leaves no holes.
 */
export class HintRows {
  /** A page holds 2 to this power of blocks. */
  readonly pageShift: number;
  readonly blockPages: Uint8Array[];
  /** The slot of each row. */
  readonly slotPages: Uint32Array[];
  /** The rows of each cell. */
  readonly sizes: Uint32Array;
  readonly newestBlock: Uint32Array;
  /** For a block of a cell, the one before it. For a free block, the next free one. */
  readonly olderBlock: Uint32Array;
  readonly cellOfBlock: Uint32Array;
  /** For each slot, its row plus 1, or 0. */
  readonly rowOfSlot: PagedArray<Uint32Array>;
  private readonly counters = new Uint32Array(4);
  private readonly rowBytes: number;
  private readonly moving: Uint8Array;
  private readonly blank: Uint8Array;

  constructor(shape: CellShape, pageBytes = PAGE_BYTES) {
    const blocks = blocksFor(shape);
    this.pageShift = pageShiftFor(shape, pageBytes);
    const pageBlocks = 2 ** this.pageShift;
    const pageRows = Array.from(
      { length: Math.ceil(blocks / pageBlocks) },
      (_, page) => BLOCK_ROWS * Math.min(pageBlocks, blocks - page * pageBlocks),
    );
    this.rowBytes = shape.rowBytes;
    this.blockPages = pageRows.map((rows) => new Uint8Array(rows * shape.rowBytes + OVERREAD_BYTES));
    this.blockPages.forEach(preferLargePages);
    this.slotPages = pageRows.map((rows) => new Uint32Array(rows));
    this.sizes = new Uint32Array(shape.cells);
    this.newestBlock = new Uint32Array(shape.cells);
    this.olderBlock = new Uint32Array(blocks);
    this.cellOfBlock = new Uint32Array(blocks);
    this.rowOfSlot = new PagedArray(Uint32Array, shape.slots);
    this.moving = new Uint8Array(shape.rowBytes);
    this.blank = new Uint8Array(shape.rowBytes);
  }

  /** Those of `state`. */
  static bytesFor(shape: CellShape): number {
    const blocks = blocksFor(shape);
    const pages = Math.ceil(blocks / 2 ** pageShiftFor(shape, PAGE_BYTES));
    const words = 4 + 2 * (shape.cells + blocks) + blocks * BLOCK_ROWS + shape.slots;
    return blocks * BLOCK_ROWS * shape.rowBytes + pages * OVERREAD_BYTES + 4 * words;
  }

  get count(): number {
    return this.counters[LIVE_ROWS];
  }

  state(): ArrayBufferView[] {
    const chains = [this.counters, this.sizes, this.newestBlock, this.olderBlock, this.cellOfBlock];
    return [...chains, ...this.blockPages, ...this.slotPages, ...this.rowOfSlot.pages];
  }

  /** `NO_ROW` if the slot has none. */
  rowOf(slot: number): number {
    return this.rowOfSlot.get(slot) - 1;
  }

  /** The page that holds a block, in either list of pages. */
  pageOf(block: number): number {
    return block >>> this.pageShift;
  }

  /** The rows before a block in its page. */
  rowsBefore(block: number): number {
    return (block & ((1 << this.pageShift) - 1)) * BLOCK_ROWS;
  }

  /** Takes the hint at `offset` of `source`, in place of any that the slot has. */
  put(slot: number, cell: number, source: Uint8Array, offset: number): void {
    this.remove(slot);
    if (this.sizes[cell] % BLOCK_ROWS === 0) this.addBlock(cell);
    this.sizes[cell]++;
    this.counters[LIVE_ROWS]++;
    this.assign(this.lastRowOf(cell), slot);
    this.write(this.lastRowOf(cell), source, offset);
  }

  remove(slot: number): void {
    const row = this.rowOf(slot);
    if (row === NO_ROW) return;
    const cell = this.cellOfBlock[blockOf(row)];
    const block = this.newestBlock[cell];
    const last = this.lastRowOf(cell);
    this.read(last, this.moving);
    this.write(row, this.moving, 0);
    this.write(last, this.blank, 0);
    this.assign(row, this.slotPages[this.pageOf(block)][this.rowsBefore(block) + withinBlock(last)]);
    this.rowOfSlot.set(slot, 0);
    this.counters[LIVE_ROWS]--;
    if (--this.sizes[cell] % BLOCK_ROWS === 0) this.dropBlock(cell);
  }

  /** Moves each cell's blocks side by side, in the order of a scan, which then reads memory nearly twice as fast. */
  async arrange(): Promise<void> {
    const breather = new Breather();
    const places = new Uint32Array(this.counters[USED_BLOCKS]).fill(NO_BLOCK);
    let next = 0;
    for (let cell = 0; cell < this.sizes.length; cell++) {
      let block = this.newestBlock[cell];
      this.newestBlock[cell] = next;
      for (let left = this.sizes[cell]; left > 0; left -= BLOCK_ROWS, block = this.olderBlock[block])
        places[block] = next++;
      if (cell % 64 === 0) await breather.breathe();
    }
    const spare = { hints: new Uint8Array(BLOCK_ROWS * this.rowBytes), slots: new Uint32Array(BLOCK_ROWS) };
    for (let block = 0, swaps = 0; block < places.length; block++) {
      for (let place = places[block]; place !== block && place !== NO_BLOCK; place = places[block]) {
        this.swap(block, place, spare);
        places[block] = places[place];
        places[place] = place;
        if (++swaps % 64 === 0) await breather.breathe();
      }
    }
    for (let cell = 0; cell < this.sizes.length; cell++) await this.relink(cell, breather);
    this.counters[USED_BLOCKS] = next;
    this.counters[FREE_BLOCKS] = 0;
  }

  private swap(one: number, other: number, spare: { hints: Uint8Array; slots: Uint32Array }): void {
    const exchange = (pages: Uint8Array[] | Uint32Array[], width: number, held: Uint8Array | Uint32Array): void => {
      const [first, second] = [this.rowsBefore(one) * width, this.rowsBefore(other) * width];
      held.set(pages[this.pageOf(one)].subarray(first, first + held.length));
      pages[this.pageOf(one)].set(pages[this.pageOf(other)].subarray(second, second + held.length), first);
      pages[this.pageOf(other)].set(held, second);
    };
    exchange(this.blockPages, this.rowBytes, spare.hints);
    exchange(this.slotPages, 1, spare.slots);
  }

  /** Brings the chain and the slots of a cell up to date, once its blocks follow its newest one. */
  private async relink(cell: number, breather: Breather): Promise<void> {
    for (let block = this.newestBlock[cell], left = this.sizes[cell]; left > 0; block++) {
      const count = withinBlock(left - 1) + 1;
      const slots = this.slotPages[this.pageOf(block)];
      const first = this.rowsBefore(block);
      for (let row = 0; row < count; row++) this.rowOfSlot.set(slots[first + row], block * BLOCK_ROWS + row + 1);
      this.olderBlock[block] = block + 1;
      this.cellOfBlock[block] = cell;
      left -= count;
      if (block % 256 === 0) await breather.breathe();
    }
  }

  private lastRowOf(cell: number): number {
    return this.newestBlock[cell] * BLOCK_ROWS + withinBlock(this.sizes[cell] - 1);
  }

  private assign(row: number, slot: number): void {
    const block = blockOf(row);
    this.slotPages[this.pageOf(block)][this.rowsBefore(block) + withinBlock(row)] = slot;
    this.rowOfSlot.set(slot, row + 1);
  }

  private write(row: number, source: Uint8Array, offset: number): void {
    const block = blockOf(row);
    const page = this.blockPages[this.pageOf(block)];
    const start = this.rowsBefore(block) * this.rowBytes;
    const within = withinBlock(row);
    for (let at = 0; at < this.rowBytes; at++) page[start + placeOf(within, at)] = source[offset + at];
  }

  private read(row: number, into: Uint8Array): void {
    const block = blockOf(row);
    const page = this.blockPages[this.pageOf(block)];
    const start = this.rowsBefore(block) * this.rowBytes;
    const within = withinBlock(row);
    for (let at = 0; at < this.rowBytes; at++) into[at] = page[start + placeOf(within, at)];
  }

  private addBlock(cell: number): void {
    const { counters } = this;
    let block = counters[FIRST_FREE_BLOCK];
    if (counters[FREE_BLOCKS] === 0) block = counters[USED_BLOCKS]++;
    else {
      counters[FIRST_FREE_BLOCK] = this.olderBlock[block];
      counters[FREE_BLOCKS]--;
    }
    this.olderBlock[block] = this.newestBlock[cell];
    this.newestBlock[cell] = block;
    this.cellOfBlock[block] = cell;
  }

  private dropBlock(cell: number): void {
    const block = this.newestBlock[cell];
    this.newestBlock[cell] = this.olderBlock[block];
    this.olderBlock[block] = this.counters[FIRST_FREE_BLOCK];
    this.counters[FIRST_FREE_BLOCK] = block;
    this.counters[FREE_BLOCKS]++;
  }
}
