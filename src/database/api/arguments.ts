import { OnyxError, quote } from '../../errors.js';
import { type Condition, isPlainObject } from '../../search/filter/condition.js';
import { parseFilter } from '../../search/filter/parse.js';
import { stepsOf } from '../../search/filter/path.js';
import { warnProcess } from '../../warning.js';
import { limits } from './limits.js';

export function invalid(message: string): OnyxError {
  return new OnyxError('INVALID_ARGUMENT', message);
}

/** Refuses keys that we would ignore: a misspelt `filter` must not search everyone's records. */
export function checkKeys(value: object, known: readonly string[], what: string): void {
  for (const key of Object.keys(value)) {
    if (known.includes(key) || (value as Record<string, unknown>)[key] === undefined) continue;
    throw invalid(`Unknown key ${quote(key)} in ${what}. The keys are: ${known.join(', ')}.`);
  }
}

export function optionsOf<Options extends object>(
  value: Options,
  known: readonly (keyof Options & string)[],
  what: string,
): Options {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) {
    throw invalid(`Expected an object for ${what}, but got ${quote(value)}.`);
  }
  checkKeys(value, known, what);
  return value;
}

export function wholeNumber(value: unknown, name: string, most: number = Number.MAX_SAFE_INTEGER, least = 1): number {
  if (typeof value !== 'number' || !Number.isInteger(value) || value < least) {
    throw invalid(`${name} must be a whole number of at least ${least}, but is ${quote(value)}.`);
  }
  if (value > most) throw new OnyxError('TOO_LARGE', `${name} is ${value}, but can be at most ${most}. Lower it.`);
  return value;
}

export function flag(value: unknown, name: string, fallback: boolean): boolean {
  if (value === undefined) return fallback;
  if (typeof value !== 'boolean') throw invalid(`${name} must be true or false, but is ${quote(value)}.`);
  return value;
}

export function oneOf<Choice extends string>(value: unknown, choices: readonly Choice[], name: string): Choice {
  if (choices.includes(value as Choice)) return value as Choice;
  throw invalid(`${name} is ${quote(value)}. Use one of: ${choices.join(', ')}.`);
}

export function listOf<Item>(value: readonly Item[], what: string): readonly Item[] {
  if (!Array.isArray(value)) throw invalid(`Expected a list of ${what}, but got ${quote(value)}. Put it in [ ].`);
  return value;
}

export function pathOf(value: unknown, name: string): string {
  if (typeof value === 'string' && value !== '' && !value.includes('\0')) return value;
  throw invalid(`${name} must be a path, but is ${quote(value)}.`);
}

export function signalOf(value: AbortSignal | undefined): AbortSignal | undefined {
  if (value === undefined || typeof value?.throwIfAborted === 'function') return value;
  throw invalid(`signal must be an AbortSignal, but is ${quote(value)}.`);
}

/** An observer must not steer what it observes, so what it throws, or its promise rejects with, becomes a warning. */
export function observerOf<Event>(
  value: ((event: Event) => void) | undefined,
  name: string,
): ((event: Event) => void) | undefined {
  if (value === undefined) return undefined;
  if (typeof value !== 'function') throw invalid(`${name} must be a function, but is ${quote(value)}.`);
  let warned = false;
  const warn = (error: unknown): void => {
    const reason = error instanceof Error ? `${error.name}: ${error.message}` : quote(error);
    if (!warned) warnProcess(`The ${name} callback threw, and Onyx went on: ${reason}`);
    warned = true;
  };
  return (event) => {
    try {
      const result: unknown = value(event);
      if (typeof result === 'object' && result !== null) Promise.resolve(result).catch(warn);
    } catch (error) {
      warn(error);
    }
  };
}

/** A path into the records' metadata. */
export function fieldOf(value: unknown, name: string): string {
  try {
    if (typeof value === 'string' && value !== '' && stepsOf(value)) return value;
  } catch {
    // The refusal speaks of a filter, and this is none.
  }
  throw invalid(`${name} must be a path into the metadata, such as "a.b" or "$.a[*].b", but is ${quote(value)}.`);
}

function isEmptyFilter(filter: unknown): boolean {
  return filter === undefined || filter === null || (isPlainObject(filter) && Object.keys(filter).length === 0);
}

/** A filter for reading, where an empty one matches all. */
export function readingFilter(filter: unknown): Condition | undefined {
  return isEmptyFilter(filter) ? undefined : parseFilter(filter, limits);
}

/** A filter for deleting, where an empty one is far more likely a mistake. */
export function deletingFilter(filter: unknown): Condition {
  if (!isEmptyFilter(filter)) return parseFilter(filter, limits);
  throw invalid('deleteWhere needs a filter. To delete everything (all records), pass { $id: { $exists: true } }.');
}

export function checkName(name: unknown): string {
  if (typeof name !== 'string' || name === '' || !name.isWellFormed()) {
    throw invalid(`A collection's name must be a non-empty, well-formed string, but is ${quote(name)}.`);
  }
  const bytes = Buffer.byteLength(name);
  if (bytes <= limits.nameBytes) return name;
  throw new OnyxError(
    'TOO_LARGE',
    `The name ${quote(name)} takes ${bytes} bytes; the limit is ${limits.nameBytes}. Shorten it.`,
  );
}

export function masterKeyOf(key: unknown): Uint8Array {
  const isBytes = ArrayBuffer.isView(key) && (key as Uint8Array).BYTES_PER_ELEMENT === 1;
  if (isBytes && key.byteLength === 32) return new Uint8Array(key as Uint8Array);
  // The value is left out of the message, since it may be a real key in the wrong form.
  const found = isBytes ? `has ${key.byteLength} bytes` : `is of type ${typeof key}`;
  throw invalid(`The key must be a Uint8Array of 32 bytes, as generateKey() makes, but ${found}.`);
}
