import type { Bitset } from '../../slots/bitset.js';
import type { CellFinder } from './cell-finder.js';
import type { Coder } from './coder.js';
import { blockOf, blocksFor, type HintRows, withinBlock } from './hint-rows.js';
import { orderBy } from './members.js';
import type { Model } from './model.js';
import type { CellShape } from './shape.js';

/** Blocks go to the kernel this many at a time. */
const MOST_VISITS = 4096;
/** The cells that are scanned are the nearest among groups that hold this many times their rows. */
const OVERSCAN = 4;
/** A doubtful hint gets this share of its error in its favour. */
const CAUTION = 0.2;

/** The rows of a block that a search may score, one bit each, given how many rows it has. */
type Matcher = (block: number, rows: number) => number;

const everyRow: Matcher = (_, rows) => (1 << rows) - 1;

const ONES = new Uint8Array(256);
for (let byte = 1; byte < ONES.length; byte++) ONES[byte] = ONES[byte >> 1] + (byte & 1);

function onesIn(mask: number): number {
  return ONES[mask & 0xff] + ONES[mask >> 8];
}

/** The first step of a search: scores a fixed number of allowed hints from the nearest cells, and keeps the best. */
export class Scan {
  private readonly visits = new Uint32Array(3 * MOST_VISITS);
  /** For each block, the rows that a filter matches. Zeros between searches. */
  private readonly marks: Uint16Array;
  private visitCount = 0;
  private point: Float32Array = new Float32Array(0);
  private items = new Uint32Array(0);
  private scores = new Float64Array(0);
  private held = 0;

  constructor(
    private readonly model: Model,
    private readonly coder: Coder,
    private readonly finder: CellFinder,
    private readonly rows: HintRows,
  ) {
    this.marks = new Uint16Array(blocksFor(model.shape));
  }

  static bytesFor(shape: CellShape): number {
    return 12 * MOST_VISITS + 2 * blocksFor(shape);
  }

  /** The `keep` slots with the best estimates, among `budget` of the `allowed` ones, all of which are live. */
  best(point: Float32Array, allowed: Bitset, budget: number, keep: number): Uint32Array {
    this.point = point;
    this.items = new Uint32Array(keep);
    this.scores = new Float64Array(keep);
    this.held = 0;
    const matches = this.coder.kernels.countBits(allowed.words);
    const rowsToPass = matches === 0 ? 0 : (budget * this.rows.count) / matches;
    // A filter is applied from whichever side is shorter: the slots that match, or the rows that the scan will pass.
    if (matches === this.rows.count) this.visitNearest(everyRow, budget, rowsToPass);
    else if (matches <= Math.min(budget, this.marks.length / 4)) this.visitMatches(allowed, matches);
    else if (matches < rowsToPass) this.visitNearestMatches(allowed, budget, rowsToPass);
    else this.visitNearest((block, rows) => this.testRows(block, rows, allowed), budget, rowsToPass);
    this.flush();
    return this.items.subarray(0, this.held).filter((slot) => allowed.has(slot));
  }

  private visitMatches(allowed: Bitset, matches: number): void {
    const { marks, rows } = this;
    const room = new Uint32Array(matches);
    const blocks = room.subarray(0, this.mark(allowed, room));
    const cells = blocks.map((block) => rows.cellOfBlock[block]);
    const { order } = orderBy(cells, rows.sizes.length);
    for (let rank = 0; rank < order.length; rank++) {
      const position = order[rank];
      this.visit(cells[position], blocks[position], marks[blocks[position]]);
      marks[blocks[position]] = 0;
    }
  }

  private visitNearestMatches(allowed: Bitset, budget: number, rowsToPass: number): void {
    this.mark(allowed);
    this.visitNearest((block) => this.marks[block], budget, rowsToPass);
    this.marks.fill(0);
  }

  /** Marks the rows of the allowed slots. Returns the number of their blocks, and lists those if asked. */
  private mark({ words }: Bitset, blocks?: Uint32Array): number {
    const { marks } = this;
    const { pages, pageRows } = this.rows.rowOfSlot;
    let count = 0;
    for (let page = 0, at = 0; page < pages.length; page++) {
      const rowsPlusOne = pages[page];
      for (let first = 0; first < pageRows && at < words.length; first += 32, at++) {
        for (let word = words[at] | 0; word !== 0; word &= word - 1) {
          const entry = rowsPlusOne[first + 31 - Math.clz32(word & -word)];
          if (entry === 0) continue;
          const block = blockOf(entry - 1);
          if (blocks && marks[block] === 0) blocks[count++] = block;
          marks[block] |= 1 << withinBlock(entry - 1);
        }
      }
    }
    return count;
  }

  private testRows(block: number, count: number, { words }: Bitset): number {
    const slots = this.rows.slotPages[this.rows.pageOf(block)];
    const first = this.rows.rowsBefore(block);
    let mask = 0;
    for (let row = 0; row < count; row++) {
      const slot = slots[first + row];
      mask |= ((words[slot >>> 5] >>> slot) & 1) << row;
    }
    return mask;
  }

  private visitNearest(matcher: Matcher, budget: number, rowsToPass: number): void {
    let left = budget;
    for (const cells of this.finder.batches(this.coder.dot, this.point, this.rows.sizes, 1 + OVERSCAN * rowsToPass)) {
      for (let rank = 0; rank < cells.length && left > 0; rank++) left = this.visitCell(cells[rank], matcher, left);
      if (left === 0) return;
    }
  }

  /** Returns what is left of the budget. */
  private visitCell(cell: number, matcher: Matcher, budget: number): number {
    const { sizes, newestBlock, olderBlock } = this.rows;
    let left = budget;
    let block = newestBlock[cell];
    for (let unseen = sizes[cell]; unseen > 0 && left > 0; block = olderBlock[block]) {
      const count = withinBlock(unseen - 1) + 1;
      unseen -= count;
      let mask = matcher(block, count);
      while (onesIn(mask) > left) mask &= mask - 1;
      left -= onesIn(mask);
      if (mask !== 0) this.visit(cell, block, mask);
    }
    return left;
  }

  private visit(cell: number, block: number, mask: number): void {
    const { visits } = this;
    const at = 3 * this.visitCount;
    visits[at] = cell;
    visits[at + 1] = block;
    visits[at + 2] = mask;
    if (++this.visitCount === MOST_VISITS) this.flush();
  }

  private flush(): void {
    const { model, coder, rows } = this;
    this.held = coder.kernels.scanHints(
      coder.dot,
      this.point,
      model.centres,
      coder.levels,
      model.shape.hintBytes,
      CAUTION * coder.codeError,
      rows.blockPages,
      rows.slotPages,
      rows.pageShift,
      this.visits,
      this.visitCount,
      this.held,
      this.items.length,
      this.items,
      this.scores,
    );
    this.visitCount = 0;
  }
}
