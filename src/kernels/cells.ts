import { nativeAddon } from './addon.js';
import { portableCellKernels } from './cells-portable.js';

/**
 * The loops of the cells index. A point is a row of floats whose length, its width, is a multiple of 8 up to 16,384.
 * Centres are points that lie one after another. Where `dot` is 1 a score is minus a dot product, and else a squared
 * Euclidean distance. Scores are doubles, and finite for points of any magnitude up to 2^126 in length.
 *
 * A hint describes the residual of a point from its cell's centre: a float32 factor, a float32 term, and a code.
 * - Each half byte of the code picks one of 16 words, of `span` levels each. `levels` holds the first level of every
 *   word, then the second, and so on.
 * - In a code of B bytes, level `l` of byte `b` stands for value `2lB + b` of the residual in the low half, and for
 *   value `2lB + B + b` in the high half. The width is at least `2 * span * B`, and values past that are not coded.
 * - The factor is |residual|² / (residual · code), which makes factor × code an unbiased stand-in for the residual.
 * - The term is the residual's length, or under `dot` its component along the centre.
 *
 * Results come as the `keep` lowest scores, in order, in `items` and `scores`, and the call returns their number. Of
 * equal scores the lower item comes first.
 */
export interface CellKernels {
  /** `avx512`, `avx2`, `neon`, `plain` (C) or `portable` (TypeScript). */
  readonly name: string;
  /**
   * Rotates a point in place, in four rounds. Each multiplies by its own row of `signs`, and takes the Walsh-Hadamard
   * transform of the longest power of two that fits: at the start in even rounds, at the end in odd ones. If that is
   * not the whole point, its halves `a` and `b` then become (a + b) / √2 and (a - b) / √2.
   */
  rotate(point: Float32Array, signs: Float32Array): void;
  /** Scores the first `count` of the `listed` centres. `items` is another array than `listed`. */
  nearestCentres(
    dot: number,
    point: Float32Array,
    centres: Float32Array,
    listed: Uint32Array,
    count: number,
    keep: number,
    items: Uint32Array,
    scores: Float64Array,
  ): number;
  /** Writes a point's hint at `offset`. The residual is scaled to a root mean square of `spread` to find its words. */
  encodeHint(
    dot: number,
    point: Float32Array,
    centres: Float32Array,
    cell: number,
    levels: Int8Array,
    codeBytes: number,
    spread: number,
    into: Uint8Array,
    offset: number,
  ): void;
  /**
   * Scores blocks of hints, and names the best rows by their slots. A visit is three numbers: a cell, a block, and a bit
   * for each of its rows that takes part. A page has 2^`pageShift` blocks or fewer, and then `OVERREAD_BYTES` more.
   * Visits to one cell should follow each other, since the query is rounded into tables whenever the cell changes.
   *
   * Each estimate is lowered by `caution` × its factor × the length of what the code is multiplied with (twice that
   * for a distance), which is in proportion to its error. The first `held` results of an earlier call take part too.
   */
  scanHints(
    dot: number,
    query: Float32Array,
    centres: Float32Array,
    levels: Int8Array,
    codeBytes: number,
    caution: number,
    blockPages: Uint8Array[],
    slotPages: Uint32Array[],
    pageShift: number,
    visits: Uint32Array,
    visitCount: number,
    held: number,
    keep: number,
    items: Uint32Array,
    scores: Float64Array,
  ): number;
  countBits(words: Uint32Array): number;
}

/** Every set of kernels that can run here, fastest first. */
export function availableCellKernels(): CellKernels[] {
  return [...(nativeAddon<{ cellKernels: CellKernels[] }>()?.cellKernels ?? []), portableCellKernels];
}

export function cellKernels(): CellKernels {
  return availableCellKernels()[0];
}
