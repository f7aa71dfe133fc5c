// A hint describes a vector of the hint space as `centre + length * direction`, with the direction product-quantized.
// Since the length is kept apart, one codebook serves tight cells and loose ones, and short vectors and long ones.
import { bitsOfFloat, floatOfBits, partStart } from '../../kernels/vector-layout.js';
import type { VectorKernels } from '../../kernels/vectors.js';
import type { Codebooks, Quantizers } from './quantizers.js';
import { CODEWORDS, centreCount, HINT_HEADER_BYTES, hintRowBytes } from './shape.js';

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

/** Vectors of the hint space, each as `centre + length * direction`. */
export interface Residuals {
  cells: Uint32Array;
  centres: Float32Array[];
  lengths: Float32Array;
  directions: Float32Array;
}

/** The list of the hint row at `offset`, from 0; or -1 for a row of zeros, which stands for no vector. */
export function listOf(rows: Uint8Array, offset: number): number {
  return (rows[offset] | (rows[offset + 1] << 8)) - 1;
}

/** In the hint of a spare cell, the lowest bit of the bias says whether its vector founds that cell. */
export function isFounder(hintRow: Uint8Array): boolean {
  return (hintRow[BIAS_OFFSET] & 1) === 1;
}

export function markFounder(hintRow: Uint8Array, founds: boolean): void {
  hintRow[BIAS_OFFSET] = (hintRow[BIAS_OFFSET] & ~1) | Number(founds);
}

export function lengthOf(rows: Uint8Array, offset: number): number {
  return floatOfBits((rows[offset + LENGTH_OFFSET] << 16) | (rows[offset + LENGTH_OFFSET + 1] << 24));
}

export function biasOf(rows: DataView, offset: number): number {
  return rows.getFloat32(offset + BIAS_OFFSET, true);
}

/** To the nearest bfloat16. */
function roundedLength(length: number): number {
  return floatOfBits((bitsOfFloat(length) + 0x8000) & 0xffff0000);
}

/** The nearest trained cell of each placed vector. */
export function nearestCells({ kernels, shape, trainedCentres }: Quantizers, placed: Float32Array): Uint32Array {
  const cells = new Uint32Array(placed.length / shape.dimensions);
  kernels.nearestCentroids(placed, cells.length, shape.dimensions, shape.dimensions, trainedCentres, cells);
  return cells;
}

