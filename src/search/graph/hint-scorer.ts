import { decodeHints, lengthOf, listOf, ZERO_VECTOR_PENALTY } from './hint-codec.js';
import type { HintTable } from './hint-table.js';
import type { Quantizers } from './quantizers.js';
import { CODEWORDS, centreCount, hintRowBytes, listCount, traversalBlockBytes } from './shape.js';

/** Bounds the floats that are decoded at once, whatever the effort. */
const DECODED_VALUES = 1 << 13;
/** The two hints together seldom miss more than this share of a residual's square. */
const BLUR = 1 / 10;
// Scoring never waits, so one array serves all scorers.
let decoded = new Float32Array(0);

/**
 * Estimates distances from one query by the hints. Scores are squared distances in the hint space, or minus dot
 * products: only their order means anything. One search owns a scorer from start to end.
 */
export class HintScorer {
  readonly quantizers: Quantizers;
  readonly hints: HintTable;
  /** The score of each cell's centre. */
  readonly cellScores: Float64Array;
  /** The same for each list. */
  private readonly listScores: Float64Array;
  private readonly query: Float32Array;
  /** One for each pair of codebooks. */
  private readonly tables: Float32Array[];

  constructor(quantizers: Quantizers, hints: HintTable) {
    const { shape } = quantizers;
    this.quantizers = quantizers;
    this.hints = hints;
    this.listScores = new Float64Array(listCount(shape));
    this.cellScores = this.listScores.subarray(0, centreCount(shape));
    this.query = new Float32Array(shape.dimensions);
    this.tables = quantizers.books.map(() => new Float32Array(CODEWORDS * shape.hintBytes));
  }

  /** Unused cells and codebooks are worked on too, so that the time does not show whether the data has drifted. */
  setQuery(query: Float32Array): void {
    const { shape, kernels, centres, books, founded } = this.quantizers;
    const { cellScores } = this;
    this.quantizers.placeQuery(query, this.query);
    this.scoreVectors(centres, cellScores.length, cellScores);
    cellScores.fill(Infinity, Math.max(1, shape.cells) + founded);
    books.forEach(({ traversal }, book) => {
      if (book > 0) this.listScores.set(cellScores, book * cellScores.length);
      kernels.fillTable(this.query, traversal, shape.hintBytes, shape.metric === 'dot' ? -1 : -2, this.tables[book]);
    });
  }

  /** By the traversal hints. */
  score(slots: Uint32Array, count: number, into: Float64Array): void {
    const { rows } = this.hints;
    const rowBytes = hintRowBytes(this.quantizers.shape);
    const isNeutral = (slot: number): boolean => listOf(rows, slot * rowBytes) >= this.cellScores.length;
    this.scoreInBook(0, slots, count, into);
    if (!slots.subarray(0, count).some(isNeutral)) return;
    const neutral = new Float64Array(count);
    this.scoreInBook(1, slots, count, neutral);
    for (let index = 0; index < count; index++) if (isNeutral(slots[index])) into[index] = neutral[index];
  }

  /** The same for slots whose hints all use one pair of codebooks. */
  scoreInBook(book: number, slots: Uint32Array, count: number, into: Float64Array): void {
    this.quantizers.kernels.scoreHints(this.hints.rows, this.tables[book], this.listScores, slots, count, into);
  }

  /** Drops those of such slots that cannot score below `bound`, and returns how many are left. */
  sieve(book: number, slots: Uint32Array, count: number, bound: number): number {
    return this.quantizers.kernels.sieveHints(this.hints.rows, this.tables[book], this.listScores, slots, count, bound);
  }

  /** By the pruning hints in the slots' traversal blocks. */
  scoreFinely(slots: Uint32Array, blocks: Uint8Array): Float64Array {
    const { shape } = this.quantizers;
    const stride = traversalBlockBytes(shape);
    const scores = new Float64Array(slots.length);
    const chunk = Math.ceil(DECODED_VALUES / shape.dimensions);
    if (decoded.length < chunk * shape.dimensions) decoded = new Float32Array(chunk * shape.dimensions);
    for (let first = 0; first < slots.length; first += chunk) {
      const count = Math.min(chunk, slots.length - first);
      const hintRows = this.hints.gather(slots.subarray(first, first + count));
      const rows = blocks.subarray(first * stride + 4 * shape.degree);
      decodeHints(this.quantizers, hintRows, count, decoded, { rows, stride });
      this.scoreVectors(decoded, count, scores.subarray(first));
      for (let index = 0; index < count; index++) {
        if (lengthOf(hintRows, index * hintRowBytes(shape)) < 0) scores[first + index] += ZERO_VECTOR_PENALTY;
      }
    }
    return scores;
  }

  /** Whether a score by the pruning hint is so low that much of it may be the hint's own error. */
  isBlurred(slot: number, fineScore: number): boolean {
    const { shape } = this.quantizers;
    return shape.metric !== 'dot' && fineScore < BLUR * lengthOf(this.hints.rows, slot * hintRowBytes(shape)) ** 2;
  }

  private scoreVectors(vectors: Float32Array, count: number, into: Float64Array): void {
    const { shape, kernels } = this.quantizers;
    kernels.scoreVectors(Number(shape.metric === 'dot'), this.query, vectors, count, into);
  }
}
