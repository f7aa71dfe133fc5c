/**
 * Keeps a filter to a size that is quick to convert and to test. As it was written, it may have many conditions and
 * values, which are counted before they are converted. The library takes fewer conditions, since each is a pass over all
 * points. So alternatives for one key, such as a long `should` of users, are joined into one test of a list.
 */

import { type Filter, limits } from '../../index.js';
import { isObject } from '../json.js';
import { serverLimits } from '../options.js';
import { Refusal } from '../refusal.js';

/** Counts what one filter holds, and refuses it as soon as that is too much. */
export class FilterBudget {
  #conditions = 0;
  #values = 0;

  addConditions(count: number): void {
    this.#conditions += count;
    if (this.#conditions <= serverLimits.filterConditions) return;
    const remedy = 'List the values of one key in `match.any`, and ids in `has_id`.';
    throw new Refusal('too_large', `A filter takes at most ${serverLimits.filterConditions} conditions. ${remedy}`);
  }

  addValues(count: number): void {
    this.#values += count;
    if (this.#values <= serverLimits.filterValues) return;
    const what = `${serverLimits.filterValues} ids and values in \`has_id\` and \`match\` together`;
    throw new Refusal('too_large', `A filter takes at most ${what}. Split the request.`);
  }
}

interface ListTest {
  $in?: unknown[];
  /** Beside `$in`, this is a test of UUIDs, which must not be joined with a test of spellings. */
  $elemMatch?: { $in?: unknown[] };
}

/** A filter that matches where any of these does. Each has one key, and the lists in them are extended in place. */
export function anyOf(filters: Filter[]): Filter {
  const lists = new Map<string, unknown[]>();
  const kept: Filter[] = [];
  for (const filter of filters) {
    const [[field, test]] = Object.entries(filter) as [string, ListTest][];
    const values = test.$in ?? test.$elemMatch?.$in;
    const kind = `${test.$in ? 'spellings' : 'uuids'} of ${field}`;
    const earlier = values && lists.get(kind);
    if (earlier) {
      for (const value of values) earlier.push(value);
    } else {
      if (values) lists.set(kind, values);
      kept.push(filter);
    }
  }
  return kept.length === 1 ? kept[0] : { $or: kept };
}

function conditionsIn(filter: Filter): number {
  const inner = (filter.$and ??
    filter.$or ??
    (filter.$atLeast as { of: Filter[] } | undefined)?.of ??
    (isObject(filter.$not) ? [filter.$not] : [])) as Filter[];
  return inner.reduce((sum, part) => sum + conditionsIn(part), 1);
}

/** A filter that matches where all those that are given do. */
export function allOf(...filters: (Filter | undefined)[]): Filter | undefined {
  const given = filters.filter((filter) => filter !== undefined);
  return given.length > 1 ? checkJoinedSize({ $and: given }) : given[0];
}

/** The library would refuse the same, but in words of its own filter language, which the client never wrote. */
export function checkJoinedSize(filter: Filter): Filter {
  if (conditionsIn(filter) <= limits.filterConditions) return filter;
  throw new Refusal(
    'too_large',
    `A filter takes at most ${limits.filterConditions} separate conditions and lists of them. Only \`has_id\`, and ` +
      '`match` of values for one key, count as one however often a `should` or `must_not` repeats them.',
  );
}
