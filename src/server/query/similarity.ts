/**
 * How alike two vectors are, as Qdrant reckons it inside: higher is always more alike.
 */

import type { DenseSpace, Distance, Space } from '../qdrant/spaces.js';
import { type AnyVector, rowsOf, type Sparse } from '../qdrant/vectors.js';
import { mapInSteps, type Steps } from '../turns.js';

type Measure = (first: Float32Array, second: Float32Array) => number;

const dotProduct: Measure = (first, second) => {
  let sum = 0;
  for (let index = 0; index < first.length; index++) sum += first[index] * second[index];
  return sum;
};

const measures: Record<Distance, Measure> = {
  Dot: dotProduct,
  Cosine(first, second) {
    let [product, firstSquares, secondSquares] = [0, 0, 0];
    for (let index = 0; index < first.length; index++) {
      product += first[index] * second[index];
      firstSquares += first[index] * first[index];
      secondSquares += second[index] * second[index];
    }
    return product / (Math.sqrt(firstSquares * secondSquares) || 1);
  },
  // Qdrant weighs Euclid by its square, although a search reports the root.
  Euclid(first, second) {
    let sum = 0;
    for (let index = 0; index < first.length; index++) sum -= (first[index] - second[index]) ** 2;
    return sum;
  },
  Manhattan(first, second) {
    let sum = 0;
    for (let index = 0; index < first.length; index++) sum -= Math.abs(first[index] - second[index]);
    return sum;
  },
};

/** Both have their indices in order. */
function sparseProduct(first: Sparse, second: Sparse): number {
  let [sum, other] = [0, 0];
  for (const [position, index] of first.indices.entries()) {
    while (second.indices[other] < index) other++;
    if (second.indices[other] === index) sum += first.values[position] * second.values[other];
  }
  return sum;
}

/** Each vector of the query counts with the one that is most like it (ColBERT, arXiv:2004.12832). */
function* maxSim(query: Float32Array, stored: Float32Array, space: DenseSpace): Steps<number> {
  const [measure, rows] = [measures[space.distance], rowsOf(stored, space)];
  const bestFor = (row: Float32Array): number =>
    rows.reduce((best, other) => Math.max(best, measure(row, other)), -Infinity);
  return (yield* mapInSteps(rowsOf(query, space), bestFor)).reduce((total, best) => total + best, 0);
}

export function* similarity(space: Space, query: AnyVector, stored: AnyVector): Steps<number> {
  yield;
  if (space.sparse) return sparseProduct(query as Sparse, stored as Sparse);
  if (space.multi) return yield* maxSim(query as Float32Array, stored as Float32Array, space);
  return measures[space.distance](query as Float32Array, stored as Float32Array);
}
