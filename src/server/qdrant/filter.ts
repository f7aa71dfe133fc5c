/**
 * Translates Qdrant's filters into the library's. Where a condition could mean two things, it means what it does in the
 * server of Qdrant 1.18.3 on an indexed field. Every filter that is made here has exactly one key.
 */

import type { FieldType, Filter } from '../../index.js';
import { isObject } from '../json.js';
import { malformed, Refusal, refuseFeatures, unsupported } from '../refusal.js';
import type { Served } from '../served-collections.js';
import { anyOf, checkJoinedSize, FilterBudget } from './filter-size.js';
import { isUuid, readId } from './ids.js';

type Condition = Record<string, unknown>;

/** The collection whose filter is being read, and what that filter has used of its limits. */
interface Reading extends Served {
  budget: FilterBudget;
}

export const everything: Filter = { $id: { $exists: true } };
const lackedFieldConditions = ['geo_bounding_box', 'geo_radius', 'geo_polygon', 'values_count'];

/** The library's filter for one of Qdrant's, or undefined if there is none. */
export function readFilter(filter: unknown, served: Served): Filter | undefined {
  if (filter == null) return undefined;
  const result = readClauses(objectOf(filter, 'a filter'), { ...served, budget: new FilterBudget() });
  return result === everything ? undefined : checkJoinedSize(result);
}

/** A query by a point's id leaves that point out. */
export function withoutPoint(filter: Filter | undefined, id: string): Filter {
  const others = { $id: { $ne: id } };
  return filter ? checkJoinedSize({ $and: [filter, others] }) : others;
}

function readClauses(filter: Condition, reading: Reading): Filter {
  refuseFeatures(filter, ['min_should']);
  refuseOtherKeys(filter, ['must', 'should', 'must_not', 'min_should'], 'a filter');
  const [must, should, mustNot] = [filter.must, filter.should, filter.must_not].map((clause) => {
    const conditions = Array.isArray(clause) ? clause : clause == null ? [] : [clause];
    reading.budget.addConditions(conditions.length);
    return conditions.map((condition) => readCondition(objectOf(condition, 'a condition'), reading));
  });
  // An empty `should` asks for nothing in Qdrant's server, and LlamaIndex's delete_nodes relies on that.
  if (should.length > 0) must.push(anyOf(should));
  if (mustNot.length > 0) must.push({ $not: anyOf(mustNot) });
  return allOf(must);
}

function readCondition(condition: Condition, reading: Reading): Filter {
  refuseFeatures(condition, ['nested', 'has_vector']);
  if ('key' in condition) return readFieldCondition(condition, reading);
  const kind = ['has_id', 'is_empty', 'is_null'].find((name) => name in condition);
  if (kind === undefined) return readClauses(condition, reading);
  refuseOtherKeys(condition, [kind], `a condition with \`${kind}\``);
  if (kind === 'has_id') {
    return { $id: { $in: listOf(condition.has_id, 'has_id', reading).map((id) => readId(id, reading.state)) } };
  }
  return readFieldCondition({ key: objectOf(condition[kind], `\`${kind}\``).key, [kind]: true }, reading);
}

function readFieldCondition(condition: Condition, reading: Reading): Filter {
  refuseFeatures(condition, lackedFieldConditions);
  refuseOtherKeys(condition, ['key', 'match', 'range', 'is_empty', 'is_null', ...lackedFieldConditions], 'a condition');
  const tests = ['match', 'range', 'is_empty', 'is_null'].filter((name) => condition[name] != null);
  if (tests.length === 0) throw malformed('a condition on a key needs `match`, `range`, `is_empty` or `is_null`.');
  if (tests.length > 1) throw unsupported(`\`${tests.join('` and `')}\` in one condition`, 'Give each its own.');
  const [test] = tests;
  if (isObject(condition.match)) refuseFeatures(condition.match, ['text', 'text_any', 'phrase']);
  const field = readFieldName(condition.key);
  const type = typeOf(field, reading, condition.range);
  if (test === 'match') return readMatch(field, type, objectOf(condition.match, '`match`'), reading);
  if (test === 'range') return readRange(field, type, objectOf(condition.range, '`range`'));
  if (typeof condition[test] !== 'boolean') throw malformed(`\`${test}\` beside a key must be true or false.`);
  if (test === 'is_empty') return { [field]: { $empty: condition.is_empty } };
  // As in Qdrant's indexes, a null in a list counts too.
  const isNull = { [field]: { $eq: null, $exists: true } };
  return condition.is_null ? isNull : { $not: isNull };
}

