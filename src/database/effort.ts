import { defaultEffort, type IndexShape } from '../search/graph/shape.js';
import { wholeNumber } from './arguments.js';
import { limits } from './limits.js';
import type { Effort } from './types.js';

export const DEFAULT_K = 10;
export const EFFORT_KEYS = ['candidates', 'rerank', 'beam'] as const;

/** More candidates raise recall only if more are refined too, and only pay if the rounds stay few. */
const CANDIDATES_PER_RERANK = 3;
const MOST_ROUNDS = 8;

export function checkEffort(given: Partial<Effort>): Partial<Effort> {
  const effort: Partial<Effort> = {};
  for (const name of EFFORT_KEYS) {
    if (given[name] !== undefined) effort[name] = wholeNumber(given[name], name, limits.effort);
  }
  return effort;
}

function overridden(base: Effort, given: Partial<Effort>, k: number): Effort {
  const wanted = given.candidates ?? base.candidates;
  const more = wanted > base.candidates;
  const fittingRerank = Math.min(wanted, Math.max(base.rerank, more ? Math.ceil(wanted / CANDIDATES_PER_RERANK) : 0));
  const rerank = Math.max(k, given.rerank ?? fittingRerank);
  const candidates = Math.max(rerank, wanted);
  const beam = given.beam ?? Math.max(base.beam, more ? Math.ceil(candidates / MOST_ROUNDS) : 0);
  return { candidates, rerank, beam: Math.min(beam, candidates) };
}

/**
 * The effort of one search, from public values alone: the default, then the collection's setting, then the call's.
 * Always `candidates >= rerank >= k`. The setting is meant for a usual `k`, so it never holds back a larger one.
 */
export function effortFor(
  shape: IndexShape,
  k: number,
  stored: Partial<Effort> = {},
  asked: Partial<Effort> = {},
): Effort {
  const standard = defaultEffort(shape, k);
  const set = overridden(standard, stored, k);
  return overridden(k > DEFAULT_K && set.candidates < standard.candidates ? standard : set, asked, k);
}
