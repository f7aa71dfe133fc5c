import type { Effort, Filter, PartialRecord, SparseVector, Vector } from './types.js';

/** What records can be ranked by. Each signal gives one ranking. */
export interface Signals {
  /** Ranks by nearness. Its score is 1 − distance under `cosine`, and else minus the distance. */
  vector?: Vector;
  /** Ranks the records that have any of these words, by BM25. It needs `textIndex`. */
  text?: string;
  /** Each ranks the records that share an index with it, by the dot product. Its name is one of `sparseVectors`. */
  sparse?: Record<string, SparseVector>;
}

/** A ranking with conditions of its own. It has exactly one signal. */
export interface RankingOptions extends Signals {
  /** It narrows the query's filter, for this ranking. */
  filter?: Filter;
  /** How many of its best records are fused. Default: the query's `depth`. */
  k?: number;
  /** Leaves out the records that score less by this signal. */
  minScore?: number;
}

/**
 * What a place in a ranking is worth: 1 / (`rankConstant` + rank); its score, scaled so that the ranking runs from 0
 * to 1; or its score, scaled so that 0 and 1 are three standard deviations from the ranking's mean.
 */
export type FusionMethod = 'rrf' | 'minmax' | 'dbsf';

/** How rankings become one: a record scores the weighted sum of what its places are worth. */
export interface FusionOptions {
  /** Default `minmax`, or `rrf` if `rankConstant` is given. */
  method?: FusionMethod;
  /** By kind of signal, or one for each ranking: `vector`, `text`, each of `sparse`, each of `rankings`. Default 1. */
  weights?: { vector?: number; text?: number; sparse?: number } | readonly number[];
  /** For `rrf`, where the best record has rank 1. Default 60. */
  rankConstant?: number;
}

/** What `query` takes. It needs at least one signal. The effort is that of each ranking by a vector. */
export interface QueryOptions extends Signals, Partial<Effort> {
  /** Further rankings, to fuse with those above. */
  rankings?: readonly RankingOptions[];
  /** Only records that match are hits. */
  filter?: Filter;
  /** How many hits to return. Default 10. */
  k?: number;
  /** How many of each ranking's best records are fused. Default: twice `k`. */
  depth?: number;
  /** Default `rrf`. With one signal and no `fusion`, scores are that signal's own. */
  fusion?: FusionMethod | FusionOptions;
  /** Whether hits carry their vectors, at one more read each. Default false. */
  withVector?: boolean;
}

/** A result of `query`. */
export interface QueryHit extends PartialRecord {
  /** Higher is better. */
  score: number;
}
