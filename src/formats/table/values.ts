/** Turns a cell of any format into an id, a text or a value of the metadata. Errors leave the place to the caller. */
import { isUtf8 } from 'node:buffer';
import { limits } from '../../database/api/limits.js';
import { OnyxError, quote } from '../../errors.js';

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

export function tooDeep(): OnyxError {
  return new OnyxError('TOO_LARGE', `it is nested more than ${limits.nesting} levels deep. Flatten the metadata.`);
}

/**
 * A cell as JSON can hold it. What a number cannot hold exactly becomes a string. `onChange` is told of each value that
 * JSON has no form for.
 */
export function toJson(value: unknown, onChange?: (change: string) => void, depth = 1): unknown {
  if (typeof value === 'number' && !Number.isFinite(value)) {
    onChange?.(Number.isNaN(value) ? 'NaN becomes null' : 'infinity becomes the string "Infinity" or "-Infinity"');
    return Number.isNaN(value) ? null : String(value);
  }
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value !== 'object' || value === null) return value ?? null;
  if (value instanceof Date) {
    if (Number.isNaN(value.getTime())) onChange?.('a date that is infinite or out of range becomes null');
    return value.toJSON();
  }
  if (value instanceof Uint8Array) {
    if (isUtf8(value)) return Buffer.from(value).toString();
    onChange?.('bytes that are not UTF-8 become base64');
    return Buffer.from(value).toString('base64');
  }
  if (depth > limits.nesting) throw tooDeep();
  const inner = (item: unknown): unknown => toJson(item, onChange, depth + 1);
  if (Array.isArray(value) || ArrayBuffer.isView(value)) return Array.from(value as unknown[], inner);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, inner(item)]));
}

/** An id exactly as the file has it. `exact` says that a large number still has all the digits that were written. */
export function toId(cell: unknown, exact: boolean, onChange?: (change: string) => void): string {
  const remedy = 'or give --id-column: another column, or none to number the records.';
  const id = typeof cell === 'number' ? cell : toJson(cell, onChange);
  if (id === null || id === '' || Number.isNaN(id))
    throw new OnyxError('INVALID_ARGUMENT', `it has no id. Fill it in, ${remedy}`);
  if (Number.isSafeInteger(id) || (exact && typeof id === 'number' && /^-?\d+$/.test(String(id)))) return String(id);
  if (typeof id !== 'string' || !id.isWellFormed()) {
    throw new OnyxError(
      'INVALID_ARGUMENT',
      `its id is ${quote(id)}, not a string or an exact whole number. Correct it, ${remedy}`,
    );
  }
  if (Buffer.byteLength(id) <= limits.idBytes) return id;
  throw new OnyxError('TOO_LARGE', `its id is longer than the limit of ${limits.idBytes} bytes. Shorten it, ${remedy}`);
}

export function toText(cell: unknown, onChange?: (change: string) => void): string | undefined {
  const text = toJson(cell, onChange);
  if (text === null) return undefined;
  if (typeof text !== 'object') return String(text);
  throw new OnyxError(
    'INVALID_ARGUMENT',
    `its text is ${quote(text)}, not a string. Give --text-column: another column, or none.`,
  );
}
