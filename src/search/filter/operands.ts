// Checks and copies what a filter's operators are given.
import { types } from 'node:util';
import { OnyxError, quote } from '../../errors.js';
import { type Bounds, isPlainObject, isScalar, type Scalar } from './condition.js';
import { parseDatetime } from './datetime.js';
import type { Area, GeoPoint } from './geo.js';
import { badFilter } from './refusals.js';
import { TOKENIZERS, WORD_RULES, type WordTest } from './words.js';

export const RANGE_OPERATORS = ['$gt', '$gte', '$lt', '$lte'];
/** Each record is tested against every one of these, so they bound how long one record can take. */
const MOST_CORNERS = 10_000;
const MOST_SUBSTRINGS = 1024;
const MOST_WORDS_LENGTH = 16_384;

export function scalarOf(field: string, value: unknown): Scalar {
  if (types.isDate(value) && !Number.isNaN(value.getTime())) return value.toISOString();
  if (isScalar(value)) return value;
  // Skipping an undefined value, as JSON would, could turn one person's filter into everyone's.
  throw badFilter(
    `${quote(field)} is compared with ${quote(value)}. Use a string, a finite number, a boolean or null.`,
  );
}

function hasOnly(operand: unknown, keys: readonly string[]): operand is Record<string, unknown> {
  return isPlainObject(operand) && Object.keys(operand).every((key) => keys.includes(key));
}

function checkAtMost(count: number, most: number, what: string): void {
  if (count > most) throw new OnyxError('TOO_LARGE', `The filter has ${count} ${what}; the limit is ${most}.`);
}

/** A number, or a time as milliseconds since 1970. Undefined for anything else. */
export function ordinalOf(value: unknown): { type: Bounds['type']; value: number } | undefined {
  const isNumber = typeof value === 'number';
  const text = typeof value === 'string' ? parseDatetime(value) : undefined;
  const ordinal = isNumber ? value : types.isDate(value) ? value.getTime() : text;
  if (ordinal === undefined || !Number.isFinite(ordinal)) return undefined;
  return { type: isNumber ? 'number' : 'datetime', value: ordinal };
}

/** The range that one or more of `$gt`, `$gte`, `$lt` and `$lte` leave. */
export function boundsOf(field: string, operators: Record<string, unknown>): Bounds {
  const bounds = { lowest: -Infinity, highest: Infinity, withLowest: true, withHighest: true };
  let type: Bounds['type'] | undefined;
  for (const [operator, operand] of Object.entries(operators)) {
    const ordinal = ordinalOf(operand);
    if (!ordinal || ordinal.type !== (type ?? ordinal.type)) {
      throw badFilter(`a range on ${quote(field)} takes numbers, or else ISO 8601 times, but has ${quote(operand)}.`);
    }
    type = ordinal.type;
    const { value } = ordinal;
    const isInclusive = operator.endsWith('e');
    if (operator.startsWith('$g') && (isInclusive ? value > bounds.lowest : value >= bounds.lowest))
      [bounds.lowest, bounds.withLowest] = [value, isInclusive];
    if (operator.startsWith('$l') && (isInclusive ? value < bounds.highest : value <= bounds.highest))
      [bounds.highest, bounds.withHighest] = [value, isInclusive];
  }
  return { type: type ?? 'number', ...bounds };
}

export function sizesOf(field: string, operand: unknown): Bounds {
  const operators = typeof operand === 'number' ? { $gte: operand, $lte: operand } : operand;
  const sizes = hasOnly(operators, RANGE_OPERATORS) ? Object.values(operators) : [];
  if (sizes.length > 0 && sizes.every(Number.isFinite)) return boundsOf(field, operators as Record<string, unknown>);
  throw badFilter(`$size on ${quote(field)} takes a number, or a range such as { $gte: 2 }.`);
}

function pointOf(field: string, point: unknown): GeoPoint {
  const { lat, lon } = hasOnly(point, ['lat', 'lon']) ? point : ({} as Record<string, unknown>);
  if (typeof lat === 'number' && typeof lon === 'number' && Math.abs(lat) <= 90 && Math.abs(lon) <= 180)
    return { lat, lon };
  throw badFilter(`$geoWithin on ${quote(field)} takes points such as { lat: 52.5, lon: 13.4 }, within ±90 and ±180.`);
}

function ringOf(field: string, ring: unknown): GeoPoint[] {
  if (Array.isArray(ring) && ring.length >= 3) return Array.from(ring, (point) => pointOf(field, point));
  throw badFilter(`a polygon or a hole on ${quote(field)} is a list of three or more points.`);
}

export function areaOf(field: string, operand: unknown): Area {
  if (hasOnly(operand, ['center', 'radius']) && typeof operand.radius === 'number' && operand.radius >= 0)
    return { center: pointOf(field, operand.center), radius: operand.radius };
  if (hasOnly(operand, ['topLeft', 'bottomRight']) && operand.topLeft)
    return { topLeft: pointOf(field, operand.topLeft), bottomRight: pointOf(field, operand.bottomRight) };
  if (hasOnly(operand, ['polygon', 'holes']) && operand.polygon && Array.isArray(operand.holes ?? [])) {
    const rings = [operand.polygon, ...((operand.holes ?? []) as unknown[])];
    checkAtMost(rings.flat().length, MOST_CORNERS, 'corners in one polygon');
    const [polygon, ...holes] = rings.map((ring) => ringOf(field, ring));
    return { polygon, holes };
  }
  const shapes = '{ center, radius } in metres, { topLeft, bottomRight } or { polygon, holes }';
  throw badFilter(`$geoWithin on ${quote(field)} takes ${shapes}.`);
}

export function substringsOf(field: string, operand: unknown): string[] {
  const substrings = Array.isArray(operand) ? Array.from(operand) : [operand];
  checkAtMost(substrings.length, MOST_SUBSTRINGS, 'strings in one $contains');
  if (substrings.every((substring) => typeof substring === 'string')) return substrings;
  throw badFilter(`$contains on ${quote(field)} takes a string, or a list of strings of which any will do.`);
}

export function wordTestOf(field: string, operand: unknown): WordTest {
  const given = hasOnly(operand, [...WORD_RULES, 'caseSensitive', 'tokenizer']) ? operand : {};
  const [rule, ...otherRules] = WORD_RULES.filter((name) => name in given);
  const { [rule]: text, caseSensitive = false } = given;
  const tokenizer = TOKENIZERS.find((name) => name === (given.tokenizer ?? 'word'));
  if (otherRules.length > 0 || typeof text !== 'string' || typeof caseSensitive !== 'boolean' || !tokenizer) {
    throw badFilter(
      `$words on ${quote(field)} takes a string in one of all, any and phrase. It may add caseSensitive: true, and a ` +
        `tokenizer: ${TOKENIZERS.join(', ')}.`,
    );
  }
  checkAtMost(text.length, MOST_WORDS_LENGTH, 'characters in one $words');
  return { rule, text, caseSensitive, tokenizer };
}
