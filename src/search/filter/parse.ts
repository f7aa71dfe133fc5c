import { OnyxError, quote } from '../../errors.js';
import {
  type Condition,
  type FieldTest,
  ID_FIELD,
  isPlainObject,
  type OutlineTest,
  type RangeTest,
  type Scalar,
} from './condition.js';
import { areaOf, boundsOf, RANGE_OPERATORS, scalarOf, sizesOf, substringsOf, wordTestOf } from './operands.js';
import { isExactPath } from './path.js';
import { badFilter } from './refusals.js';
import { canonicalUuid } from './uuid.js';

const OPERATORS =
  '$eq, $ne, $in, $nin, $gt, $gte, $lt, $lte, $exists, $empty, $elemMatch, $size, $contains, $words, $geoWithin and $not on ' +
  'a field, and $and, $or, $atLeast and $not above';

const LIST_KEYS = ['$in', '$nin', '$uuid'];

function not(part: Condition): Condition {
  return { kind: 'not', part };
}

function operandOf(field: string, value: unknown): Scalar | Scalar[] {
  return Array.isArray(value) ? Array.from(value, (element) => scalarOf(field, element)) : scalarOf(field, value);
}

function uuidOf(field: string, value: unknown): string {
  const uuid = canonicalUuid(value);
  if (uuid !== undefined) return uuid;
  throw badFilter(`$uuid on ${quote(field)} compares UUIDs, and ${quote(value)} is none.`);
}

function elementTest(field: string, operand: unknown): FieldTest {
  const { $uuid: uuids = false, ...tests } = isPlainObject(operand) ? operand : {};
  const [operator, values] = Object.keys(tests).length === 1 ? Object.entries(tests)[0] : [];
  if ((operator !== '$in' && operator !== '$nin') || !Array.isArray(values) || typeof uuids !== 'boolean') {
    throw badFilter(
      `$elemMatch on ${quote(field)} takes { $in: [...] } or { $nin: [...] }, which may add $uuid: true; a range; or a filter.`,
    );
  }
  if (uuids && field === ID_FIELD) throw badFilter('ids are compared as they are spelled. Leave out $uuid.');
  const read = uuids ? uuidOf : scalarOf;
  const kind = operator === '$in' ? 'in' : 'outside';
  return { kind, values: Array.from(values, (value) => read(field, value)), uuids };
}

/** Both ends of a range take one pass over the column. */
function withRangesJoined(field: string, parts: Condition[]): Condition[] {
  const limitsOf = (part: Condition): RangeTest['limits'] =>
    part.kind === 'field' && part.test.kind === 'range' ? part.test.limits : [];
  const limits = parts.flatMap(limitsOf);
  if (limits.length === 0) return parts;
  return [
    { kind: 'field', field, test: { kind: 'range', limits } },
    ...parts.filter((part) => limitsOf(part).length === 0),
  ];
}

class FilterParser {
  private readonly limits: { nesting: number; filterConditions: number };
  private conditions = 0;

  constructor(limits: { nesting: number; filterConditions: number }) {
    this.limits = limits;
  }

  filter(filter: unknown, depth: number): Condition {
    if (!isPlainObject(filter))
      throw badFilter(`expected an object such as { user: "ann" }, but got ${quote(filter)}.`);
    const entries = Object.entries(filter);
    if (entries.length === 0)
      throw badFilter('it holds an empty {}. To match every record, use { $id: { $exists: true } }.');
    return { kind: 'and', parts: entries.map(([key, value]) => this.clause(key, value, depth)) };
  }

  private clause(key: string, value: unknown, depth: number): Condition {
    this.count(depth);
    if (key === '$not') return not(this.filter(value, depth + 1));
    if (key === '$and' || key === '$or') {
      if (!Array.isArray(value) || value.length === 0) throw badFilter(`${key} takes a list of one or more filters.`);
      return { kind: key === '$and' ? 'and' : 'or', parts: Array.from(value, (part) => this.filter(part, depth + 1)) };
    }
    if (key === '$atLeast') return this.atLeast(value, depth);
    if (key.startsWith('$') && key !== ID_FIELD && !isExactPath(key))
      throw badFilter(`${quote(key)} is unknown here. Use ${OPERATORS}.`);
    return this.field(key, value, depth);
  }

