/**
 * CSV has only strings, and metadata has numbers, booleans, lists and objects. A column gets a type only if all of its
 * first cells certainly have it. Any other cell, then or later, stays as it was written, and a note says so.
 */
import { OnyxError, quote } from '../../errors.js';
import type { Notes } from '../notes.js';
import { numberIn } from '../table/vector-cell.js';
import type { ColumnType } from '../types.js';
import { marksIn, mayGroupThousands } from './decimal-marks.js';
import { parseLiteral } from './literals.js';

/** Turns a cell into a value of the metadata, or into undefined if it marks a missing one. */
export type CellReader = (cell: string) => unknown;

/** What the whole file shows about its numbers. */
export interface FileStyle {
  /** Whether a comma can be a decimal mark: it cannot where it is the delimiter. */
  commaMayBeDecimal: boolean;
  pointMayGroup: boolean;
}

/** How the first cells of one column write their numbers. */
interface ColumnStyle {
  decimalComma: boolean;
  pointMayGroup: boolean;
  /** The digits after the decimal mark, if all that have one agree, as prices do. */
  decimals: number | undefined;
  namedAsCodes: boolean;
}

/** How pandas, R, databases and spreadsheets mark a missing value. */
const missing = /^\s*((nan|na|n\/a|null|none|<na>|#n\/a|\\n)\s*)?$/i;
const infinite = /^\s*[-+]?inf(inity)?\s*$/i;
const codeName = /(code|version|release|revision|section|chapter|clause|\bsku|\bicd\d*|\bver)s?$/i;

export function cellReader(name: string, cells: string[], file: FileStyle, notes: Notes): CellReader {
  const present = cells.filter((cell) => !missing.test(cell) && !infinite.test(cell));
  if (present.length === 0) return (cell) => cell;
  const style = styleOf(name, present, file);
  const quantity = (cell: string): number | undefined => quantityIn(cell, style);
  const parse = [quantity, booleanIn, parseLiteral].find((read) => present.every((cell) => read(cell) !== undefined));
  if (!parse) {
    explainStrings(name, present, style, notes);
    return (cell) => cell;
  }
  const padded = parse === quantity ? present.find(endsInZero) : undefined;
  if (padded) {
    const change = `${quote(padded)} becomes ${quantity(padded)}`;
    notes.add(`Column ${quote(name)} is read as numbers, so ${change}. ${flag(name, 'string')} keeps it as written.`);
  }
  return orMissing(name, notes, (cell) => {
    const value = parse(cell);
    if (value !== undefined) return value;
    notes.once(`odd ${name}`, () => `Column ${quote(name)} has cells such as ${quote(cell)}, which stay strings.`);
    return cell;
  });
}

/** For a column whose type the caller has given. */
export function askedCellReader(name: string, type: ColumnType, notes: Notes): CellReader {
  if (type === 'string') return (cell) => cell;
  const groups = type === 'number' ? /[, '\u00a0\u202f](?=\d{3}(?!\d))/g : /[. '\u00a0\u202f](?=\d{3}(?!\d))/g;
  return orMissing(name, notes, (cell) => {
    const digits = /^\s*-?0/.test(cell) ? cell : cell.trim().replace(groups, '');
    const number = type === 'number' || !digits.includes('.') ? numberIn(digits, type !== 'number') : undefined;
    if (number !== undefined) return number;
    const cause = `column ${quote(name)} has ${quote(cell)}, which is not what ${flag(name, type)} says.`;
    throw new OnyxError('INVALID_ARGUMENT', `${cause} Correct the cell or the flag.`);
  });
}

function flag(name: string, type: ColumnType): string {
  return `--column-type ${quote(`${name}:${type}`)}`;
}

function orMissing(name: string, notes: Notes, read: CellReader): CellReader {
  return (cell) => {
    if (!missing.test(cell)) return read(cell);
    if (cell.trim() === '') return undefined;
    notes.once(`missing ${name}`, () => `In column ${quote(name)}, ${quote(cell)} is taken for a missing value.`);
    return undefined;
  };
}

function styleOf(name: string, cells: string[], file: FileStyle): ColumnStyle {
  const decimalComma =
    file.commaMayBeDecimal &&
    cells.some((cell) => cell.includes(',') && !mayGroupThousands(cell, ',')) &&
    !cells.some((cell) => cell.includes('.'));
  const decimals = new Set(cells.map(decimalsOf).filter((count) => count > 0));
  return {
    decimalComma,
    pointMayGroup: file.pointMayGroup && !marksIn(cells).point,
    decimals: decimals.size === 1 ? [...decimals][0] : undefined,
    namedAsCodes: codeName.test(name.replaceAll('_', ' ')),
  };
}

function decimalsOf(cell: string): number {
  return /[.,](\d+)\s*$/.exec(cell)?.[1].length ?? 0;
}

/** `3.0` is how Python prints a float, and so does not count. */
function endsInZero(cell: string): boolean {
  return /[.,]\d+0\s*$/.test(cell);
}

function booleanIn(cell: string): boolean | undefined {
  return /^(true|false)$/i.test(cell.trim()) ? /t/i.test(cell) : undefined;
}

/** The number in a cell, unless the cell could as well be a code, or another number. */
function quantityIn(cell: string, style: ColumnStyle): number | undefined {
  const text = cell.trim();
  const number = numberIn(text, style.decimalComma);
  if (number === undefined || !Number.isFinite(number)) return undefined;
  if (style.pointMayGroup && mayGroupThousands(text, '.')) return undefined;
  if (/^-?\d+$/.test(text) && !Number.isSafeInteger(number)) return undefined;
  if (String(number) === text.replace(',', '.')) return number;
  // Postcodes and telephone numbers begin so. 12E3 is a part number: programs give an exponent a sign or a fraction.
  if (style.namedAsCodes || /^(-?0\d|\+|\d+e\d+$)/i.test(text)) return undefined;
  // Beside 1.2, 1.10 is the version after 1.9. Beside 1.25, it is a price.
  if (endsInZero(text) && decimalsOf(text) !== style.decimals) return undefined;
  return keepsDigits(text, number) ? number : undefined;
}

/** Whether printing the number to as many places gives the digits that were written. */
function keepsDigits(text: string, number: number): boolean {
  const significant = (spelled: string): string => /[1-9](\d*[1-9])?/.exec(spelled.replace(/e.*|\D/gi, ''))?.[0] ?? '';
  const digits = significant(text);
  if (digits === significant(String(number))) return true;
  return digits.length <= 100 && digits === significant(number.toPrecision(digits.length || 1));
}

/** Says why a column that is mostly numbers has stayed strings, and how to have it otherwise. */
function explainStrings(name: string, cells: string[], style: ColumnStyle, notes: Notes): void {
  const looksNumeric = (cell: string): boolean =>
    numberIn(cell, style.decimalComma) !== undefined ||
    /^-?\d+(,\d+)+(\.\d+)?$|^-?\d{1,3}([.\s']\d{3})+([.,]\d+)?$/.test(cell);
  if (cells.filter(looksNumeric).length * 2 < cells.length) return;
  const odd = cells.find((cell) => !looksNumeric(cell)) ?? cells.find((cell) => quantityIn(cell, style) === undefined);
  const remedy = cells.every(looksNumeric)
    ? ` ${flag(name, 'number')} reads numbers such as 1,234.5, and ${quote(`${name}:decimal-comma`)} such as 1.234,5.`
    : '';
  notes.add(`Column ${quote(name)} is kept as strings, since ${quote(odd)} is not plainly a number.${remedy}`);
}
