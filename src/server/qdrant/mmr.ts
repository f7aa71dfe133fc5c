/**
 * Maximal marginal relevance (Carbonell and Goldstein, 1998). It takes the nearest hit first. Each later pick is the hit
 * with the best trade between being like the query and being unlike the picks so far. Of two that are equally good, the
 * one that the library ranked first wins.
 */

import type { Hit, Metric } from '../../index.js';
import { mapInSteps, type Steps } from '../turns.js';
import { normalized } from './vectors.js';

type Similarity = (first: Float32Array, second: Float32Array) => number;

const dotProduct: Similarity = (first, second) => {
  let sum = 0;
  for (let index = 0; index < first.length; index++) sum += first[index] * second[index];
  return sum;
};

/** Qdrant weighs Euclid by its square here, although it reports the root. */
const minusSquaredDistance: Similarity = (first, second) => {
  let sum = 0;
  for (let index = 0; index < first.length; index++) sum -= (first[index] - second[index]) ** 2;
  return sum;
};

/** About a millisecond's work at the most dimensions. */
const comparisonsPerStep = 64;

/** The hits come nearest first, with their vectors. */
export function* pickDiverse(
  query: ArrayLike<number>,
  hits: Hit[],
  { count, diversity, metric }: { count: number; diversity: number; metric: Metric },
): Steps<Hit[]> {
  const similarity = metric === 'l2' ? minusSquaredDistance : dotProduct;
  const prepare = (vector: Float32Array): Float32Array => (metric === 'cosine' ? normalized(vector) : vector);
  const target = prepare(Float32Array.from(query));
  const waiting = yield* mapInSteps(hits, (hit) => {
    const vector = prepare(hit.vector as Float32Array);
    return { hit, vector, relevance: similarity(target, vector), redundancy: -Infinity };
  });
  const picked: Hit[] = [];
  let best = 0;
  while (picked.length < count && waiting.length > 0) {
    const [taken] = waiting.splice(best, 1);
    picked.push(taken.hit);
    let bestScore = -Infinity;
    best = 0;
    for (const [index, candidate] of waiting.entries()) {
      candidate.redundancy = Math.max(candidate.redundancy, similarity(taken.vector, candidate.vector));
      const score = (1 - diversity) * candidate.relevance - diversity * candidate.redundancy;
      if (score > bestScore) [best, bestScore] = [index, score];
      if (index % comparisonsPerStep === 0) yield;
    }
  }
  return picked;
}
