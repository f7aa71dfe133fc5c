/**
 * Maximal marginal relevance (Carbonell and Goldstein, 1998). It takes the nearest point first. Each later pick is the one
 * with the best trade between being like the query and being unlike the picks so far. Of two that are equally good, the
 * one that was ranked first wins.
 */

import { type Point, vectorOf } from '../qdrant/parts.js';
import type { Space } from '../qdrant/spaces.js';
import type { AnyVector } from '../qdrant/vectors.js';
import type { Steps } from '../turns.js';
import { similarity } from './similarity.js';

/** The points come nearest first, with their vectors. */
export function* pickDiverse(
  query: AnyVector,
  points: Point[],
  space: Space,
  { count, diversity }: { count: number; diversity: number },
): Steps<Point[]> {
  const waiting = [];
  for (const point of points) {
    const vector = vectorOf(point, space) as AnyVector;
    waiting.push({ point, vector, relevance: yield* similarity(space, query, vector), redundancy: -Infinity });
  }
  const picked: Point[] = [];
  let best = 0;
  while (picked.length < count && waiting.length > 0) {
    const [taken] = waiting.splice(best, 1);
    picked.push(taken.point);
    let bestScore = -Infinity;
    best = 0;
    for (const [index, candidate] of waiting.entries()) {
      candidate.redundancy = Math.max(candidate.redundancy, yield* similarity(space, taken.vector, candidate.vector));
      const score = (1 - diversity) * candidate.relevance - diversity * candidate.redundancy;
      if (score > bestScore) [best, bestScore] = [index, score];
    }
  }
  return picked;
}
