import { decodeHints, lengthOf, ZERO_VECTOR_PENALTY } from './hint-codec.js';
import type { HintTable } from './hint-table.js';
import type { Quantizers } from './quantizers.js';
import { CODEWORDS, centreCount, hintRowBytes, traversalBlockBytes } from './shape.js';

/** Bounds the floats that are decoded at once, whatever the effort. */
const DECODED_VALUES = 1 << 13;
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
  private readonly query: Float32Array;
  private readonly table: Float32Array;

  constructor(quantizers: Quantizers, hints: HintTable) {
    const { shape } = quantizers;
    this.quantizers = quantizers;
    this.hints = hints;
    this.cellScores = new Float64Array(centreCount(shape));
    this.query = new Float32Array(shape.dimensions);
    this.table = new Float32Array(CODEWORDS * shape.hintBytes);
  }

  setQuery(query: Float32Array): void {
    const { shape, kernels, centres, traversalCodebook } = this.quantizers;
    this.quantizers.placeQuery(query, this.query);
    this.scoreVectors(centres, this.cellScores.length, this.cellScores);
    kernels.fillTable(this.query, traversalCodebook, shape.hintBytes, shape.metric === 'dot' ? -1 : -2, this.table);
  }

  /** By the traversal hints. */
  score(slots: Uint32Array, count: number, into: Float64Array): void {
    this.quantizers.kernels.scoreHints(this.hints.rows, this.table, this.cellScores, slots, count, into);
  }

  /** Drops slots that cannot score below `bound`, and returns how many are left. */
  sieve(slots: Uint32Array, count: number, bound: number): number {
    return this.quantizers.kernels.sieveHints(this.hints.rows, this.table, this.cellScores, slots, count, bound);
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

  private scoreVectors(vectors: Float32Array, count: number, into: Float64Array): void {
    const { shape, kernels } = this.quantizers;
    kernels.scoreVectors(Number(shape.metric === 'dot'), this.query, vectors, count, into);
  }
}
