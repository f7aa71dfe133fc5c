/**
 * Joins rankings into one: by reciprocal ranks (Cormack, Clarke and Buettcher, 2009), or by the sum of scores that have
 * each been scaled to their own ranking's mean and spread (DBSF). The constants are Qdrant's.
 */

import { objectOf } from '../qdrant/conditions.js';
import type { Point } from '../qdrant/parts.js';
import { invalidBody, malformed } from '../refusal.js';
import type { Steps } from '../turns.js';

export type Fusion = { method: 'dbsf' } | { method: 'rrf'; k: number; weights?: number[] };

const defaultK = 2;

export function readFusion(kind: 'fusion' | 'rrf', value: unknown, rankings: number): Fusion {
  if (kind === 'fusion') {
    if (value === 'rrf' || value === 'dbsf')
      return value === 'rrf' ? { method: value, k: defaultK } : { method: value };
    throw malformed('`fusion` must be rrf or dbsf.');
  }
  const given = objectOf(value, '`rrf`');
  const [k, weights] = [(given.k ?? defaultK) as number, (given.weights ?? undefined) as number[] | undefined];
  if (!Number.isSafeInteger(k) || k < 1) throw invalidBody('the `k` of `rrf` must be 1 or larger.');
  if (
    weights !== undefined &&
    !(Array.isArray(weights) && weights.length === rankings && weights.every(Number.isFinite))
  ) {
    throw malformed(`the \`weights\` of \`rrf\` must be one number for each prefetch, of which there are ${rankings}.`);
  }
  return { method: 'rrf', k, weights };
}

function scaled(points: Point[]): number[] {
  const mean = points.reduce((sum, { score }) => sum + score, 0) / points.length;
  const deviation = Math.sqrt(points.reduce((sum, { score }) => sum + (score - mean) ** 2, 0) / (points.length - 1));
  const isLevel = points.every(({ score }) => score === points[0].score);
  return points.map(({ score }) => (isLevel ? 0.5 : 0.5 + (score - mean) / (6 * deviation)));
}

function sharesOf(points: Point[], fusion: Fusion, position: number): number[] {
  if (fusion.method === 'dbsf') return scaled(points);
  const weight = fusion.weights?.[position] ?? 1;
  return points.map((_, rank) => (weight > 0 ? 1 / ((rank + 1) / weight + fusion.k - 1) : 0));
}

/** Each ranking comes best first. The result is in no order. */
export function* fuse(rankings: Point[][], fusion: Fusion): Steps<Point[]> {
  const fused = new Map<string, Point>();
  for (const [position, points] of rankings.entries()) {
    for (const [rank, share] of sharesOf(points, fusion, position).entries()) {
      const point = points[rank];
      fused.set(point.id, { ...point, score: share + (fused.get(point.id)?.score ?? 0), orderValue: undefined });
    }
    yield;
  }
  return [...fused.values()];
}
