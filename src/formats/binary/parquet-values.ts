/**
 * Turns the values of one Parquet column into cells. hyparquet does most of it, but would round decimals and the long
 * integers in JSON, and refuses intervals and BSON. For those it is asked for the stored values, which are converted here.
 */
import { isUtf8 } from 'node:buffer';
import type { DecodedArray, ParquetParsers, SchemaElement } from 'hyparquet';
import { DEFAULT_PARSERS } from 'hyparquet/src/convert.js';
import { parseJson } from '../text/literals.js';
import { decimalOf } from './parquet-decimal.js';

export interface Conversion {
  /** What hyparquet is told about the column. */
  element: SchemaElement;
  parsers: ParquetParsers;
  /** Completes the values that it returns. */
  finish(values: DecodedArray): DecodedArray;
}

/** The most digits after the point in any database's decimals. */
const largestScale = 16_383;

/** `onChange` is told of values that do not come through whole. */
export function conversionOf(element: SchemaElement, onChange: (change: string) => void): Conversion {
  const parsers = parsersOf(onChange);
  const convert = ownConverter(element, onChange) as ((stored: unknown) => unknown) | undefined;
  if (!convert) return { element, parsers, finish: (values) => values };
  return {
    element: { ...element, converted_type: undefined, logical_type: undefined },
    parsers,
    finish: (values) => Array.from(values as ArrayLike<unknown>, (value) => (value == null ? null : convert(value))),
  };
}

function ownConverter(
  element: SchemaElement,
  onChange: (change: string) => void,
): ((stored: Uint8Array) => unknown) | undefined {
  const { converted_type: type, logical_type: logical } = element;
  if (type === 'INTERVAL') return intervalOf;
  if (type === 'BSON') return (bytes) => bytes;
  if (type === 'JSON') return (bytes) => jsonOf(bytes, onChange);
  if (type !== 'DECIMAL' && logical?.type !== 'DECIMAL') return undefined;
  const scale = element.scale ?? (logical?.type === 'DECIMAL' ? logical.scale : 0);
  if (!(scale >= 0 && scale <= largestScale)) throw new Error(`column ${element.name} has a scale of ${scale}`);
  return (stored) => decimalOf(stored, scale);
}

function parsersOf(onChange: (change: string) => void): ParquetParsers {
  const timestamp =
    (perMillisecond: bigint, parse: (time: bigint) => unknown) =>
    (time: bigint): unknown => {
      if (time % perMillisecond !== 0n) onChange('times are cut to the millisecond');
      return parse(time);
    };
  return {
    ...DEFAULT_PARSERS,
    timestampFromMicroseconds: timestamp(1000n, DEFAULT_PARSERS.timestampFromMicroseconds),
    timestampFromNanoseconds: timestamp(1_000_000n, DEFAULT_PARSERS.timestampFromNanoseconds),
    stringFromBytes: (bytes) => {
      if (bytes && !isUtf8(bytes)) onChange('bytes that are not UTF-8 become U+FFFD');
      return DEFAULT_PARSERS.stringFromBytes(bytes);
    },
  };
}

function jsonOf(bytes: Uint8Array, onChange: (change: string) => void): unknown {
  const text = new TextDecoder().decode(bytes);
  try {
    return parseJson(text);
  } catch {
    onChange('cells that are not valid JSON stay strings');
    return text;
  }
}

/** Months, days and milliseconds, as an ISO 8601 duration. None converts to another, since their lengths vary. */
function intervalOf(bytes: Uint8Array): string {
  const [months, days, milliseconds] = [0, 4, 8].map((at) => Buffer.from(bytes).readUInt32LE(at));
  return `P${months}M${days}DT${milliseconds / 1000}S`;
}
