/**
 * Qdrant's ids are unsigned 64-bit integers or UUIDs, and the library's are strings. An integer is stored as its digits,
 * and a UUID in small letters with hyphens. A collection that the library made takes any other string as well.
 */

import type { QdrantState } from '../collections/served-collections.js';
import { malformed, unsupported } from '../refusal.js';

const largestId = 2n ** 64n - 1n;
const hyphenated = '[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}';
const usualUuid = new RegExp(`^${hyphenated}$`);
const uuidForms = new RegExp(`^(?:(?:urn:uuid:)?${hyphenated}|\\{${hyphenated}\\}|[0-9a-f]{32})$`, 'i');
/** Clients expect a cursor to look like a UUID. This prefix, "onyx" in hexadecimal, pads ours and marks it as a cursor. */
const cursorPrefix = '6f6e7978';

function isIntegerId(text: string): boolean {
  return /^(?:0|[1-9]\d{0,19})$/.test(text) && (text.length < 20 || BigInt(text) <= largestId);
}

export function isUuid(value: unknown): boolean {
  return typeof value === 'string' && uuidForms.test(value);
}

function uuidDigits(text: string): string | undefined {
  return uuidForms.test(text) ? text.toLowerCase().replace(/^urn:uuid:|[-{}]/g, '') : undefined;
}

function hyphenate(digits: string): string {
  return digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

export function isId(value: string | number, state: QdrantState): boolean {
  if (typeof value === 'number') return isIntegerId(String(value));
  return state.strictIds ? isUuid(value) : value !== '' && value.isWellFormed();
}

/** The library's id for a point's. Every spelling of a UUID is the same point, as in Qdrant. */
export function readId(value: unknown, state: QdrantState): string {
  if ((typeof value === 'number' || typeof value === 'bigint') && isIntegerId(String(value))) return String(value);
  if (typeof value === 'string') {
    if (!state.strictIds || usualUuid.test(value)) return value;
    const digits = uuidDigits(value);
    if (digits !== undefined) return hyphenate(digits);
  }
  const shown = typeof value === 'object' && value !== null ? 'an object or a list' : String(value).slice(0, 100);
  throw malformed(`${shown} is not a valid point ID. Valid values are an unsigned integer or a UUID.`);
}

/** A path has no types, so there digits mean an integer. */
export function readPathId(text: string, state: QdrantState): string {
  return isIntegerId(text) ? text : readId(text, state);
}

/** An id as JSON. An integer is written digit for digit, since a double holds fewer than its 64 bits. */
export function showId(id: string): string {
  return isIntegerId(id) ? id : JSON.stringify(id);
}

/** Qdrant's order of ids: integers by their value, and then the others. */
export function compareIds(one: string, other: string): number {
  const [oneLength, otherLength] = [one, other].map((id) => (isIntegerId(id) ? id.length : Number.MAX_VALUE));
  return oneLength - otherLength || (one < other ? -1 : Number(one > other));
}

/** In a collection without automatic filters, memory holds no ids to sort, so a scroll goes by the library's cursor. */
export function showCursor(cursor: string | undefined): string | null {
  return cursor === undefined ? null : hyphenate(cursorPrefix + cursor);
}

export function readCursor(offset: unknown): string | undefined {
  if (offset == null) return undefined;
  const digits = typeof offset === 'string' ? uuidDigits(offset) : undefined;
  if (digits?.startsWith(cursorPrefix)) return digits.slice(cursorPrefix.length);
  throw unsupported(
    "a point's id as a scroll `offset` without automatic filters",
    'Pass the next_page_offset of the page before.',
  );
}
