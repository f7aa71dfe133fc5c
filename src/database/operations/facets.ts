import { allowFor } from '../../clock/costs.js';
import type { Condition } from '../../search/filter/condition.js';
import { Census } from '../../search/filter/outlines/census.js';
import { matchingOrRefusal } from '../../search/filter/refusals.js';
import { fieldOf, optionsOf, readingFilter, wholeNumber } from '../api/arguments.js';
import { limits } from '../api/limits.js';
import type { Facet, FacetOptions } from '../api/types.js';
import type { Serving } from '../serving/serving.js';

const DEFAULT_LIMIT = 10;

export interface FacetRequest {
  field: string;
  condition: Condition | undefined;
  limit: number;
}

export function checkFacets(field: string, options: FacetOptions): FacetRequest {
  optionsOf(options, ['filter', 'limit'], "facets' options");
  return {
    field: fieldOf(field, 'The field of facets'),
    condition: readingFilter(options.filter),
    limit: wholeNumber(options.limit ?? DEFAULT_LIMIT, 'limit', limits.k),
  };
}

/**
 * Counts in memory. Only a record can tell a long string, and reading just those would show that there are some. So it
 * reads one record for each value, padded to `limit`.
 */
export async function facets(serving: Serving, { field, condition, limit }: FacetRequest): Promise<Facet[]> {
  const { catalog } = serving;
  const census = new Census(catalog.outlinesFor('facets'), field);
  allowFor('orderedSlot', serving.layout.slots);
  const { matches, refusal } = await matchingOrRefusal(catalog, condition);
  await census.take(matches);
  const values = await census.mostCommon(limit);
  const records = await serving.fetchShared(
    values.map(({ slot }) => slot),
    limit,
  );
  if (refusal) throw refusal;
  return values.map((value) => ({
    value: census.valueOf(value, records.get(value.slot)?.metadata),
    count: value.count,
  }));
}
