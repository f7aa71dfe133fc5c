// A hint describes a vector of the hint space as `centre + length * direction`, with the direction product-quantized.
// Since the length is kept apart, one codebook serves tight cells and loose ones, and short vectors and long ones.
import { bitsOfFloat, floatOfBits, partStart } from '../../kernels/vector-layout.js';
import type { VectorKernels } from '../../kernels/vectors.js';
import type { Quantizers } from './quantizers.js';
import { CODEWORDS, HINT_HEADER_BYTES, hintRowBytes } from './shape.js';

const LENGTH_OFFSET = 2;
const BIAS_OFFSET = 4;
/** Shorter residuals count as none. It keeps the quotients of a direction finite. */
const LEAST_LENGTH = 2 ** -100;
/** A code that needs more describes its direction too badly to be trusted further. */
const MOST_STRETCH = 2;

/**
 * Under cosine a zero vector is at distance 1 from every query, which is a squared distance of 2 between directions.
 * Its place in the hint space gives only 1, so its hint is marked, by a negative length, and scores this much more.
 */
export const ZERO_VECTOR_PENALTY = 1;

export interface HintRows {
  hintRows: Uint8Array;
  pruningRows: Uint8Array;
}

/** The cell of the hint row at `offset`, from 0; or -1 for a row of zeros, which stands for no vector. */
export function cellOf(rows: Uint8Array, offset: number): number {
  return (rows[offset] | (rows[offset + 1] << 8)) - 1;
}

export function lengthOf(rows: Uint8Array, offset: number): number {
  return floatOfBits((rows[offset + LENGTH_OFFSET] << 16) | (rows[offset + LENGTH_OFFSET + 1] << 24));
}

/** To the nearest bfloat16. */
function roundedLength(length: number): number {
  return floatOfBits((bitsOfFloat(length) + 0x8000) & 0xffff0000);
}

/** Turns placed vectors, where they lie, into their directions from the nearest centres. */
export function takeResiduals(
  quantizers: Quantizers,
  vectors: Float32Array,
  count: number,
): { cells: Uint32Array; lengths: Float32Array } {
  const { centres, shape } = quantizers;
  const { dimensions } = shape;
  const cells = new Uint32Array(count);
  const lengths = new Float32Array(count);
  quantizers.kernels.nearestCentroids(vectors, count, dimensions, dimensions, centres, cells);
  for (let index = 0, at = 0; index < count; index++, at += dimensions) {
    const centreAt = cells[index] * dimensions;
    let squares = 0;
    for (let axis = 0; axis < dimensions; axis++) {
      vectors[at + axis] -= centres[centreAt + axis];
      squares += vectors[at + axis] * vectors[at + axis];
    }
    const length = roundedLength(Math.max(LEAST_LENGTH, Math.sqrt(squares)));
    const factor = 1 / length;
    for (let axis = 0; axis < dimensions; axis++) vectors[at + axis] *= factor;
    lengths[index] = length;
  }
  return { cells, lengths };
}

/** Product quantization: writes each vector's nearest codewords to `codes`, `stride` bytes apart. */
export function quantize(
  kernels: VectorKernels,
  vectors: Float32Array,
  count: number,
  book: { codebook: Float32Array; parts: number },
  codes: Uint8Array,
  stride: number,
): void {
  const dimensions = book.codebook.length / CODEWORDS;
  const nearest = new Uint32Array(count);
  for (let part = 0; part < book.parts; part++) {
    const start = partStart(part, book.parts, dimensions);
    const end = partStart(part + 1, book.parts, dimensions);
    const codewords = book.codebook.subarray(CODEWORDS * start, CODEWORDS * end);
    kernels.nearestCentroids(vectors.subarray(start), count, dimensions, end - start, codewords, nearest);
    for (let index = 0; index < count; index++) codes[index * stride + part] = nearest[index];
  }
}

