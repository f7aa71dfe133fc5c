/** Finds a file's delimiter, and splits its text into rows of cells with csv-parse. */
import { CsvError, Parser } from '../../bundled/csv-parse.js';
import { fileLimits } from '../limits.js';
import { figure, invalid, tooLarge } from '../problems.js';
import { countLines, isFence, lineTooLong } from './lines.js';

export interface Dialect {
  delimiter: string;
  /** Whether a space follows each delimiter, and so is no part of the next cell. */
  spaced: boolean;
}

export interface CsvRow {
  at: number;
  cells: string[];
  size: number;
}

/** In order of preference: a comma is often inside the cells of a file that uses one of the others. */
const delimiters = ['\t', ';', ',', '|'];

/** The delimiter is the one whose count, outside quotes and brackets, is the same in the most lines. */
export function dialectOf(head: string): Dialect {
  const lines = head
    .replace(/(?<=^|[,;\t| ])"[^"]*(?:""[^"]*)*(?:"|$(?![\r\n]))|\[[^[\]"]*\]/gm, '_')
    .split(/\r\n|\n|\r/, 200)
    .filter((line) => /\S/.test(line));
  const declared = /^sep=(.)\s*$/.exec(lines[0] ?? '')?.[1];
  const agreement = delimiters.map((delimiter) => {
    const counts = lines.map((line) => line.split(delimiter).length).filter((count) => count > 1);
    const usual = commonest(counts);
    return counts.filter((count) => count === usual).length;
  });
  const delimiter = declared ?? delimiters[agreement.indexOf(Math.max(...agreement))];
  const later = lines.flatMap((line) => line.split(delimiter).slice(1));
  const filled = later.filter((cell) => cell !== '');
  return {
    delimiter,
    spaced: filled.length > 0 && filled.filter((cell) => cell.startsWith(' ')).length >= 0.8 * filled.length,
  };
}

export function commonest(numbers: number[]): number | undefined {
  const counts = new Map<number, number>();
  for (const number of numbers) counts.set(number, (counts.get(number) ?? 0) + 1);
  return [...counts].sort((one, other) => other[1] - one[1])[0]?.[0];
}

/** The rows that are not blank, each with the line on which it begins. */
export async function* csvRows(
  name: string,
  chunks: AsyncIterable<string>,
  dialect: Dialect,
): AsyncGenerator<CsvRow[]> {
  const rows: CsvRow[] = [];
  // csv-parse counts a CRLF inside quotes as two lines.
  let lines = 0;
  const parser = new Parser({
    delimiter: dialect.delimiter,
    record_delimiter: ['\r\n', '\n', '\r'],
    ltrim: dialect.spaced,
    relax_quotes: true,
    relax_column_count: true,
    skip_empty_lines: true,
    max_record_size: fileLimits.lineBytes,
    ignore_last_delimiters: fileLimits.columns + 1,
    on_record: (cells: string[], { empty_lines }) => {
      const at = lines + empty_lines + 1;
      const joined = cells.join(' ');
      lines += 1 + countLines(joined);
      if (cells.length > fileLimits.columns) {
        throw tooLarge(
          `${name}, line ${figure(at)}`,
          `it has more than the limit of ${figure(fileLimits.columns)} columns.`,
        );
      }
      if (/\S/.test(joined) && !isFence(joined))
        rows.push({ at, cells: joinBrackets(cells, dialect.delimiter), size: joined.length });
      return null;
    },
  });
  parser.on('error', () => {});
  const feed = async (chunk?: string): Promise<CsvRow[]> => {
    const failure = await new Promise((done) =>
      chunk === undefined ? parser.end(done as () => void) : parser.write(chunk, done),
    );
    if (!(failure instanceof CsvError)) return failure ? Promise.reject(failure) : rows.splice(0);
    const line = lines + parser.info.empty_lines + 1;
    if (failure.code === 'CSV_MAX_RECORD_SIZE') throw lineTooLong(name, line);
    throw invalid(
      `${name}, line ${figure(line)}`,
      'a quote that opens here is never closed. The file is cut off, or the quote should be doubled.',
    );
  };
  for await (const chunk of chunks) yield await feed(chunk);
  yield await feed();
}

/** A vector that was printed with no quotes around it has been split at its commas. */
function joinBrackets(cells: string[], delimiter: string): string[] {
  const first = cells.findIndex((cell) => /^\s*\[\s*-?[\d.][\d.e+-]*$/.test(cell));
  const last = first < 0 ? -1 : cells.findIndex((cell, index) => index > first && !/^\s*-?[\d.][\d.e+-]*$/.test(cell));
  if (last < 0 || !/^\s*-?[\d.][\d.e+-]*\s*\]\s*$/.test(cells[last])) return cells;
  return cells.toSpliced(first, last - first + 1, cells.slice(first, last + 1).join(delimiter));
}
