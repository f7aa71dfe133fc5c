/**
 * CSV and TSV. The start of the file is previewed to find the delimiter (csv-rows.ts), the header (csv-header.ts) and the
 * columns. The whole is then streamed, and a row that does not fit the table is refused.
 */
import { quote } from '../../errors.js';
import { csvHeader, isGuarded } from '../export/text.js';
import type { Input } from '../input.js';
import { Notes } from '../notes.js';
import { EmptyFile, figure, invalid } from '../problems.js';
import { type Row, rowTable, takeSample } from '../table/rows.js';
import type { Table } from '../table/table.js';
import { numberIn } from '../table/vector-cell.js';
import type { TableOptions } from '../types.js';
import { findTop, type Top } from './csv-header.js';
import { type CsvRow, commonest, csvRows, dialectOf } from './csv-rows.js';
import { findTextTop, isTextName } from './csv-text-header.js';
import { openText, type Text } from './lines.js';

const guardedNote =
  'Some cells begin with an apostrophe, which a CSV export adds to what looks like a formula. They are kept as written. ' +
  'JSON Lines and Parquet bring records back exactly.';

export async function openCsv(input: Input, options: TableOptions): Promise<Table> {
  const { name } = input;
  const text = await openText(input, options);
  const head = await headOf(text);
  // A lone column of text has no delimiter, whatever marks its sentences hold.
  const isLoneText = options.textOnly && isTextName(/[^\r\n]+/.exec(head)?.[0].replaceAll('"', '') ?? '', options);
  const dialect = isLoneText ? { delimiter: '\0', spaced: false } : dialectOf(head);
  const start = await takeSample(csvRows(name, text('preview'), dialect));
  if (start.length === 0) throw new EmptyFile(name);
  const first = start.slice(0, 60);
  const top = options.textOnly ? findTextTop(name, first, options) : findTop(name, first, options.header);
  const body = start.filter((row) => row.at >= top.firstLine);
  const names = namesOf(name, top, body);
  const toRow = (row: CsvRow): Row => ({ ...row, names, cells: toWidth(name, row, names.length) });
  // Files that were joined end to end repeat their header.
  const isData = ({ at, cells }: CsvRow): boolean =>
    at >= top.firstLine &&
    !(
      cells.length > 1 &&
      top.header?.cells.every((cell, index) => cell === cells[index]) &&
      /[a-z]/i.test(cells.join())
    );
  const header = top.header;
  const isOurExport = `${names.join()}\r\n` === csvHeader;
  async function* rows(): AsyncGenerator<Row[]> {
    const checkNotTotal = totalGuard(name);
    for await (const batch of csvRows(name, text('read'), dialect)) {
      const data = batch.filter(isData);
      data.forEach(checkNotTotal);
      if (isOurExport && data.some(({ cells }) => cells.some(isGuarded))) notes.add(guardedNote);
      yield data.map(toRow);
    }
  }
  const titled = start[0] !== header && start[0].at < top.firstLine;
  const notes = new Notes();
  if (titled)
    notes.add(
      `Skipped what stands above line ${header?.at ?? top.firstLine}: ${quote(start[0].cells.join(' ').trim())}.`,
    );
  const format = dialect.delimiter === '\t' && names.length > 1 ? 'tsv' : 'csv';
  const style = { delimiter: dialect.delimiter, decimalComma: dialect.delimiter !== ',', headerless: !header };
  return rowTable(
    { name, format, unit: 'line', count: undefined, notes, rows, ...style },
    body.filter(isData).map(toRow),
    options,
  );
}

/** Whole lines from the start, enough for several of the longest rows. */
async function headOf(text: Text): Promise<string> {
  let head = '';
  for await (const chunk of text('preview')) {
    head += chunk;
    if (head.length < 2 ** 20) continue;
    return head.slice(0, Math.max(head.lastIndexOf('\n', 2 ** 20), head.lastIndexOf('\r', 2 ** 20), 0) || 2 ** 20);
  }
  return head;
}

function namesOf(file: string, { header }: Top, body: CsvRow[]): string[] {
  const used = (cells: string[]): number => cells.findLastIndex((cell) => cell.trim() !== '') + 1;
  const usualWidth = commonest(body.map(({ cells }) => used(cells))) ?? 0;
  if (!header) return Array.from({ length: usualWidth }, (_, index) => `column${index + 1}`);
  const given = header.cells.map((cell, index) => (index === 0 ? cell.replace(/^# ?/, '') : cell).trim());
  // R writes no name above its row labels.
  const labelled =
    body.length > 0 &&
    body.every(({ cells }) => used(cells) === given.length + 1) &&
    new Set(body.map(({ cells }) => cells[0])).size === body.length;
  const names = (labelled && /^(V1|X1?|1)$/.test(given[0]) ? ['', ...given] : given).slice(
    0,
    Math.max(used(given) + 1, usualWidth),
  );
  if (names.length > usualWidth && names.at(-1) === '') names.pop();
  const seen = new Set<string>();
  return names.map((cell, index) => {
    const name = cell === '' && index > 0 ? `column${index + 1}` : cell;
    if (seen.has(name))
      throw invalid(`${file}, line ${figure(header.at)}`, `two columns are named ${quote(name)}. Rename one.`);
    seen.add(name);
    return name;
  });
}

/** A row of totals would pass for a vector. "Total" is a word like any other, so the sum must agree as well. */
function totalGuard(file: string): (row: CsvRow) => void {
  let sum = 0;
  let rows = 0;
  return ({ at, cells }) => {
    const value = numberIn(cells[cells.length >> 1], true) ?? NaN;
    if (
      rows++ >= 2 &&
      /^\s*((grand )?totals?|sum)\s*$/i.test(cells[0]) &&
      Math.abs(value - sum) < 1e-5 * Math.abs(sum)
    ) {
      throw invalid(`${file}, line ${figure(at)}`, 'it is a row of totals, not a record. Remove it.');
    }
    sum += value;
  };
}

/** Spreadsheets add empty cells at the end of a row. Any other difference means that cells have slipped. */
function toWidth(file: string, { at, cells }: CsvRow, width: number): string[] {
  if (cells.length === width) return cells;
  if (cells.length > width && cells.slice(width).every((cell) => cell.trim() === '')) return cells.slice(0, width);
  const remedy =
    cells.length > width ? 'Put quotes around a cell that holds the delimiter.' : 'Complete or remove the row.';
  throw invalid(
    `${file}, line ${figure(at)}`,
    `it has ${figure(cells.length)} cells, but the table has ${figure(width)} columns. ${remedy}`,
  );
}
