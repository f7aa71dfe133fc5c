import type { Area } from './geo.js';
import type { WordTest } from './words.js';

export type FieldType = 'keyword' | 'tags' | 'number' | 'boolean' | 'datetime';
export type Scalar = string | number | boolean | null;
export type RangeOperator = '$gt' | '$gte' | '$lt' | '$lte';

/** The name by which a filter speaks of a record's id. */
export const ID_FIELD = '$id';

/** It holds where the field is within all the limits. */
export interface RangeTest {
  kind: 'range';
  limits: { operator: RangeOperator; value: Scalar }[];
}

/**
 * A test of one field.
 * - `in` holds where the field, or one of its elements, equals any of the values.
 * - `outside` holds where the field, or one of its elements, is not null and equals none of the values.
 * - With `uuids`, the values are UUIDs in their usual spelling, and every other spelling of them is equal too.
 * - `exists` holds where the field is present. With `filled`, it must also be neither null nor an empty list.
 */
export type FieldTest =
  | { kind: 'in'; values: (Scalar | Scalar[])[]; uuids?: boolean }
  | RangeTest
  | { kind: 'outside'; values: Scalar[]; uuids?: boolean }
  | { kind: 'exists'; filled?: boolean };

/** A range of numbers, or of times as milliseconds since 1970. */
export interface Bounds {
  type: 'number' | 'datetime';
  lowest: number;
  highest: number;
  withLowest: boolean;
  withHighest: boolean;
}

/**
 * A test that needs more of a record than a declared field's column holds, and so needs `autoFilter`.
 * - `within` holds where one element is within both bounds.
 * - `element` holds where one object in a list meets a whole condition.
 */
export type OutlineTest =
  | { kind: 'within' | 'size'; bounds: Bounds }
  | { kind: 'area'; area: Area }
  | { kind: 'contains'; substrings: string[] }
  | { kind: 'words'; words: WordTest }
  | { kind: 'element'; condition: Condition };

/** A filter, reduced to a few kinds of node. */
export type Condition =
  | { kind: 'and' | 'or'; parts: Condition[] }
  | { kind: 'atLeast'; count: number; parts: Condition[] }
  | { kind: 'not'; part: Condition }
  | { kind: 'field'; field: string; test: FieldTest }
  | { kind: 'outline'; field: string; operator: string; test: OutlineTest };

export function isScalar(value: unknown): value is Scalar {
  return value === null || typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value);
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  // Comparing with Object.prototype would refuse objects from another realm, such as a test runner's.
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function namesValues(condition: Condition): boolean {
  if (condition.kind === 'and') return condition.parts.some(namesValues);
  return condition.kind === 'field' && condition.test.kind === 'in';
}

/** Tests of equality are the quickest, and tend to leave the fewest records. */
export function equalitiesFirst(parts: Condition[]): Condition[] {
  return parts.toSorted((left, right) => Number(namesValues(right)) - Number(namesValues(left)));
}
