/** Finds where a CSV file's data begins. Rows of data hold many numbers, and titles and headers hold few or none. */
import { quote } from '../../errors.js';
import { figure, invalid } from '../problems.js';
import { isUsualName } from '../table/names.js';
import { isPlainlyVector, listLength, numberIn } from '../table/vector-cell.js';
import type { CsvRow } from './csv-rows.js';

/** Which row names the columns, if any, and the line of the first row that is data. */
export interface Top {
  header: CsvRow | undefined;
  firstLine: number;
}

function filled({ cells }: CsvRow): number {
  return cells.filter((cell) => cell.trim() !== '').length;
}

function usualNames({ cells }: CsvRow): number {
  return cells.filter((cell) => isUsualName(cell)).length;
}

/** How many numbers a row holds, in cells of their own or in lists. */
function numbersIn({ cells }: CsvRow): number {
  const count = (cell: string): number => {
    if (numberIn(cell, true) !== undefined) return 1;
    return isPlainlyVector(cell) ? Math.max(2, listLength(cell)) : listLength(cell);
  };
  return cells.reduce((sum, cell) => sum + count(cell), 0);
}

/**
 * Data begins at the first row that holds about as many numbers as most do. Of the rows above it, the one that looks
 * most like names is the header. Those above that are titles; those below it are data, to be refused if they are not.
 */
export function findTop(name: string, rows: CsvRow[], asked: boolean | undefined): Top {
  const counts = rows.map(numbersIn);
  const typical = counts.filter((count) => count > 0).sort((one, other) => one - other);
  const least = Math.max(1, (typical[typical.length >> 1] ?? 0) / 2);
  const isData = (row: CsvRow, index: number): boolean =>
    counts[index] >= least && (least === 1 ? !isCaption(row, rows[index + 1]) : true);
  const first = rows.findIndex(isData);
  if (asked === false) return { header: undefined, firstLine: rows[Math.max(0, first)].at };
  if (first >= 0 && isNumberedHeader(name, rows[first], rows.slice(first + 1), asked)) return below(rows[first]);

  const wide = (row: CsvRow): boolean => first < 0 || usualNames(row) > 0 || filled(row) * 2 > filled(rows[first]);
  const header = (first < 0 ? rows.slice(0, 20) : rows.slice(0, first))
    .filter((row) => wide(row) && !/^sep=.?$/.test(row.cells[0]))
    .sort((one, other) => usualNames(other) - usualNames(one) || filled(other) - filled(one))[0];
  if (header) return below(header);
  return asked || first < 0 ? below(rows[Math.max(0, first)]) : { header: undefined, firstLine: rows[first].at };
}

function below(header: CsvRow): Top {
  return { header, firstLine: header.at + 1 };
}

/** Such as "Rows,3" above a table whose vectors are very short. */
function isCaption(row: CsvRow, next: CsvRow | undefined): boolean {
  return numbersIn(row) === 1 && next !== undefined && numbersIn(next) !== 1;
}

/** pandas names a matrix's columns 0, 1, 2, which could as well be a vector. */
function isNumberedHeader(name: string, row: CsvRow, rest: CsvRow[], asked: boolean | undefined): boolean {
  const cells = row.cells.map((cell) => cell.trim());
  const numbers = cells.filter((cell) => numberIn(cell, true) !== undefined);
  const sorted = numbers.toSorted((one, other) => Number(one) - Number(other));
  const start = Number(sorted[0]);
  if (numbers.length < 2 || start > 1 || !sorted.every((cell, index) => cell === String(start + index))) return false;
  if (numbers.join() !== sorted.join() && numbers.join() !== sorted.toReversed().join()) return false;
  if (cells.some(isPlainlyVector)) return false;
  if (asked || numbers.length >= 8 || cells[0] === '' || usualNames(row) > 0) return true;
  if (start !== 0 || numbers[0] !== '0') return false;
  const places = cells.flatMap((cell, index) => (numbers.includes(cell) ? [index] : []));
  const fractions =
    rest.length > 0 && rest.every((other) => places.every((index) => /[.,e]/i.test(other.cells[index])));
  if (fractions) return true;
  throw invalid(
    `${name}, line ${figure(row.at)}`,
    `${quote(cells.join(','))} could be the columns' names or a vector. Give --header or --no-header.`,
  );
}
