/**
 * The checks that every kind of condition in a filter needs.
 */

import type { Served } from '../collections/served-collections.js';
import { isObject } from '../json.js';
import { malformed } from '../refusal.js';
import type { FilterBudget } from './filter-size.js';

export type Condition = Record<string, unknown>;

/** The collection whose filter is being read, and what that filter has used of its limits. */
export interface Reading extends Served {
  budget: FilterBudget;
  /** Inside `nested`, what stands before a key in the name of its index, such as `reviews[].`. */
  within: string;
  /** Set if the filter must not be one that the library may refuse for what is stored. */
  isCertain: boolean;
}

/** A misspelt key must not widen a filter, least of all a delete's. */
export function refuseOtherKeys(object: Condition, known: string[], place: string): void {
  const other = Object.keys(object).find((key) => !known.includes(key));
  if (other !== undefined) throw malformed(`unknown field \`${other}\` in ${place}.`);
}

export function objectOf(value: unknown, what: string): Condition {
  if (!isObject(value)) throw malformed(`${what} must be an object.`);
  return value;
}

export function listOf(value: unknown, name: string, { budget }: Reading): unknown[] {
  if (!Array.isArray(value)) throw malformed(`\`${name}\` must be a list.`);
  budget.addValues(value.length);
  return value;
}
