import { types } from 'node:util';
import { OnyxError, quote } from '../../errors.js';
import { isPlainObject, isScalar } from '../../search/filter/condition.js';
import { invalid } from './arguments.js';
import { limits } from './limits.js';

function check(value: unknown, path: string[], what: () => string): void {
  if (isScalar(value) || (types.isDate(value) && !Number.isNaN(value.getTime()))) return;
  const isList = Array.isArray(value);
  if (!isList && !isPlainObject(value)) {
    const found = typeof value === 'object' ? `a ${value?.constructor?.name ?? 'special object'}` : quote(value);
    throw invalid(`${what()} holds ${found} at ${quote(path.join('.'))}, which JSON cannot keep. Convert it first.`);
  }
  if (path.length >= limits.nesting) {
    throw new OnyxError(
      'TOO_LARGE',
      `${what()} is nested more than ${limits.nesting} deep, or holds itself. Flatten it.`,
    );
  }
  for (const [key, element] of isList ? value.entries() : Object.entries(value)) {
    if (element === undefined && !isList) continue;
    path.push(String(key));
    check(element, path, what);
    path.pop();
  }
}

/** An object as JSON. What JSON would silently change, such as NaN or a Map, is refused. */
export function objectToJson(value: unknown, what: () => string): string {
  if (!isPlainObject(value)) throw invalid(`${what()} must be a plain object, but is ${quote(value)}.`);
  check(value, [], what);
  return JSON.stringify(value);
}