export function readFieldName(key: unknown): string {
  if (typeof key !== 'string' || key === '') throw malformed('a `key` must be the name of a payload field.');
  if (/["[\]]/.test(key)) throw unsupported(`brackets or quotes in the key \`${key}\``, 'Use names joined by dots.');
  return key;
}

function typeOf(field: string, { settings }: Served, range: unknown): FieldType {
  if (Object.hasOwn(settings.filterFields, field)) return settings.filterFields[field];
  // Indexing it here and now would show the host that this filter names a new field.
  const isDate = isObject(range) && Object.values(range).some((bound) => typeof bound === 'string');
  const type = range == null ? 'tags' : isDate ? 'datetime' : 'number';
  throw new Refusal(
    'unindexed_field',
    `Bad request: Index required but not found for "${field}". Create a payload index for it, or start the server ` +
      `with --filter-field ${field}:${type} to give one to every new collection.`,
  );
}

function readMatch(field: string, type: FieldType, match: Condition, reading: Reading): Filter {
  const kinds = Object.keys(match).filter((name) => match[name] != null);
  const [kind] = kinds;
  if (kinds.length !== 1 || !['value', 'any', 'except'].includes(kind)) {
    throw malformed('`match` takes one of `value`, `any` and `except`.');
  }
  const given = listOf(kind === 'value' ? [match.value] : match[kind], kind, reading).map(scalarOf);
  const values = given.filter((value) => couldHold(type, value));
  // Qdrant compares UUIDs by value only if all that are given are UUIDs. Otherwise it compares spellings.
  const uuids = reading.state.indexes?.[field] === 'uuid' && values.length > 0 && values.every(isUuid);
  // `except` asks for some value outside the list, so a field with no value fails it, where it would pass a bare $nin.
  if (kind === 'except') return { [field]: { $elemMatch: { $nin: values, $uuid: uuids } } };
  return { [field]: uuids ? { $elemMatch: { $in: values, $uuid: true } } : { $in: values } };
}

/** In Qdrant, a value of another type than the field's equals nothing. The library would refuse it. */
function couldHold(type: FieldType, value: unknown): boolean {
  if (type === 'datetime') return typeof value === 'string' && /^\d{4}-\d\d-\d\d/.test(value);
  return type === 'number' || type === 'boolean' ? typeof value === type : true;
}

function readRange(field: string, type: FieldType, range: Condition): Filter {
  refuseOtherKeys(range, ['gt', 'gte', 'lt', 'lte'], '`range`');
  if (type !== 'number' && type !== 'datetime') {
    const remedy = 'Create an integer, float or datetime payload index for it.';
    throw new Refusal('unindexed_field', `Bad request: the index of "${field}" does not serve a \`range\`. ${remedy}`);
  }
  const bounds = Object.entries(range).filter(([, bound]) => bound != null);
  const operators = bounds.map(([name, bound]) => [`$${name}`, typeof bound === 'bigint' ? Number(bound) : bound]);
  return { [field]: operators.length === 0 ? { $ne: null } : Object.fromEntries(operators) };
}

function allOf(filters: Filter[]): Filter {
  return filters.length > 1 ? { $and: filters } : (filters[0] ?? everything);
}

/** A misspelt key must not widen a filter, least of all a delete's. */
function refuseOtherKeys(object: Condition, known: string[], place: string): void {
  const other = Object.keys(object).find((key) => !known.includes(key));
  if (other !== undefined) throw malformed(`unknown field \`${other}\` in ${place}.`);
}

function objectOf(value: unknown, what: string): Condition {
  if (!isObject(value)) throw malformed(`${what} must be an object.`);
  return value;
}

function listOf(value: unknown, name: string, { budget }: Reading): unknown[] {
  if (!Array.isArray(value)) throw malformed(`\`${name}\` must be a list.`);
  budget.addValues(value.length);
  return value;
}

function scalarOf(value: unknown): unknown {
  if (typeof value === 'bigint') throw unsupported('matching an integer beyond 2^53', 'Store it as a string.');
  if (typeof value === 'object') throw malformed('`match` compares strings, numbers and booleans.');
  return value;
}
