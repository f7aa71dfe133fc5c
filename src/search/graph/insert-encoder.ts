import { NO_BLOCK } from '../../oram/block-store.js';
import { CellChooser, type Home } from './cell-chooser.js';
import {
  codeResiduals,
  type HintRows,
  lengthOf,
  listOf,
  markFounder,
  markZeroVectors,
  nearestCells,
  needsZeroMark,
  type Residuals,
  stepBackToCentre,
  takeResiduals,
} from './hint-codec.js';
import type { HintTable } from './hint-table.js';
import type { Quantizers } from './quantizers.js';
import { hintRowBytes } from './shape.js';

/** Vectors as the caller gave them, and their slots. A slot of `NO_BLOCK` is padding. */
export interface InsertBatch {
  slots: Uint32Array;
  vectors: Float32Array;
}

/**
 * The hints of vectors that arrive after training, and that may be nothing like its sample. Each may found a cell, and
 * is coded by the pair of codebooks that describes it best.
 */
export class InsertEncoder {
  /** The batch in the hint space. */
  readonly placed: Float32Array;
  private readonly chooser: CellChooser;

  constructor(
    private readonly quantizers: Quantizers,
    hints: HintTable,
    private readonly batch: InsertBatch,
  ) {
    this.placed = new Float32Array(batch.vectors.length);
    quantizers.place(batch.vectors, batch.slots.length, this.placed);
    this.chooser = new CellChooser(quantizers, hints, this.placed);
  }

  /** Both hints of the next `count` vectors, which begin at `first`. */
  encode(first: number, count: number): HintRows {
    const { quantizers, batch, chooser } = this;
    const founders = new Map<number, HintRows>();
    const homes = Array.from(nearestCells(quantizers, this.copyOf(first, count)), (trainedCell, row) => {
      const index = first + row;
      const mayFound = batch.slots[index] !== NO_BLOCK && !needsZeroMark(quantizers, batch.vectors, index);
      const home = chooser.choose(index, trainedCell, mayFound);
      if (home.isNew) founders.set(row, this.found(index, home));
      return home;
    });
    const rows = this.codeAtBest(first, homes);
    for (let row = 0; row < count; row++) {
      const founder = founders.get(row);
      const hintRow = rowOf(rows.hintRows, row, count);
      if (founder) setHints(rows, row, count, founder);
      if (homes[row].isSpare) markFounder(hintRow, founder !== undefined);
      if (batch.slots[first + row] !== NO_BLOCK) chooser.file(first + row, listOf(hintRow, 0));
    }
    return rows;
  }

  private copyOf(first: number, count: number): Float32Array {
    const { dimensions } = this.quantizers.shape;
    return this.placed.slice(first * dimensions, (first + count) * dimensions);
  }

  /** The log holds only the founder's vector and hints, so the new centre is the wanted one as nearly as they tell it. */
  private found(index: number, home: Home): HintRows {
    const rows = this.codeAtBest(index, [home]);
    const centre = this.copyOf(index, 1);
    stepBackToCentre(this.quantizers, rows, centre);
    this.chooser.addCentre(centre);
    return rows;
  }

  private codeAtBest(first: number, homes: Home[]): HintRows {
    const { quantizers } = this;
    const count = homes.length;
    const cells = Uint32Array.from(homes, ({ cell }) => cell);
    const centres = homes.map(({ centre }) => centre);
    const residuals = takeResiduals(quantizers, this.copyOf(first, count), cells, centres);
    markZeroVectors(quantizers, this.batch.vectors.subarray(first * quantizers.shape.dimensions), residuals);
    const [best, neutral] = quantizers.books.map((_, book) => this.code(book, residuals));
    for (let row = 0; neutral && row < count; row++) {
      if (neutral.errors[row] < best.errors[row]) setHints(best, row, count, hintsAt(neutral, row, count));
    }
    return best;
  }

  /** An error is the square of what the traversal hint misses. */
  private code(book: number, residuals: Residuals): HintRows & { errors: number[] } {
    const { shape } = this.quantizers;
    const missed = residuals.directions.slice();
    const rows = codeResiduals(this.quantizers, book, { ...residuals, directions: missed });
    const errors = residuals.centres.map((_, row) => {
      let squares = 0;
      for (let at = row * shape.dimensions; at < (row + 1) * shape.dimensions; at++) squares += missed[at] * missed[at];
      return squares * lengthOf(rows.hintRows, row * hintRowBytes(shape)) ** 2;
    });
    return { ...rows, errors };
  }
}

function rowOf(rows: Uint8Array, row: number, count: number): Uint8Array {
  const width = rows.length / count;
  return rows.subarray(row * width, (row + 1) * width);
}

function hintsAt({ hintRows, pruningRows }: HintRows, row: number, count: number): HintRows {
  return { hintRows: rowOf(hintRows, row, count), pruningRows: rowOf(pruningRows, row, count) };
}

function setHints(rows: HintRows, row: number, count: number, hints: HintRows): void {
  rowOf(rows.hintRows, row, count).set(hints.hintRows);
  rowOf(rows.pruningRows, row, count).set(hints.pruningRows);
}
