import { OnyxError, quote } from '../../errors.js';
import type { Condition } from '../../search/filter/condition.js';
import { DEFAULT_K, type Effort } from '../../search/index-kind.js';
import { FUSION_METHODS, type Fusing } from '../../search/text/fusion.js';
import type { Sparse } from '../../search/text/term-indexes.js';
import { flag, invalid, listOf, oneOf, optionsOf, readingFilter, wholeNumber } from '../api/arguments.js';
import { limits } from '../api/limits.js';
import type { FusionOptions, QueryOptions, RankingOptions, Signals } from '../api/query-types.js';
import { IS_WEIGHED } from '../api/sharding.js';
import { copyVector } from '../schema/record.js';
import { checkEffort, EFFORT_KEYS } from '../schema/settings.js';
import { checkSparse } from '../schema/sparse.js';

const SIGNAL_KEYS = ['vector', 'text', 'sparse'] as const;
const QUERY_KEYS = [
  ...SIGNAL_KEYS,
  'rankings',
  'filter',
  'k',
  'depth',
  'fusion',
  'withVector',
  ...EFFORT_KEYS,
] as const;
/** A search reads about this many vectors for each hit anyway, so a dense ranking this deep costs next to nothing more. */
const DEPTH_PER_HIT = 2;
const RANK_CONSTANT = 60;

export type Signal =
  | { kind: 'vector'; vector: Float32Array }
  | { kind: 'text'; text: string }
  | { kind: 'sparse'; name: string; sparse: Sparse };

export interface Ranking {
  signal: Signal;
  condition?: Condition;
  /** Undefined for the default depth. */
  k: number | undefined;
  minScore: number;
}

export interface QueryRequest {
  rankings: Ranking[];
  condition: Condition | undefined;
  k: number;
  defaultDepth: number;
  effort: Partial<Effort>;
  /** Undefined if the one ranking is the answer. */
  fusing: Fusing | undefined;
  withVector: boolean;
  isWeighed: boolean;
}

const owner = (): string => 'The query';

function signalsOf(given: Signals, dimensions: number): Signal[] {
  const signals: Signal[] = [];
  if (given.vector !== undefined && given.vector !== null) {
    signals.push({ kind: 'vector', vector: copyVector(given.vector, new Float32Array(dimensions), owner) });
  }
  if (given.text !== undefined && given.text !== null) {
    if (typeof given.text !== 'string')
      throw invalid(`The query's text must be a string, but is ${quote(given.text)}.`);
    if (Buffer.byteLength(given.text) > limits.maxRecordBytes) {
      throw new OnyxError('TOO_LARGE', `The query's text takes more than ${limits.maxRecordBytes} bytes. Shorten it.`);
    }
    signals.push({ kind: 'text', text: given.text });
  }
  const vectors = Object.entries(checkSparse(given.sparse, owner) ?? {});
  return [...signals, ...vectors.map(([name, sparse]): Signal => ({ kind: 'sparse', name, sparse }))];
}

function depthOf(given: number | undefined, name: string): number | undefined {
  return given === undefined || given === null ? undefined : wholeNumber(given, name, limits.k);
}

function checkRanking(given: RankingOptions, depth: number | undefined, dimensions: number): Ranking {
  const {
    filter,
    k,
    minScore = Number.NEGATIVE_INFINITY,
  } = optionsOf(given, [...SIGNAL_KEYS, 'filter', 'k', 'minScore'], 'a ranking');
  const signals = signalsOf(given, dimensions);
  if (signals.length !== 1) {
    throw invalid(`Each of rankings takes one vector, text or sparse vector, but one has ${signals.length}.`);
  }
  if (typeof minScore !== 'number' || Number.isNaN(minScore)) {
    throw invalid(`minScore must be a number, but is ${quote(minScore)}.`);
  }
  return { signal: signals[0], condition: readingFilter(filter), k: depthOf(k, 'k') ?? depth, minScore };
}

function notNegative(value: unknown, name: string): number {
  if (typeof value === 'number' && Number.isFinite(value) && value >= 0) return value;
  throw invalid(`${name} must be a number of at least 0, but is ${quote(value)}.`);
}

function weightsOf(given: FusionOptions['weights'] = {}, rankings: Ranking[]): number[] {
  if (!Array.isArray(given)) {
    const byKind = optionsOf(given as Record<Signal['kind'], number>, SIGNAL_KEYS, 'weights');
    return rankings.map(({ signal: { kind } }) => notNegative(byKind[kind] ?? 1, `The weight of ${kind}`));
  }
  if (given.length === rankings.length) return Array.from(given, (weight) => notNegative(weight, 'A weight'));
  throw invalid(`There are ${given.length} weights for ${rankings.length} rankings. Give one for each.`);
}

function checkFusion(given: QueryOptions['fusion'], rankings: Ranking[]): Fusing {
  const options = typeof given === 'object' ? given : { method: given };
  const { method, weights, rankConstant } = optionsOf(options, ['method', 'weights', 'rankConstant'], 'fusion');
  const fusing = {
    method: oneOf(method ?? (rankConstant === undefined ? 'minmax' : 'rrf'), FUSION_METHODS, 'fusion'),
    weights: weightsOf(weights, rankings),
    rankConstant: notNegative(rankConstant ?? RANK_CONSTANT, 'rankConstant'),
  };
  if (rankConstant !== undefined && fusing.method !== 'rrf') throw invalid('rankConstant is for the method rrf alone.');
  if (fusing.weights.every((weight) => weight === 0)) throw invalid('Every weight is 0. Raise at least one.');
  return fusing;
}

export function checkQuery(options: QueryOptions, dimensions: number): QueryRequest {
  optionsOf(options, QUERY_KEYS, 'the query');
  const k = wholeNumber(options.k ?? DEFAULT_K, 'k', limits.k);
  const signals = signalsOf(options, dimensions);
  const further = listOf(options.rankings ?? [], 'rankings');
  const count = wholeNumber(signals.length + further.length, 'The number of rankings', limits.rankings, 0);
  if (count === 0) throw invalid('A query needs a vector, a text or a sparse vector to rank by.');
  const fusion = options.fusion ?? (count > 1 ? 'rrf' : undefined);
  const depth = depthOf(options.depth, 'depth');
  const rankings = [
    ...signals.map((signal) => ({ signal, k: depth, minScore: Number.NEGATIVE_INFINITY })),
    ...Array.from(further, (ranking) => checkRanking(ranking, depth, dimensions)),
  ];
  return {
    rankings,
    condition: readingFilter(options.filter),
    k,
    defaultDepth: count > 1 ? Math.min(limits.k, DEPTH_PER_HIT * k) : k,
    effort: checkEffort(options),
    fusing: fusion === undefined ? undefined : checkFusion(fusion, rankings),
    withVector: flag(options.withVector, 'withVector', false),
    isWeighed: IS_WEIGHED in options,
  };
}
