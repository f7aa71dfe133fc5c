/**
 * Qdrant's paths into a payload: `a.b`, `a[].b`, `a[0]`, and `"a key.with dots"`. Nothing here changes a value in place.
 */

import { limits, type Metadata } from '../../index.js';
import { isObject } from '../json.js';
import { malformed } from '../refusal.js';

/** The step from a list to all its items. */
export const items = Symbol('items');
export type Step = string | number | typeof items;

const stepPattern = /\."([^"]*)"|\.([^."[\]]+)|\[(\d*)\]/y;

export function parsePath(key: unknown): Step[] {
  if (typeof key !== 'string' || key === '') throw malformed('a `key` must be the name of a payload field.');
  const text = `.${key}`;
  const steps: Step[] = [];
  for (stepPattern.lastIndex = 0; stepPattern.lastIndex < text.length; ) {
    const found = stepPattern.exec(text);
    if (!found) throw malformed(`Invalid json path: '${key}'. Write it as a.b, a[].b, a[0] or "a quoted key".`);
    if (steps.length === limits.nesting) throw malformed(`a path takes at most ${limits.nesting} steps.`);
    const [, quoted, plain, position] = found;
    steps.push(quoted ?? plain ?? (position === '' ? items : Number(position)));
  }
  return steps;
}

/** The same path as the library's automatic filters write it. */
export function exactPath(steps: Step[]): string {
  return `$${steps.map((step) => `[${step === items ? '*' : JSON.stringify(step)}]`).join('')}`;
}

function childOf(value: Metadata, key: string): unknown {
  return Object.hasOwn(value, key) ? value[key] : undefined;
}

function childrenOf(value: unknown, step: Step): unknown[] {
  if (typeof step === 'string') return isObject(value) && Object.hasOwn(value, step) ? [value[step]] : [];
  if (!Array.isArray(value)) return [];
  return step === items ? value : value.slice(step, step + 1);
}

/** The values at a path. A list there stands for its items. */
export function valuesAt(payload: Metadata, steps: Step[]): unknown[] {
  let values: unknown[] = [payload];
  for (const step of steps) values = values.flatMap((value) => childrenOf(value, step));
  return values.flat();
}

function changeItems(list: unknown[], step: number | typeof items, change: (item: unknown) => unknown): unknown[] {
  return list.map((item, position) => (step === items || step === position ? change(item) : item));
}

/** Sets keys in the object at a path, which is made if it is not there. A key that is set to null is removed. */
export function mergedAt(value: unknown, [step, ...rest]: Step[], changes: Metadata): unknown {
  const deeper = (child: unknown): unknown => mergedAt(child, rest, changes);
  if (step !== undefined && typeof step !== 'string')
    return changeItems(Array.isArray(value) ? value : [], step, deeper);
  const object = isObject(value) ? value : {};
  if (step !== undefined) return { ...object, [step]: deeper(childOf(object, step)) };
  return Object.fromEntries(
    Object.entries({ ...object, ...changes }).filter(([key]) => childOf(changes, key) !== null),
  );
}

/** As in Qdrant, a path that ends in `[]` empties its list, and one that ends in a position does nothing. */
export function removedAt(value: unknown, [step, ...rest]: Step[]): unknown {
  if (typeof step !== 'string') {
    if (!Array.isArray(value)) return value;
    if (rest.length === 0) return step === items ? [] : value;
    return changeItems(value, step, (item) => removedAt(item, rest));
  }
  if (!isObject(value) || !Object.hasOwn(value, step)) return value;
  const { [step]: child, ...others } = value;
  return rest.length === 0 ? others : { ...value, [step]: removedAt(child, rest) };
}
