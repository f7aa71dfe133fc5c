import type { Bitset } from '../../slots/bitset.js';
import type { CellFinder } from './cell-finder.js';
import type { Coder } from './coder.js';
import { type HintRows, NO_ROW } from './hint-rows.js';
import { orderBy } from './members.js';
import type { Model } from './model.js';

/** Runs of rows go to the kernel this many at a time. */
const MOST_RUNS = 4096;
export const RUN_BUFFER_BYTES = 12 * MOST_RUNS;
/** The cells that are scanned are the nearest among groups that hold this many times their rows. */
const OVERSCAN = 4;
/** A doubtful hint gets this share of its error in its favour, so that a record always finds itself. */
const CAUTION = 0.2;

/** The first step of a search: scores a fixed number of allowed hints from the nearest cells, and keeps the best. */
export class Scan {
  private readonly items: Uint32Array;
  private readonly scores: Float64Array;
  private held = 0;
  private runCount = 0;

  constructor(
    private readonly parts: { model: Model; coder: Coder; finder: CellFinder; rows: HintRows; runs: Uint32Array },
    private readonly point: Float32Array,
    keep: number,
  ) {
    this.items = new Uint32Array(keep);
    this.scores = new Float64Array(keep);
  }

  /** The slots with the best estimates, among `budget` of the `allowed` ones, all of which are live. */
  best(allowed: Bitset, budget: number): Uint32Array {
    const matches = allowed.count();
    const { count } = this.parts.rows;
    // Few matches are reached from their slots, which is cheaper than testing every row.
    if (matches <= budget && 8 * matches <= count) this.scanMatches(allowed, matches);
    else this.scanNearest(matches === count ? undefined : allowed, budget, count / matches);
    this.flush();
    return this.items.subarray(0, this.held).filter((slot) => allowed.has(slot));
  }

  private scanMatches(allowed: Bitset, matches: number): void {
    const { rows } = this.parts;
    const found = new Uint32Array(matches);
    let count = 0;
    for (let slot = allowed.nextMember(0); slot < allowed.size; slot = allowed.nextMember(slot + 1)) {
      const row = rows.rowOf(slot);
      if (row !== NO_ROW) found[count++] = row;
    }
    const cells = found.subarray(0, count).map((row) => rows.cellOf(row));
    for (const position of orderBy(cells, rows.sizes.length).order) this.addRun(cells[position], found[position], 1);
  }

  private scanNearest(allowed: Bitset | undefined, budget: number, rowsPerMatch: number): void {
    const { coder, finder, rows } = this.parts;
    let left = budget;
    for (const cells of finder.batches(coder.dot, this.point, rows.sizes, OVERSCAN * budget * rowsPerMatch)) {
      for (const cell of cells) {
        left -= this.scanCell(cell, allowed, left);
        if (left === 0) return;
      }
    }
  }

  /** Returns how many rows it took, which is at most `most`. */
  private scanCell(cell: number, allowed: Bitset | undefined, most: number): number {
    const { sizes, chunkRows, newestChunk, olderChunk } = this.parts.rows;
    let taken = 0;
    let chunk = newestChunk[cell];
    for (let left = sizes[cell]; left > 0 && taken < most; chunk = olderChunk[chunk]) {
      const count = ((left - 1) % chunkRows) + 1;
      left -= count;
      if (allowed) taken += this.addAllowed(cell, chunk * chunkRows, count, allowed.words, most - taken);
      else taken += this.addRun(cell, chunk * chunkRows, Math.min(count, most - taken));
    }
    return taken;
  }

  private addAllowed(cell: number, firstRow: number, count: number, words: Uint32Array, most: number): number {
    const { slotPages, pageShift } = this.parts.rows;
    const slots = slotPages[firstRow >>> pageShift];
    const first = firstRow & ((1 << pageShift) - 1);
    let matching = 0;
    for (let row = 0; row < count; row++) {
      const slot = slots[first + row];
      matching |= ((words[slot >>> 5] >>> slot) & 1) << row;
    }
    let taken = 0;
    while (matching !== 0 && taken < most) {
      const start = 31 - Math.clz32(matching & -matching);
      // Adding its lowest bit clears the lowest run of ones.
      const rest = matching & (matching + (matching & -matching));
      const end = 32 - Math.clz32(matching ^ rest);
      taken += this.addRun(cell, firstRow + start, Math.min(end - start, most - taken));
      matching = rest;
    }
    return taken;
  }

  private addRun(cell: number, firstRow: number, count: number): number {
    const { runs } = this.parts;
    runs[3 * this.runCount] = cell;
    runs[3 * this.runCount + 1] = firstRow;
    runs[3 * this.runCount + 2] = count;
    if (++this.runCount === MOST_RUNS) this.flush();
    return count;
  }

  private flush(): void {
    const { model, coder, rows, runs } = this.parts;
    this.held = coder.kernels.scanHints(
      coder.dot,
      this.point,
      model.centres,
      coder.levels,
      model.shape.hintBytes,
      CAUTION * coder.codeError,
      rows.hintPages,
      rows.slotPages,
      rows.pageShift,
      runs,
      this.runCount,
      this.held,
      this.items.length,
      this.items,
      this.scores,
    );
    this.runCount = 0;
  }
}
