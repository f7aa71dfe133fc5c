/** Parsers of flags' values, for commander. What they refuse is a wrong call, and exits with 2. */

import { type Command, InvalidArgumentError } from 'commander';
import { isInteger, parse as parseLosslessly } from 'lossless-json';
import { warn } from '../output/output.js';

const sizeUnits: Record<string, number> = { '': 0, k: 1, m: 2, g: 3, t: 4 };
const countUnits: Record<string, number> = { '': 1, k: 1e3, m: 1e6, b: 1e9 };

/** Bytes, as `4096`, `64MB` (powers of 1000) or `2GiB` (powers of 1024). */
export function parseSize(text: string): number {
  const [, digits, prefix = '', binary] = /^(\d+(?:\.\d+)?)\s*(?:([kmgt])(i)?)?b?$/.exec(text.toLowerCase()) ?? [];
  const bytes = Math.round(Number(digits) * (binary ? 1024 : 1000) ** sizeUnits[prefix]);
  if (Number.isSafeInteger(bytes) && bytes > 0) return bytes;
  throw new InvalidArgumentError('Give a size such as 4096, 64MB or 2GiB.');
}

/** A whole number from 1, as `20000`, `20,000`, `20k`, `1.5M`, `1B` or `1e6`. */
export function parseCount(text: string): number {
  const plain = text.toLowerCase().replace(/(?<=\d)[,_](?=\d{3}(?!\d))/g, '');
  const [, digits, unit = ''] = /^(\d+(?:\.\d+)?(?:e\d+)?)([kmb])?$/.exec(plain) ?? [];
  const count = Number((Number(digits) * countUnits[unit]).toPrecision(15));
  if (Number.isSafeInteger(count) && count > 0) return count;
  throw new InvalidArgumentError('Give a whole number of 1 or more.');
}

export function parsePositiveNumber(text: string): number {
  const value = Number(text);
  if (Number.isFinite(value) && value > 0) return value;
  throw new InvalidArgumentError('Give a number above 0.');
}

export function parseFraction(text: string): number {
  const value = Number(text);
  if (value > 0 && value <= 1) return value;
  throw new InvalidArgumentError('Give a number above 0 and at most 1, such as 0.95.');
}

function parseNumber(text: string): number {
  const number = Number(text);
  if (!Number.isFinite(number)) throw new InvalidArgumentError(`The number ${text} is out of range.`);
  if (isInteger(text) && !Number.isSafeInteger(number) && String(number) !== text) {
    warn(`${text} is rounded to ${number}, as numbers are doubles. If it is an id or a code, put it in quotes.`);
  }
  return number;
}

/** `JSON.parse` would keep only the last, and so drop a condition of a filter. */
function onDuplicateKey({ key }: { key: string }): never {
  throw new InvalidArgumentError(`The key "${key}" stands twice in one object. Give it once.`);
}

function parseJson(text: string): unknown {
  try {
    return parseLosslessly(text, null, { parseNumber, onDuplicateKey });
  } catch (error) {
    if (error instanceof InvalidArgumentError) throw error;
    return undefined;
  }
}

export function parseJsonObject(text: string): Record<string, unknown> {
  const value = parseJson(text);
  if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value as Record<string, unknown>;
  throw new InvalidArgumentError(`Give a JSON object in single quotes, such as '{"user": "ann"}'.`);
}

/** Numbers between commas or spaces, with or without brackets, so that what Python and NumPy print can be pasted. */
export function parseVector(text: string): number[] {
  const inner = text.trim().replace(/^\[(.*)\]$/s, '$1');
  const parts = inner.trim().split(/\s*,\s*|\s+/);
  const decimal = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
  if (parts.every((part) => decimal.test(part) && Number.isFinite(Math.fround(Number(part))))) return parts.map(Number);
  throw new InvalidArgumentError(`Give finite numbers, such as '[0.1, -0.2, 0.3]'.`);
}

/** Gathers a flag that may be repeated. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** Ends a command's help with examples. */
export function addExamples(command: Command, ...examples: string[]): Command {
  const title = examples.length === 1 ? 'Example' : 'Examples';
  return command.addHelpText('after', `\n${title}:\n${examples.map((example) => `  ${example}`).join('\n')}`);
}
