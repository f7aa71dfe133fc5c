/**
 * Facets over shards. A value can be the most common of all and lead in no shard, so each is asked for more values than
 * are wanted. The answer is given only if those prove it: asking again for more would show the host how the values lie.
 */

import { type Facet, type FacetOptions, limits } from '../../index.js';
import { sum } from '../../sum.js';
import { Refusal } from '../refusal.js';
import type { Parts } from './parts.js';

const types = ['boolean', 'number', 'string'];

function byCountAndValue(one: Facet, other: Facet): number {
  const byType = types.indexOf(typeof one.value) - types.indexOf(typeof other.value);
  return other.count - one.count || byType || (one.value < other.value ? -1 : Number(one.value > other.value));
}

/** `lists` are the shards' own most common values, of which they were asked for `depth`. Undefined if they do not settle it. */
export function mergeFacets(lists: Facet[][], depth: number, limit: number): Facet[] | undefined {
  // A value that a shard left out is there at most as often as the last that it gave.
  const unseen = lists.map((list) => (list.length < depth ? 0 : list[depth - 1].count));
  const totals = new Map<Facet['value'], Facet & { doubt: number }>();
  lists.forEach((list, shard) => {
    for (const { value, count } of list) {
      const total = totals.get(value) ?? { value, count: 0, doubt: sum(unseen) };
      totals.set(value, { value, count: total.count + count, doubt: total.doubt - unseen[shard] });
    }
  });
  const ranked = [...totals.values()].sort(byCountAndValue);
  const [leaders, others] = [ranked.slice(0, limit), ranked.slice(limit)];
  const least = leaders.at(-1)?.count ?? 0;
  const isSettled =
    leaders.every(({ doubt }) => doubt === 0) &&
    others.every(({ count, doubt }) => doubt === 0 || count + doubt < least) &&
    (sum(unseen) === 0 || sum(unseen) < least);
  return isSettled ? leaders.map(({ value, count }) => ({ value, count })) : undefined;
}

export async function facets(parts: Parts, field: string, { filter, limit = 10 }: FacetOptions = {}): Promise<Facet[]> {
  const depth = Math.min(limits.k, 2 * limit + 100);
  const replies = await parts.all({ head: { call: 'facets', field, options: { filter, limit: depth } } });
  const lists = replies.map(({ rows }) =>
    rows.map(({ body, score }): Facet => ({ value: JSON.parse(body.toString()), count: score as number })),
  );
  const merged = mergeFacets(lists, depth, limit);
  if (merged) return merged;
  throw new Refusal(
    'too_many_matches',
    `The key has so many values of like counts that the ${depth} most common in each shard do not settle the ${limit} ` +
      'most common in all. Raise `limit`, or narrow the filter.',
  );
}
