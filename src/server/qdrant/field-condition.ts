/**
 * A condition on one key of the payload. It uses the key's filter field if it has one, and else the automatic filters.
 */

import type { FieldType, Filter } from '../../index.js';
import { isObject } from '../json.js';
import { malformed, Refusal, unsupported } from '../refusal.js';
import { type Condition, listOf, objectOf, type Reading, refuseOtherKeys } from './conditions.js';
import { geoTests, readArea } from './geo.js';
import { isUuid } from './ids.js';
import { declaredType, indexTypeOf, needAutoFilter, textOptionsOf } from './indexes.js';
import { exactPath, parsePath } from './paths.js';
import { readTextMatch, textMatches } from './text-match.js';

const allTests = ['match', 'range', 'is_empty', 'is_null', 'values_count', ...geoTests];

/** Where the library finds a key. `type` is that of its filter field, if it is read from one. */
interface Field {
  name: string;
  type?: FieldType;
}

export function readFieldCondition(condition: Condition, reading: Reading): Filter {
  refuseOtherKeys(condition, ['key', ...allTests], 'a condition');
  const tests = allTests.filter((name) => condition[name] != null);
  if (tests.length === 0) throw malformed(`a condition on a key needs one of ${allTests.join(', ')}.`);
  // What Qdrant makes of two depends on which indexes there are.
  if (tests.length > 1) throw unsupported(`\`${tests.join('` and `')}\` in one condition`, 'Give each its own.');
  const [test] = tests;
  const [key, operand] = [condition.key as string, condition[test]];
  const path = exactPath(parsePath(key));
  if (test === 'values_count' || geoTests.includes(test)) {
    needAutoFilter(`\`${test}\``, reading);
    const given = objectOf(operand, `\`${test}\``);
    return test === 'values_count'
      ? readCount(path, given)
      : { [path]: { $geoWithin: readArea(test, given, reading) } };
  }
  if (test === 'match') return readMatch(key, path, objectOf(operand, '`match`'), reading);
  const field = fieldOf(key, path, reading, condition.range);
  if (test === 'range') return readRange(field, path, objectOf(operand, '`range`'), reading);
  if (typeof operand !== 'boolean') throw malformed(`\`${test}\` beside a key must be true or false.`);
  if (test === 'is_empty') return { [field.name]: { $empty: operand } };
  // As in Qdrant's indexes, a null in a list counts too.
  const isNull = { [field.name]: { $eq: null, $exists: true } };
  return operand ? isNull : { $not: isNull };
}

function fieldOf(key: string, path: string, reading: Reading, range?: unknown): Field {
  const declared = reading.within === '' ? declaredType(key, reading) : undefined;
  if (declared) return { name: key, type: declared };
  if (reading.settings.autoFilter) return { name: path };
  // Indexing it here and now would show the host that this filter names a new field.
  const isDate = isObject(range) && Object.values(range).some((bound) => typeof bound === 'string');
  const type = range == null ? 'tags' : isDate ? 'datetime' : 'number';
  throw new Refusal(
    'unindexed_field',
    `Bad request: Index required but not found for "${key}". Create a payload index for it, or start the server ` +
      `with --filter-field ${key}:${type} to give one to every new collection, or with --auto-filter.`,
  );
}

function readMatch(key: string, path: string, match: Condition, reading: Reading): Filter {
  const kinds = Object.keys(match).filter((name) => match[name] != null);
  const [kind] = kinds;
  if (kinds.length !== 1 || !['value', 'any', 'except', ...textMatches].includes(kind)) {
    throw malformed('`match` takes one of `value`, `any`, `except`, `text`, `text_any` and `phrase`.');
  }
  if (textMatches.includes(kind)) {
    needAutoFilter(`a \`match\` of \`${kind}\``, reading);
    const options = textOptionsOf(reading.within + key, reading);
    if (!options && reading.isCertain)
      throw unsupported(`\`${kind}\` in this write's filter`, 'Create a text index on its key.');
    return { [path]: readTextMatch(kind, match[kind], options) };
  }
  const { name, type } = fieldOf(key, path, reading);
  const given = listOf(kind === 'value' ? [match.value] : match[kind], kind, reading).map(scalarOf);
  const values = given.filter((value) => couldHold(type, value));
  // Qdrant compares UUIDs by value only if all that are given are UUIDs. Otherwise it compares spellings.
  const uuids = indexTypeOf(reading.within + key, reading) === 'uuid' && values.length > 0 && values.every(isUuid);
  // `except` asks for some value outside the list, so a field with no value fails it, where it would pass a bare $nin.
  if (kind === 'except') return { [name]: { $elemMatch: { $nin: values, $uuid: uuids } } };
  return { [name]: uuids ? { $elemMatch: { $in: values, $uuid: true } } : { $in: values } };
}

/** In Qdrant, a value of another type than the field's equals nothing. The library would refuse it. */
function couldHold(type: FieldType | undefined, value: unknown): boolean {
  if (type === 'datetime') return typeof value === 'string' && /^\d{4}-\d\d-\d\d/.test(value);
  return type === 'number' || type === 'boolean' ? typeof value === type : true;
}

function readBounds(range: Condition, place: string): Condition | undefined {
  refuseOtherKeys(range, ['gt', 'gte', 'lt', 'lte'], place);
  const bounds = Object.entries(range).filter(([, bound]) => bound != null);
  const operators = bounds.map(([name, bound]) => [`$${name}`, typeof bound === 'bigint' ? Number(bound) : bound]);
  return operators.length === 0 ? undefined : Object.fromEntries(operators);
}

function readRange({ name, type }: Field, path: string, range: Condition, { settings }: Reading): Filter {
  const bounds = readBounds(range, '`range`');
  if (type === 'number' || type === 'datetime') return { [name]: bounds ?? { $ne: null } };
  if (settings.autoFilter) return { [path]: { $elemMatch: bounds ?? { $gte: -Number.MAX_VALUE } } };
  const remedy = 'Create an integer, float or datetime payload index for it.';
  throw new Refusal('unindexed_field', `Bad request: the index of "${name}" does not serve a \`range\`. ${remedy}`);
}

/** A missing key counts as no values. */
function readCount(path: string, range: Condition): Filter {
  const bounds = (readBounds(range, '`values_count`') ?? { $gte: 0 }) as Record<string, number>;
  const { $gt = -1, $gte = 0, $lt = 1, $lte = 0 } = bounds;
  const counted = { [path]: { $size: bounds } };
  const admitsNone = $gt < 0 && $gte <= 0 && $lt > 0 && $lte >= 0;
  return admitsNone ? { $or: [counted, { [path]: { $exists: false } }] } : counted;
}

function scalarOf(value: unknown): unknown {
  if (typeof value === 'bigint') throw unsupported('matching an integer beyond 2^53', 'Store it as a string.');
  if (typeof value === 'object') throw malformed('`match` compares strings, numbers and booleans.');
  return value;
}
