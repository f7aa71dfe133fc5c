import { decoded } from '../../search/codecs/codec.js';
import type { Condition } from '../../search/filter/condition.js';
import { matchingOrRefusal } from '../../search/filter/refusals.js';
import { DEFAULT_K } from '../../search/index-kind.js';
import { flag, optionsOf, readingFilter, wholeNumber } from '../api/arguments.js';
import { limits } from '../api/limits.js';
import type { Hit, SearchOptions, Vector } from '../api/types.js';
import { copyVector } from '../schema/record.js';
import { checkEffort, EFFORT_KEYS } from '../schema/settings.js';
import type { Query, Serving } from '../serving/serving.js';

export interface SearchRequest extends Query {
  condition: Condition | undefined;
  withVector: boolean;
}

export function checkSearch(vector: Vector, options: SearchOptions, dimensions: number): SearchRequest {
  optionsOf(options, ['k', 'filter', 'withVector', ...EFFORT_KEYS], "search's options");
  return {
    vector: copyVector(vector, new Float32Array(dimensions), () => 'The query'),
    k: wholeNumber(options.k ?? DEFAULT_K, 'k', limits.k),
    effort: checkEffort(options),
    condition: readingFilter(options.filter),
    withVector: flag(options.withVector, 'withVector', false),
  };
}

/** Rank, then fetch exactly `k` records: reading the winners anywhere else would give them away. */
export async function search(serving: Serving, request: SearchRequest): Promise<Hit[]> {
  const { codec } = serving.layout;
  const { matches, refusal } = await matchingOrRefusal(serving.catalog, request.condition);
  const { slots, distances, vectors } = await serving.rank(request, matches);
  const records = await serving.fetch(serving.padded(slots, request.k));
  if (refusal) throw refusal;
  return records.flatMap((record, rank) => {
    if (!record) return [];
    const { id, ...contents } = record;
    const hit: Hit = { id, distance: distances[rank], ...contents };
    if (request.withVector) hit.vector = decoded(codec, vectors.subarray(rank * codec.bytes));
    return [hit];
  });
}
