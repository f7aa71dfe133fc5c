import { nativeAddon } from './addon.js';
import { portableVectorKernels } from './vectors-portable.js';

/** Euclidean distance, minus the dot product, or 1 - cosine. */
export type DistanceKind = 0 | 1 | 2;

/**
 * The batch loops of the search. Vectors lie one after another in their arrays.
 *
 * A code of `parts` bytes cuts a vector of D dimensions at floor(part * D / parts). Its codebook holds, for each part
 * in turn, 256 codewords of that part's width.
 *
 * A packed row holds a vector as 8-bit integers: a float32 step, the int32 sum of the integers' squares, then the
 * integers, padded with zeros to a multiple of 32.
 */
export interface VectorKernels {
  /** `avx512`, `avx2`, `neon`, `plain` (C) or `portable` (TypeScript). */
  readonly name: string;
  /** Sums in double precision. */
  exactDistances(
    kind: DistanceKind,
    query: Float32Array,
    vectors: Float32Array,
    count: number,
    into: Float64Array,
  ): void;
  /** Squared Euclidean distances, or minus dot products if `dot` is 1. Sums in single precision, which is faster. */
  scoreVectors(dot: number, query: Float32Array, vectors: Float32Array, count: number, into: Float64Array): void;
  /** `into = (vector - origin) * scale`, cut to ±`limit`. If `normalise` is 1, vectors get length 1 first. */
  placeVectors(
    vectors: Float32Array,
    count: number,
    normalise: number,
    origin: Float32Array,
    scale: number,
    limit: number,
    into: Float32Array,
  ): void;
  /** The nearest centroid to each of `count` points of `width` values, which start `stride` values apart. */
  nearestCentroids(
    points: Float32Array,
    count: number,
    stride: number,
    width: number,
    centroids: Float32Array,
    into: Uint32Array,
  ): void;
  /** For each part and codeword, `factor` times the codeword's dot product with that part of the query. */
  fillTable(query: Float32Array, codebook: Float32Array, parts: number, factor: number, into: Float32Array): void;
  /**
   * For each slot's hint row (u16 cell from 1, bfloat16 length, float32 bias, code): the cell's score + bias + length *
   * the sum of the code's table entries. A row with no cell of `cellScores` scores Infinity.
   */
  scoreHints(
    hints: Uint8Array,
    table: Float32Array,
    cellScores: Float64Array,
    slots: Uint32Array,
    count: number,
    into: Float64Array,
  ): void;
  /**
   * Drops some of the slots that `scoreHints` would score above `bound`, far faster than scoring them; or none, where
   * there is no such way. The rest move to the front, in order, and it returns their number.
   */
  sieveHints(
    hints: Uint8Array,
    table: Float32Array,
    cellScores: Float64Array,
    slots: Uint32Array,
    count: number,
    bound: number,
  ): number;
  /**
   * Copies the allowed ones among `count` slots to `into`, from `at` on, and returns how many. It needs room for all.
   * `allowed` is the words of a bitset.
   */
  appendAllowed(
    slots: Uint32Array,
    first: number,
    count: number,
    allowed: Uint32Array,
    into: Uint32Array,
    at: number,
  ): number;
  /** Adds to each vector its weight times what its code stands for. Codes start `stride` bytes apart. */
  addCodewords(
    codes: Uint8Array,
    stride: number,
    parts: number,
    codebook: Float32Array,
    weights: Float32Array,
    vectors: Float32Array,
  ): void;
  /** Packs vectors into the rows from `firstRow` on. If `invert` is 1, a row stands for vector / |vector|². */
  packRows(
    vectors: Float32Array,
    count: number,
    dimensions: number,
    invert: number,
    rows: Int32Array,
    firstRow: number,
  ): void;
  /** Squared Euclidean distances from one packed row to others. Equal rows give exactly 0. */
  rowDistances(
    rows: Int32Array,
    dimensions: number,
    from: number,
    others: Uint32Array,
    count: number,
    into: Float64Array,
  ): void;
  /** Asks the system for large pages, which make random reads of a large array faster. It may do nothing. */
  preferLargePages(array: Int32Array): void;
}

/** Every set of kernels that can run here, fastest first. */
export function availableVectorKernels(): VectorKernels[] {
  return [...(nativeAddon<{ vectorKernels: VectorKernels[] }>()?.vectorKernels ?? []), portableVectorKernels];
}

export function vectorKernels(): VectorKernels {
  return availableVectorKernels()[0];
}
