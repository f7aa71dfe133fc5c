import { DEFAULT_K, type Effort, MOST_EFFORT } from '../index-kind.js';
import { defaultEffort, type GraphShape } from './shape.js';

/** More candidates raise recall only if more are refined too, and only pay if the rounds stay few. */
const CANDIDATES_PER_RERANK = 3;
const MOST_ROUNDS = 8;
/** The multiples of `k` that `tune` tries as `candidates`. */
const LADDER = [1, 1.2, 1.6, 2, 2.4, 3.2, 4, 4.8, 6.4, 9.6, 12.8, 19.2, 25.6, 38.4, 51.2, 102.4, 204.8];

function overridden(base: Effort, given: Partial<Effort>, k: number): Effort {
  const wanted = given.candidates ?? base.candidates;
  const more = wanted > base.candidates;
  const fittingRerank = Math.min(wanted, Math.max(base.rerank, more ? Math.ceil(wanted / CANDIDATES_PER_RERANK) : 0));
  const rerank = Math.max(k, given.rerank ?? fittingRerank);
  const candidates = Math.max(rerank, wanted);
  const beam = given.beam ?? Math.max(base.beam, more ? Math.ceil(candidates / MOST_ROUNDS) : 0);
  return { candidates, rerank, beam: Math.min(beam, candidates) };
}

/** Always `candidates >= rerank >= k`. The stored effort is meant for the usual `k`, so it never holds back a larger one. */
export function effortFor(
  shape: GraphShape,
  k: number,
  stored: Partial<Effort> = {},
  asked: Partial<Effort> = {},
): Effort {
  const standard = defaultEffort(shape, k);
  const set = overridden(standard, stored, k);
  return overridden(k > DEFAULT_K && set.candidates < standard.candidates ? standard : set, asked, k);
}

export function effortLadder(shape: GraphShape, k: number): Effort[] {
  const rungs = LADDER.map((multiple) => Math.min(MOST_EFFORT, Math.round(multiple * Math.max(k, DEFAULT_K))));
  return Array.from(new Set(rungs), (candidates) => effortFor(shape, k, undefined, { candidates }));
}
