/**
 * Translates Qdrant's filters into the library's. Where a condition could mean two things, it means what it does in the
 * server of Qdrant 1.18.3. Every filter that is made here has exactly one key, and treats all parts of a point alike.
 */

import type { Filter } from '../../index.js';
import type { Served } from '../collections/served-collections.js';
import { invalidBody, malformed } from '../refusal.js';
import { type Condition, listOf, objectOf, type Reading, refuseOtherKeys } from './conditions.js';
import { readFieldCondition } from './field-condition.js';
import { anyOf, checkJoinedSize, FilterBudget } from './filter-size.js';
import { readId } from './ids.js';
import { needAutoFilter } from './indexes.js';
import { havingVector, recordIds } from './parts.js';
import { exactPath, items, parsePath } from './paths.js';
import { findSpace } from './spaces.js';

export const everything: Filter = { $id: { $exists: true } };

/** The library's filter for one of Qdrant's, or undefined if there is none. */
export function readFilter(filter: unknown, served: Served, isCertain = false): Filter | undefined {
  if (filter == null) return undefined;
  const result = readClauses(objectOf(filter, 'a filter'), {
    ...served,
    budget: new FilterBudget(),
    within: '',
    isCertain,
  });
  return result === everything ? undefined : checkJoinedSize(result);
}

/** A filter whose result decides what a write does. If it failed for what is stored, the missing write would show that. */
export function readDecidingFilter(filter: unknown, served: Served): Filter {
  return readFilter(filter, served, true) ?? everything;
}

export function amongPoints(ids: string[], served: Served): Filter {
  return { $id: { $in: recordIds(ids, served) } };
}

function readConditions(clause: unknown, reading: Reading): Filter[] {
  const conditions = Array.isArray(clause) ? clause : clause == null ? [] : [clause];
  reading.budget.addConditions(conditions.length);
  return conditions.map((condition) => readCondition(objectOf(condition, 'a condition'), reading));
}

function readClauses(filter: Condition, reading: Reading): Filter {
  refuseOtherKeys(filter, ['must', 'should', 'must_not', 'min_should'], 'a filter');
  const [must, should, mustNot] = [filter.must, filter.should, filter.must_not].map((clause) =>
    readConditions(clause, reading),
  );
  // An empty `should` asks for nothing in Qdrant's server, and LlamaIndex's delete_nodes relies on that.
  if (should.length > 0) must.push(anyOf(should));
  if (mustNot.length > 0) must.push({ $not: anyOf(mustNot) });
  if (filter.min_should != null) must.push(readMinShould(objectOf(filter.min_should, '`min_should`'), reading));
  return must.length > 1 ? { $and: must } : (must[0] ?? everything);
}

function readMinShould(clause: Condition, reading: Reading): Filter {
  refuseOtherKeys(clause, ['conditions', 'min_count'], '`min_should`');
  const { conditions, min_count: count } = clause;
  if (!Array.isArray(conditions) || typeof count !== 'number' || !Number.isSafeInteger(count)) {
    throw malformed('`min_should` takes a list of `conditions` and a whole `min_count`.');
  }
  if (count < 1) throw invalidBody('`min_count` must be 1 or larger.');
  const of = readConditions(conditions, reading);
  return of.length === 0 ? { $not: everything } : { $atLeast: { count, of } };
}

function readCondition(condition: Condition, reading: Reading): Filter {
  if ('key' in condition) return readFieldCondition(condition, reading);
  const kind = ['has_id', 'has_vector', 'nested', 'is_empty', 'is_null'].find((name) => name in condition);
  if (kind === undefined) return readClauses(condition, reading);
  refuseOtherKeys(condition, [kind], `a condition with \`${kind}\``);
  if (kind === 'nested') return readNested(objectOf(condition.nested, '`nested`'), reading);
  if (kind === 'is_empty' || kind === 'is_null') {
    return readFieldCondition({ key: objectOf(condition[kind], `\`${kind}\``).key, [kind]: true }, reading);
  }
  if (reading.within !== '') throw malformed(`\`${kind}\` cannot stand inside \`nested\`. Put it beside it.`);
  if (kind === 'has_vector') return readHasVector(condition.has_vector, reading);
  const ids = listOf(condition.has_id, 'has_id', reading);
  reading.budget.addValues(ids.length * (reading.spaces.parts - 1));
  return amongPoints(
    ids.map((id) => readId(id, reading.state)),
    reading,
  );
}

/** As in Qdrant, no point has a vector that the collection lacks. */
function readHasVector(name: unknown, reading: Reading): Filter {
  if (typeof name !== 'string') throw malformed("`has_vector` takes a vector's name.");
  const isKnown = reading.spaces.all.some((space) => space.name === name);
  return isKnown ? havingVector(findSpace(name, reading), reading) : { $not: everything };
}

function readNested(nested: Condition, reading: Reading): Filter {
  refuseOtherKeys(nested, ['key', 'filter'], '`nested`');
  needAutoFilter('`nested`', reading);
  const steps = parsePath(nested.key);
  if (steps.at(-1) === items) steps.pop();
  const within = `${reading.within}${(nested.key as string).replace(/\[\]$/, '')}[].`;
  const inner = readClauses(objectOf(nested.filter, 'the `filter` of `nested`'), { ...reading, within });
  return { [exactPath(steps)]: { $elemMatch: inner } };
}
