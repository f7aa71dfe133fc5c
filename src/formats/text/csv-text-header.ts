/** Finds the header of a CSV file of text. It has no vectors, so numbers cannot tell its data from its titles. */
import { quote } from '../../errors.js';
import { figure, invalid } from '../problems.js';
import { isUsualName } from '../table/names.js';
import { numberIn } from '../table/vector-cell.js';
import type { ReadOptions } from '../types.js';
import type { Top } from './csv-header.js';
import { type CsvRow, commonest } from './csv-rows.js';

/** Titles take no more rows than this. */
const headerRows = 10;

function widthOf({ cells }: CsvRow): number {
  return cells.findLastIndex((cell) => cell.trim() !== '') + 1;
}

function looksLikeData(cell: string): boolean {
  return numberIn(cell, true) !== undefined || cell.trim().split(/\s+/).length > 4 || /[.!?。]\s*$/.test(cell);
}

export function isTextName(cell: string, { textColumn }: ReadOptions): boolean {
  return isUsualName(cell, 'text') || cell.trim().toLowerCase() === textColumn?.toLowerCase();
}

/** The table begins at the first row that is as wide as most, unless a row near it plainly names the columns. */
export function findTextTop(name: string, all: CsvRow[], options: ReadOptions): Top {
  const rows = all.filter((row) => widthOf(row) > 0 && !/^sep=.?$/.test(row.cells[0]));
  const width = commonest(rows.map(widthOf).reverse()) ?? 0;
  const first = rows.find((row) => widthOf(row) >= width) ?? all[0];
  if (options.header === false) return { header: undefined, firstLine: first.at };
  // "Document" may as well be a value in a column of kinds, so below the first row one usual name is not enough.
  const isNamed = ({ at, cells }: CsvRow): boolean =>
    cells.some((cell) => isTextName(cell, options)) &&
    (at === first.at || width === 1 || cells.some((cell) => !isTextName(cell, options) && isUsualName(cell)));
  const named = rows.slice(0, headerRows).find((row) => row.at >= first.at && isNamed(row));
  const header = named ?? first;
  if (named || options.header || !header.cells.some(looksLikeData)) return { header, firstLine: header.at + 1 };
  throw invalid(
    `${name}, line ${figure(header.at)}`,
    `${quote(header.cells.join(','))} could be the columns' names or a record. Give --header or --no-header.`,
  );
}