/** Turns placed vectors, where they lie, into their directions from their cells' centres. */
export function takeResiduals(
  quantizers: Quantizers,
  vectors: Float32Array,
  cells: Uint32Array = nearestCells(quantizers, vectors),
  centres: Float32Array[] = Array.from(cells, (cell) => quantizers.centreOf(cell)),
): Residuals {
  const { dimensions } = quantizers.shape;
  const lengths = new Float32Array(cells.length);
  for (let index = 0, at = 0; index < cells.length; index++, at += dimensions) {
    const centre = centres[index];
    let squares = 0;
    for (let axis = 0; axis < dimensions; axis++) {
      vectors[at + axis] -= centre[axis];
      squares += vectors[at + axis] * vectors[at + axis];
    }
    const length = roundedLength(Math.max(LEAST_LENGTH, Math.sqrt(squares)));
    const factor = 1 / length;
    for (let axis = 0; axis < dimensions; axis++) vectors[at + axis] *= factor;
    lengths[index] = length;
  }
  return { cells, centres, lengths, directions: vectors };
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

/** Both hints of each of `count` vectors, which are as the caller gave them, by the trained cells and codebooks. */
export function encodeHints(quantizers: Quantizers, vectors: Float32Array, count: number): HintRows {
  const placed = new Float32Array(count * quantizers.shape.dimensions);
  quantizers.place(vectors, count, placed);
  const residuals = takeResiduals(quantizers, placed);
  markZeroVectors(quantizers, vectors, residuals);
  return codeResiduals(quantizers, 0, residuals);
}

/** Both hints of each residual, by one pair of codebooks. It leaves in `directions` what the pruning hints code. */
export function codeResiduals(quantizers: Quantizers, book: number, residuals: Residuals): HintRows {
  const { shape, kernels } = quantizers;
  const { traversal, pruning } = quantizers.books[book];
  const { cells, directions } = residuals;
  const count = cells.length;
  const rowBytes = hintRowBytes(shape);
  const hintRows = new Uint8Array(count * rowBytes);
  const codes = hintRows.subarray(HINT_HEADER_BYTES);
  quantize(kernels, directions, count, { codebook: traversal, parts: shape.hintBytes }, codes, rowBytes);
  const coded = new Float32Array(directions.length);
  kernels.addCodewords(codes, rowBytes, shape.hintBytes, traversal, new Float32Array(count).fill(1), coded);
  const headers = new DataView(hintRows.buffer);
  for (let index = 0; index < count; index++) {
    const { length, bias } = fitHint(quantizers, residuals, coded, index);
    headers.setUint16(index * rowBytes, book * centreCount(shape) + cells[index] + 1, true);
    headers.setUint16(index * rowBytes + LENGTH_OFFSET, bitsOfFloat(length) >>> 16, true);
    headers.setFloat32(index * rowBytes + BIAS_OFFSET, bias + (length < 0 ? ZERO_VECTOR_PENALTY : 0), true);
  }

  const parts = shape.pruningHintBytes;
  const pruningRows = new Uint8Array(count * parts);
  quantize(kernels, directions, count, { codebook: pruning, parts }, pruningRows, parts);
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
  const { shape, books } = quantizers;
  const rowBytes = hintRowBytes(shape);
  const centres = centreCount(shape);
  // A row has its length under its own codebooks, and 0 under the others.
  const lengths = books.map(() => new Float32Array(count));
  for (let index = 0; index < count; index++) {
    const list = Math.max(0, listOf(hintRows, index * rowBytes));
    into.set(quantizers.centreOf(list % centres), index * shape.dimensions);
    lengths[Math.floor(list / centres)][index] = lengthOf(hintRows, index * rowBytes);
  }
  books.forEach((book, index) => {
    if (lengths[index].some((length) => length !== 0))
      addCodes(quantizers, book, hintRows, lengths[index], into, pruning);
  });
}

/** Turns a placed vector, where it lies, into the centre from which its two hints lead exactly to it. */
export function stepBackToCentre(
  quantizers: Quantizers,
  { hintRows, pruningRows }: HintRows,
  vector: Float32Array,
): void {
  const book = quantizers.books[Math.floor(listOf(hintRows, 0) / centreCount(quantizers.shape))];
  const backwards = Float32Array.of(-lengthOf(hintRows, 0));
  addCodes(quantizers, book, hintRows, backwards, vector, { rows: pruningRows, stride: pruningRows.length });
}

function addCodes(
  { shape, kernels, layered }: Quantizers,
  book: Codebooks,
  hintRows: Uint8Array,
  lengths: Float32Array,
  into: Float32Array,
  pruning?: { rows: Uint8Array; stride: number },
): void {
  if (pruning === undefined || layered) {
    const codes = hintRows.subarray(HINT_HEADER_BYTES);
    kernels.addCodewords(codes, hintRowBytes(shape), shape.hintBytes, book.traversal, lengths, into);
  }
  if (pruning) kernels.addCodewords(pruning.rows, pruning.stride, shape.pruningHintBytes, book.pruning, lengths, into);
}

/** Whether a vector, as the caller gave it, gets the mark of `ZERO_VECTOR_PENALTY`. */
export function needsZeroMark({ shape }: Quantizers, vectors: Float32Array, index: number): boolean {
  const at = index * shape.dimensions;
  if (shape.metric !== 'cosine' || vectors[at] !== 0) return false;
  return vectors.subarray(at, at + shape.dimensions).every((value) => value === 0);
}

/** Flips both length and direction, which leaves their product as it was. */
export function markZeroVectors(
  quantizers: Quantizers,
  vectors: Float32Array,
  { lengths, directions }: Residuals,
): void {
  const { dimensions } = quantizers.shape;
  for (let index = 0, at = 0; index < lengths.length; index++, at += dimensions) {
    if (!needsZeroMark(quantizers, vectors, index)) continue;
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
  { shape, layered }: Quantizers,
  { centres, lengths, directions }: Residuals,
  coded: Float32Array,
  index: number,
): { length: number; bias: number } {
  const { dimensions } = shape;
  const [centre, residualLength, start] = [centres[index], lengths[index], index * dimensions];
  let squares = 0;
  let along = 0;
  let alongCentre = 0;
  for (let axis = 0; axis < dimensions; axis++) {
    squares += directions[start + axis] * directions[start + axis];
    along += directions[start + axis] * coded[start + axis];
    alongCentre += centre[axis] * coded[start + axis];
  }
  const stretch = along > 0 && squares > 0 ? Math.max(1 / MOST_STRETCH, Math.min(MOST_STRETCH, squares / along)) : 1;
  const length = roundedLength(stretch * residualLength);
  const [shrink, taken] = [residualLength / length, Number(layered)];
  for (let at = start; at < start + dimensions; at++) directions[at] = shrink * directions[at] - taken * coded[at];
  return { length, bias: shape.metric === 'dot' ? 0 : squares * residualLength ** 2 + 2 * length * alongCentre };
}
