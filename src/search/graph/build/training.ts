import { partStart } from '../../../kernels/vector-layout.js';
import type { VectorKernels } from '../../../kernels/vectors.js';
import { kMeans, type Points } from '../../training/k-means.js';
import { type Random, seededRandom } from '../../training/seeded-random.js';
import { quantize, takeResiduals } from '../hint-codec.js';
import type { Quantizers } from '../quantizers.js';
import { CODEWORDS, type GraphShape } from '../shape.js';
import { fillNeutralCodebooks } from './neutral-codebooks.js';

const CELL_ROUNDS = 8;
const CODEBOOK_ROUNDS = 8;
const CODEBOOK_POINTS = 64 * CODEWORDS;
/** Enough vectors to tell where the data lies and how large it is. */
export const ORIGIN_POINTS = 255;
/** The rounds for the cells, and the two codebooks. */
export const TRAINING_STEPS = CELL_ROUNDS + 2;

/** How many vectors training can do with, and how many it can use. */
export function sampleSizes(shape: GraphShape): { least: number; most: number } {
  return {
    least: Math.min(shape.slots, Math.max(8 * CODEWORDS, 4 * shape.cells)),
    most: Math.min(shape.slots, Math.max(CODEBOOK_POINTS, 40 * shape.cells)),
  };
}

/** The median of each coordinate, which an outlier cannot drag away from the data as it would a mean. */
export function findOrigin(
  kernels: VectorKernels,
  shape: GraphShape,
  vectors: Float32Array,
  count: number,
): Float32Array {
  const { dimensions, metric } = shape;
  const origin = new Float32Array(dimensions);
  if (metric === 'dot' || count === 0) return origin;
  const placed = new Float32Array(count * dimensions);
  kernels.placeVectors(vectors, count, Number(metric === 'cosine'), origin, 1, Infinity, placed);
  const column = new Float32Array(count);
  return origin.map((_, axis) => {
    for (let index = 0; index < count; index++) column[index] = placed[index * dimensions + axis];
    return column.sort()[count >> 1];
  });
}

/** Trains new, zeroed quantizers on `count` vectors in random order, which it overwrites. Any count works, even 0. */
export function train(quantizers: Quantizers, sample: Float32Array, count: number, onStep: () => void): void {
  const { shape, kernels } = quantizers;
  const width = shape.dimensions;
  const random = seededRandom(1);
  quantizers.origin.set(findOrigin(kernels, shape, sample, Math.min(count, ORIGIN_POINTS)));
  if (shape.metric !== 'cosine') quantizers.scaleExponent = findScaleExponent(quantizers, sample, count);
  quantizers.place(sample, count, sample);
  if (shape.cells > 0) {
    const options = { rounds: CELL_ROUNDS, random, onRound: onStep };
    kMeans(kernels, { values: sample, count, width }, quantizers.trainedCentres, options);
  }

  // The end of the sample seeded no centre, so its residuals are the more typical.
  const taken = Math.min(count, CODEBOOK_POINTS);
  const directions = { values: sample.subarray((count - taken) * width, count * width), count: taken, width };
  takeResiduals(quantizers, directions.values);
  const [trained, neutral] = quantizers.books;
  const book = { codebook: trained.traversal, parts: shape.hintBytes };
  trainCodebook(kernels, directions, book, 1, random);
  onStep();

  if (quantizers.layered) {
    const codes = new Uint8Array(taken * book.parts);
    quantize(kernels, directions.values, taken, book, codes, book.parts);
    const weights = new Float32Array(taken).fill(-1);
    kernels.addCodewords(codes, book.parts, book.parts, book.codebook, weights, directions.values);
  }
  // By rate and distortion, each bit a dimension halves what a code misses.
  const missed = quantizers.layered ? 2 ** ((-8 * shape.hintBytes) / width) : 1;
  const pruningBook = { codebook: trained.pruning, parts: shape.pruningHintBytes };
  trainCodebook(kernels, directions, pruningBook, missed, random);
  if (neutral) fillNeutralCodebooks(quantizers, neutral, random);
  onStep();
}

function findScaleExponent(quantizers: Quantizers, sample: Float32Array, count: number): number {
  const distances = new Float64Array(count);
  quantizers.kernels.exactDistances(0, quantizers.origin, sample, count, distances);
  const sorted = distances.filter((distance) => distance > 0).sort();
  return sorted.length === 0 ? 0 : -Math.round(Math.log2(sorted[sorted.length >> 1]));
}

/**
 * Codewords start as parts of random vectors of about `length`. Those that a small sample leaves untouched then still
 * describe any later direction fairly.
 */
function trainCodebook(
  kernels: VectorKernels,
  { values, count, width: dimensions }: Points,
  { codebook, parts }: { codebook: Float32Array; parts: number },
  length: number,
  random: Random,
): void {
  const spread = (2 * length) / Math.sqrt(dimensions);
  for (let at = 0; at < codebook.length; at++) codebook[at] = spread * (random() + random() + random() - 1.5);
  const pieces = new Float32Array(count * Math.ceil(dimensions / parts));
  for (let part = 0; part < parts; part++) {
    const start = partStart(part, parts, dimensions);
    const width = partStart(part + 1, parts, dimensions) - start;
    for (let point = 0; point < count; point++) {
      for (let axis = 0; axis < width; axis++) pieces[point * width + axis] = values[point * dimensions + start + axis];
    }
    const codewords = codebook.subarray(CODEWORDS * start, CODEWORDS * (start + width));
    const rounds = count < 4 * CODEWORDS ? 1 : CODEBOOK_ROUNDS;
    kMeans(kernels, { values: pieces, count, width }, codewords, { rounds, random });
  }
}