  private atLeast(operand: unknown, depth: number): Condition {
    const { count, of: filters, ...unknown } = isPlainObject(operand) ? operand : ({} as Record<string, unknown>);
    const isCount = typeof count === 'number' && Number.isInteger(count) && count >= 0;
    if (!isCount || !Array.isArray(filters) || Object.keys(unknown).length > 0)
      throw badFilter('$atLeast takes a whole number and a list of filters, as in { count: 2, of: [...] }.');
    return { kind: 'atLeast', count, parts: Array.from(filters, (part) => this.filter(part, depth + 1)) };
  }

  private field(field: string, value: unknown, depth: number): Condition {
    if (!isPlainObject(value)) return this.operator(field, '$eq', value, depth);
    const entries = Object.entries(value);
    if (entries.length === 0) throw badFilter(`${quote(field)} has an empty {}. Give a value or an operator.`);
    const parts = entries.map(([operator, operand]) => this.operator(field, operator, operand, depth));
    return { kind: 'and', parts: withRangesJoined(field, parts) };
  }

  private operator(field: string, operator: string, operand: unknown, depth: number): Condition {
    const on = (test: FieldTest): Condition => ({ kind: 'field', field, test });
    const onOutline = (test: OutlineTest): Condition => ({ kind: 'outline', field, operator, test });
    switch (operator) {
      case '$eq':
        return on({ kind: 'in', values: [operandOf(field, operand)] });
      case '$ne':
        return not(this.operator(field, '$eq', operand, depth));
      case '$in':
        if (!Array.isArray(operand))
          throw badFilter(`$in and $nin on ${quote(field)} take a list, not ${quote(operand)}.`);
        return on({ kind: 'in', values: Array.from(operand, (value) => operandOf(field, value)) });
      case '$nin':
        return not(this.operator(field, '$in', operand, depth));
      case '$gt':
      case '$gte':
      case '$lt':
      case '$lte':
        return on({ kind: 'range', limits: [{ operator, value: scalarOf(field, operand) }] });
      case '$exists':
        if (typeof operand !== 'boolean') throw badFilter(`$exists on ${quote(field)} takes true or false.`);
        return operand ? on({ kind: 'exists' }) : not(on({ kind: 'exists' }));
      case '$empty': {
        if (typeof operand !== 'boolean') throw badFilter(`$empty on ${quote(field)} takes true or false.`);
        const filled = on({ kind: 'exists', filled: true });
        return operand ? not(filled) : filled;
      }
      case '$elemMatch': {
        const keys = isPlainObject(operand) ? Object.keys(operand) : [];
        if (keys.length === 0 || keys.some((key) => LIST_KEYS.includes(key))) return on(elementTest(field, operand));
        if (keys.every((key) => RANGE_OPERATORS.includes(key)))
          return onOutline({ kind: 'within', bounds: boundsOf(field, operand as Record<string, unknown>) });
        return onOutline({ kind: 'element', condition: this.filter(operand, depth + 1) });
      }
      case '$size':
        return onOutline({ kind: 'size', bounds: sizesOf(field, operand) });
      case '$contains':
        return onOutline({ kind: 'contains', substrings: substringsOf(field, operand) });
      case '$words':
        return onOutline({ kind: 'words', words: wordTestOf(field, operand) });
      case '$geoWithin':
        return onOutline({ kind: 'area', area: areaOf(field, operand) });
      case '$not':
        this.count(depth + 1);
        return not(this.field(field, operand, depth + 1));
      default:
        if (operator.startsWith('$')) throw badFilter(`${quote(operator)} is an unknown operator. Use ${OPERATORS}.`);
        throw badFilter(`reach into nested metadata with a dot, as in ${quote(`${field}.${operator}`)}.`);
    }
  }

  private count(depth: number): void {
    const { nesting, filterConditions } = this.limits;
    if (depth > nesting)
      throw new OnyxError('TOO_LARGE', `The filter is nested more than ${nesting} deep. Flatten it.`);
    if (++this.conditions > filterConditions) {
      throw new OnyxError('TOO_LARGE', `The filter has more than ${filterConditions} conditions. Use $in for lists.`);
    }
  }
}

/** Checks a filter's syntax, and copies it, so that the caller may reuse theirs. */
export function parseFilter(filter: unknown, limits: { nesting: number; filterConditions: number }): Condition {
  return new FilterParser(limits).filter(filter, 1);
}
