// Codebooks that owe nothing to the data. Trained ones cannot describe a direction that the sample never took: after
// training on zero vectors, or on vectors that leave some dimensions unused, they are useless for what comes later.
import { partStart } from '../../../kernels/vector-layout.js';
import type { VectorKernels } from '../../../kernels/vectors.js';
import { kMeans } from '../../training/k-means.js';
import type { Random } from '../../training/seeded-random.js';
import type { Codebooks, Quantizers } from '../quantizers.js';
import { CODEWORDS } from '../shape.js';

const ROUNDS = 4;
const MOST_POINTS = 16 * CODEWORDS;
const MOST_VALUES = 1 << 16;
/** Real vectors spread their length unevenly over the parts, so the noise does too: by up to this factor either way. */
const UNEVENNESS = 1.8;

export function fillNeutralCodebooks({ shape, kernels }: Quantizers, books: Codebooks, random: Random): void {
  const { dimensions, hintBytes, pruningHintBytes } = shape;
  const deviation = 1 / Math.sqrt(dimensions);
  // By rate and distortion, each bit a dimension halves what a code misses. Short codes miss somewhat more.
  const missed = Math.min(1, 1.3 * 2 ** ((-8 * hintBytes) / dimensions));
  fillCodebook(kernels, books.traversal, hintBytes, deviation, random);
  fillCodebook(kernels, books.pruning, pruningHintBytes, missed * deviation, random);
}

/** Parts of one width, of which there are two at most, get the same codewords. */
function fillCodebook(
  kernels: VectorKernels,
  codebook: Float32Array,
  parts: number,
  deviation: number,
  random: Random,
): void {
  const dimensions = codebook.length / CODEWORDS;
  const byWidth = new Map<number, Float32Array>();
  for (let part = 0; part < parts; part++) {
    const start = partStart(part, parts, dimensions);
    const width = partStart(part + 1, parts, dimensions) - start;
    const codewords = byWidth.get(width) ?? codewordsForNoise(kernels, width, deviation, random);
    byWidth.set(width, codewords);
    codebook.set(codewords, CODEWORDS * start);
  }
}

function codewordsForNoise(kernels: VectorKernels, width: number, deviation: number, random: Random): Float32Array {
  const count = Math.min(MOST_POINTS, Math.ceil(MOST_VALUES / width));
  const codewords = noise(CODEWORDS, width, deviation, random);
  kMeans(kernels, { values: noise(count, width, deviation, random), count, width }, codewords, {
    rounds: ROUNDS,
    random,
  });
  return codewords;
}

function noise(count: number, width: number, deviation: number, random: Random): Float32Array {
  const values = new Float32Array(count * width);
  for (let start = 0; start < values.length; start += width) {
    const spread = 2 * deviation * UNEVENNESS ** (2 * random() - 1);
    for (let at = start; at < start + width; at++) values[at] = spread * (random() + random() + random() - 1.5);
  }
  return values;
}
