/**
 * A vector in one cell: a list, or the text that some program printed for one. `listLength` and `isPlainlyVector` help to
 * choose a column and never throw. `vectorIn` and `toVector` read a cell and say what is wrong with it.
 */
import { OnyxError, quote } from '../../errors.js';

const decimal = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;
const special = /^[-+]?(nan|inf|infinity)$/i;
const opening = /^\s*((np\.|numpy\.|torch\.)?(array|tensor)\(\s*)?[[({]+\s*/;
const firstNumber = /^["']?([-+−]?(\.?\d|nan|inf)|(np|numpy)\.)/i;

/** The number that a value is or spells, NaN and infinity included. */
export function numberIn(value: unknown, decimalComma = false): number | undefined {
  if (typeof value === 'number') return value;
  if (typeof value === 'bigint') return Number(value);
  if (typeof value !== 'string') return undefined;
  if (decimal.test(value)) return Number(value);
  const text = (decimalComma ? value.replace(',', '.') : value).trim().replaceAll('−', '-');
  if (decimal.test(text)) return Number(text);
  if (!special.test(text)) return undefined;
  return /nan/i.test(text) ? NaN : text.startsWith('-') ? -Infinity : Infinity;
}

function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || (ArrayBuffer.isView(value) && !(value instanceof Uint8Array));
}

/** A model that embeds a batch of one text returns `[[0.1, 0.2]]`. */
function unwrap(list: ArrayLike<unknown>): ArrayLike<unknown> {
  return list.length === 1 && isList(list[0]) ? list[0] : list;
}

/** How many numbers a cell seems to list, or 0. It is lenient, so that a damaged vector is found and then explained. */
export function listLength(cell: unknown): number {
  if (isList(cell)) return numberIn(unwrap(cell)[0]) === undefined ? 0 : unwrap(cell).length;
  if (typeof cell !== 'string') return 0;
  const inside = cell.replace(opening, '');
  if (!firstNumber.test(inside.trimStart())) return 0;
  const { tokens, decimalComma } = split(cell);
  const numbers = tokens.filter((token) => numberIn(token, decimalComma) !== undefined).length;
  if (inside !== cell) return numbers * 2 >= tokens.length ? tokens.length : 0;
  return tokens.length >= 2 && numbers >= 0.9 * tokens.length ? tokens.length : 0;
}

/** Whether a cell is a vector beyond doubt. With no brackets, `1,5` and `1 234,5` could be one number. */
export function isPlainlyVector(cell: unknown): boolean {
  return listLength(cell) >= (typeof cell === 'string' && !opening.test(cell) ? 3 : 1);
}

/** Whether a cell is a vector such as `0,5 -1,25 3`. */
export function hasDecimalCommas(cell: string): boolean {
  return cell.includes(',') && !cell.includes('.') && isPlainlyVector(cell) && split(cell).decimalComma;
}

/** Splits a vector as JSON, Python, NumPy, PyTorch or PostgreSQL prints it. */
function split(text: string): { tokens: string[]; decimalComma: boolean } {
  let inside = text.replace(opening, '');
  if (inside.includes('(')) inside = inside.replace(/\b(?:np|numpy)\.\w{1,12}\(([^()]*)\)/g, '$1');
  if (/["']/.test(inside)) inside = inside.replace(/["']/g, '');
  if (opening.test(text)) {
    const end = inside.search(/[\])}]/);
    if (end < 0) return { tokens: [...inside.split(/[\s,;]+/), '(no closing bracket)'], decimalComma: false };
    if (/^[\])}\s]*(,\s*(dtype|device|grad_fn|shape|requires_grad)=.*)?$/s.test(inside.slice(end)))
      inside = inside.slice(0, end);
  }
  const spaced = inside.trim().split(/\s+/).join(' ');
  const decimalComma = /\d[ ;]+-?\d/.test(spaced) && !/\.|, |,\d*,/.test(spaced);
  const tokens = spaced.split(decimalComma ? / ?; ?| / : / ?[,;|] ?| /);
  if (tokens.at(-1) === '') tokens.pop();
  return { tokens, decimalComma };
}

export function whyNotFinite(value: unknown, index: number): string {
  const number = numberIn(value);
  const which = `value ${index + 1} of the vector is`;
  if (value === '...' || value === '…') {
    return 'the vector was shortened with "..." when it was printed, so its numbers are lost. Save it with .tolist(), or as Parquet.';
  }
  if (value === null || value === undefined || value === '') return `${which} missing. Fill it in or remove the row.`;
  if (number === undefined) return `${which} ${quote(value)}, which is not a number. Correct or remove the row.`;
  if (Number.isFinite(number)) return `${which} ${number}, which is too large for float32. Scale the vectors down.`;
  return `${which} ${number}. Vectors must be finite: correct or remove the row.`;
}

export function toVector(values: ArrayLike<unknown>, decimalComma = false): Float32Array {
  const vector = new Float32Array(values.length);
  for (let index = 0; index < values.length; index++) {
    const value = values[index];
    vector[index] = typeof value === 'number' ? value : (numberIn(value, decimalComma) ?? NaN);
    if (!Number.isFinite(vector[index])) throw new OnyxError('INVALID_ARGUMENT', whyNotFinite(value, index));
  }
  return vector;
}

/** The vector in one cell: a list, or the text of one. */
export function vectorIn(cell: unknown): Float32Array {
  if (isList(cell)) return toVector(unwrap(cell));
  if (typeof cell === 'string' && cell.trim() !== '') {
    const list = jsonList(cell);
    if (list) return toVector(unwrap(list));
    const { tokens, decimalComma } = split(cell);
    if (tokens.at(-1) !== '(no closing bracket)') return toVector(tokens, decimalComma);
    const cause =
      'the vector has no closing bracket, so it was cut off. A spreadsheet keeps only 32,767 characters of a cell.';
    throw new OnyxError('INVALID_ARGUMENT', cause);
  }
  const absent = cell === null || cell === undefined || typeof cell === 'string';
  const cause = absent ? 'it has no vector' : `its vector is ${quote(cell)}, not a list of numbers`;
  throw new OnyxError('INVALID_ARGUMENT', `${cause}. Correct or remove the row.`);
}

/** The commonest spelling, which the engine parses several times faster than we can. */
function jsonList(text: string): unknown[] | undefined {
  if (!/^\[[-+.\de]+,/.test(text)) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
