// Makes one ranking of several. Reciprocal rank fusion is that of Cormack, Clarke and Büttcher, "Reciprocal Rank Fusion
// outperforms Condorcet and individual Rank Learning Methods" (SIGIR 2009).
import { Shortlist } from '../heap.js';

/** Slots with their scores, the highest first. */
export interface Scored {
  slots: Uint32Array;
  scores: Float64Array;
}

export const FUSION_METHODS = ['rrf', 'minmax', 'dbsf'] as const;

export interface Fusing {
  method: (typeof FUSION_METHODS)[number];
  /** One for each ranking. */
  weights: number[];
  /** What `rrf` adds to each rank. The higher it is, the less the first few places stand out. */
  rankConstant: number;
}

function minMax(scores: Float64Array): Float64Array {
  const [highest, lowest] = [scores[0], scores[scores.length - 1]];
  return scores.map((score) => (highest === lowest ? 1 : (score - lowest) / (highest - lowest)));
}

/** Three standard deviations either side of the mean become 0 and 1. */
function byDistribution(scores: Float64Array): Float64Array {
  if (scores[0] === scores[scores.length - 1]) return scores.map(() => 0.5);
  const mean = scores.reduce((total, score) => total + score, 0) / scores.length;
  const variance = scores.reduce((total, score) => total + (score - mean) ** 2, 0) / (scores.length - 1);
  return scores.map((score) => 0.5 + (score - mean) / (6 * Math.sqrt(variance)));
}

/** What each place of a ranking is worth, on a scale that all rankings share. */
function worthOf(scores: Float64Array, { method, rankConstant }: Fusing): Float64Array {
  if (method === 'rrf') return scores.map((_, place) => 1 / (rankConstant + place + 1));
  return method === 'minmax' ? minMax(scores) : byDistribution(scores);
}

/** The best `k`. A ranking with no weight adds no slot. Of equal scores, the one that an earlier ranking has wins. */
export function fuse(rankings: Scored[], fusing: Fusing, k: number): Scored {
  const totals = new Map<number, number>();
  rankings.forEach(({ slots, scores }, index) => {
    const weight = fusing.weights[index];
    if (weight === 0) return;
    worthOf(scores, fusing).forEach((worth, place) => {
      totals.set(slots[place], (totals.get(slots[place]) ?? 0) + weight * worth);
    });
  });
  const best = new Shortlist(k);
  const slots: number[] = [];
  for (const [slot, total] of totals) best.offer(slots.push(slot) - 1, -total);
  const { items, scores } = best.drain();
  return { slots: items.map((item) => slots[item]), scores: scores.map((negated) => 0 - negated) };
}
