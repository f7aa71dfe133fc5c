// Each group takes two rankings: one finds the nearest record that has a value not met so far, and one ranks the records
// with that value. A single deep ranking would cost less, but one large group could fill it, and going on until enough
// groups were found would show how the records are grouped. So the rankings go on even when no group is left.

import { allowFor } from '../../clock/costs.js';
import { decoded } from '../../search/codecs/codec.js';
import { Census, type Tallied } from '../../search/filter/outlines/census.js';
import { Grouping } from '../../search/filter/outlines/grouping.js';
import { matchingOrRefusal } from '../../search/filter/refusals.js';
import type { Hits } from '../../search/index-kind.js';
import { fieldOf, optionsOf, wholeNumber } from '../api/arguments.js';
import { limits } from '../api/limits.js';
import type { Group, GroupOptions, Hit, PartialRecord, Vector } from '../api/types.js';
import { EFFORT_KEYS } from '../schema/settings.js';
import type { Serving } from '../serving/serving.js';
import { checkSearch, type SearchRequest } from './search.js';

const DEFAULT_GROUPS = 10;
const DEFAULT_GROUP_SIZE = 3;

/** Its `k` is the size of a group. */
export interface GroupRequest extends SearchRequest {
  field: string;
  groups: number;
}

export function checkGroups(vector: Vector, options: GroupOptions, dimensions: number): GroupRequest {
  const keys = ['groupBy', 'groups', 'groupSize', 'filter', 'withVector', ...EFFORT_KEYS] as const;
  const { groupBy, groups: givenGroups, groupSize, ...search } = optionsOf(options, keys, "searchGroups' options");
  const groups = wholeNumber(givenGroups ?? DEFAULT_GROUPS, 'groups', limits.groups);
  const k = wholeNumber(groupSize ?? DEFAULT_GROUP_SIZE, 'groupSize');
  wholeNumber(groups * k, 'groups times groupSize', limits.k);
  return { ...checkSearch(vector, { ...search, k }, dimensions), field: fieldOf(groupBy, 'groupBy'), groups };
}

async function rankGroups(serving: Serving, request: GroupRequest, grouping: Grouping): Promise<[Tallied, Hits][]> {
  const ranked: [Tallied, Hits][] = [];
  for (let round = 0; round < request.groups; round++) {
    const { slots } = await serving.rank({ ...request, k: 1 }, grouping.withOpenGroup);
    const { value, members } = await grouping.close(slots[0]);
    const hits = await serving.rank(request, members);
    if (value) ranked.push([value, hits]);
  }
  // A ranking is approximate, so a later round may have found a nearer record.
  return ranked.sort(([, left], [, right]) => left.distances[0] - right.distances[0]);
}

export async function searchGroups(serving: Serving, request: GroupRequest): Promise<Group[]> {
  const { catalog, layout } = serving;
  const census = new Census(catalog.outlinesFor('searchGroups'), request.field);
  allowFor('orderedSlot', layout.slots);
  const { matches, refusal } = await matchingOrRefusal(catalog, request.condition);
  const grouping = await Grouping.of(census, matches);
  const ranked = await rankGroups(serving, request, grouping);
  const slots = ranked.flatMap(([, hits]) => [...hits.slots]);
  const records = await serving.fetchShared(slots, request.groups * request.k);
  if (refusal) throw refusal;
  return ranked.map(([value, { slots, distances, vectors }]) => {
    const hits = Array.from(slots, (slot, rank) => {
      const { id, ...contents } = records.get(slot) as PartialRecord;
      const hit: Hit = { id, distance: distances[rank], ...contents };
      if (request.withVector) hit.vector = decoded(layout.codec, vectors.subarray(rank * layout.codec.bytes));
      return hit;
    });
    return { value: census.valueOf(value, hits[0].metadata) as string | number, hits };
  });
}