/** Both hints of each of `count` vectors, which are as the caller gave them. */
export function encodeHints(quantizers: Quantizers, vectors: Float32Array, count: number): HintRows {
  const { shape, kernels, traversalCodebook } = quantizers;
  const rowBytes = hintRowBytes(shape);
  const hintRows = new Uint8Array(count * rowBytes);
  const pruningRows = new Uint8Array(count * shape.pruningHintBytes);
  const directions = new Float32Array(count * shape.dimensions);
  quantizers.place(vectors, count, directions);
  const { cells, lengths } = takeResiduals(quantizers, directions, count);
  if (shape.metric === 'cosine') markZeroVectors(vectors, shape.dimensions, directions, lengths);

  const codes = hintRows.subarray(HINT_HEADER_BYTES);
  quantize(kernels, directions, count, { codebook: traversalCodebook, parts: shape.hintBytes }, codes, rowBytes);
  const coded = new Float32Array(directions.length);
  kernels.addCodewords(codes, rowBytes, shape.hintBytes, traversalCodebook, new Float32Array(count).fill(1), coded);
  const headers = new DataView(hintRows.buffer);
  for (let index = 0; index < count; index++) {
    const { length, bias } = fitHint(quantizers, cells[index], lengths[index], directions, coded, index);
    headers.setUint16(index * rowBytes, cells[index] + 1, true);
    headers.setUint16(index * rowBytes + LENGTH_OFFSET, bitsOfFloat(length) >>> 16, true);
    headers.setFloat32(index * rowBytes + BIAS_OFFSET, bias + (length < 0 ? ZERO_VECTOR_PENALTY : 0), true);
  }

  const pruningBook = { codebook: quantizers.pruningCodebook, parts: shape.pruningHintBytes };
  quantize(kernels, directions, count, pruningBook, pruningRows, shape.pruningHintBytes);
  return { hintRows, pruningRows };
}

/**
 * The vectors of the hint space that `count` hint rows stand for. `pruning` makes them more exact: its rows start
 * `stride` bytes apart.
 */
export function decodeHints(
  quantizers: Quantizers,
  hintRows: Uint8Array,
  count: number,
  into: Float32Array,
  pruning?: { rows: Uint8Array; stride: number },
): void {
  const { shape, kernels, centres } = quantizers;
  const { dimensions } = shape;
  const rowBytes = hintRowBytes(shape);
  const lengths = new Float32Array(count);
  for (let index = 0; index < count; index++) {
    const centreAt = Math.max(0, cellOf(hintRows, index * rowBytes)) * dimensions;
    into.set(centres.subarray(centreAt, centreAt + dimensions), index * dimensions);
    lengths[index] = lengthOf(hintRows, index * rowBytes);
  }
  if (pruning === undefined || quantizers.layered) {
    const codes = hintRows.subarray(HINT_HEADER_BYTES);
    kernels.addCodewords(codes, rowBytes, shape.hintBytes, quantizers.traversalCodebook, lengths, into);
  }
  if (pruning !== undefined) {
    const { rows, stride } = pruning;
    kernels.addCodewords(rows, stride, shape.pruningHintBytes, quantizers.pruningCodebook, lengths, into);
  }
}

/** Flips both length and direction, which leaves their product as it was. */
function markZeroVectors(
  vectors: Float32Array,
  dimensions: number,
  directions: Float32Array,
  lengths: Float32Array,
): void {
  for (let index = 0, at = 0; index < lengths.length; index++, at += dimensions) {
    if (vectors[at] !== 0 || vectors.subarray(at, at + dimensions).some((value) => value !== 0)) continue;
    lengths[index] = -lengths[index];
    for (let axis = 0; axis < dimensions; axis++) directions[at + axis] = -directions[at + axis];
  }
}

/**
 * The length and bias of one hint. It leaves in `directions` what the pruning hint has to code.
 *
 * A code falls short of its direction, so the length is stretched until the hint's h reaches as far along the residual
 * r as r does, as in RaBitQ. A score's error then comes only from the part of q - c across r, which is small for near
 * queries. The bias is what no query affects in |q - c - r|² ≈ |q - c|² + (|r|² + 2 c·h) - 2 q·h, whose last term comes
 * from one table for all cells. The dot product has no such part.
 */
function fitHint(
  { centres, shape, layered }: Quantizers,
  cell: number,
  residualLength: number,
  directions: Float32Array,
  coded: Float32Array,
  index: number,
): { length: number; bias: number } {
  const { dimensions } = shape;
  const start = index * dimensions;
  let squares = 0;
  let along = 0;
  let alongCentre = 0;
  for (let axis = 0; axis < dimensions; axis++) {
    squares += directions[start + axis] * directions[start + axis];
    along += directions[start + axis] * coded[start + axis];
    alongCentre += centres[cell * dimensions + axis] * coded[start + axis];
  }
  const stretch = along > 0 && squares > 0 ? Math.max(1 / MOST_STRETCH, Math.min(MOST_STRETCH, squares / along)) : 1;
  const length = roundedLength(stretch * residualLength);
  const [shrink, taken] = [residualLength / length, Number(layered)];
  for (let at = start; at < start + dimensions; at++) directions[at] = shrink * directions[at] - taken * coded[at];
  return { length, bias: shape.metric === 'dot' ? 0 : squares * residualLength ** 2 + 2 * length * alongCentre };
}
