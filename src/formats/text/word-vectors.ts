/**
 * Lines of numbers set apart by spaces, perhaps each after a word, as GloVe and word2vec write them. The first lines give
 * the dimensions. Each line is then read from its end, because a word may hold spaces.
 */
import type { ImportRecord } from '../../database/api/types.js';
import { OnyxError, quote } from '../../errors.js';
import type { Input } from '../input.js';
import { Notes } from '../notes.js';
import { cutOff, EmptyFile, figure, invalid, located } from '../problems.js';
import { checkDimensions, type Table } from '../table/table.js';
import { toId } from '../table/values.js';
import { numberIn, toVector } from '../table/vector-cell.js';
import { leadsWithIds } from '../table/vector-column.js';
import type { ReadOptions } from '../types.js';
import { isFence, type Line, linesOf, openText } from './lines.js';

/** GloVe's lines of a word and its numbers; word2vec's, under a line with the two counts; or just numbers. */
interface Layout {
  /** The last line that is not data. */
  skipped: number;
  rows: number | undefined;
  dimensions: number;
  hasWords: boolean;
}

export async function openWordVectors(input: Input, options: ReadOptions): Promise<Table> {
  const { name } = input;
  const text = await openText(input, options);
  const notes = new Notes();
  const layout = layoutOf(name, await firstLines(linesOf(name, text('preview'))), options, notes);
  const { rows, dimensions, hasWords } = layout;
  checkDimensions(name, dimensions);
  async function* batches(): AsyncGenerator<ImportRecord[]> {
    let count = 0;
    for await (const lines of linesOf(name, text('read'))) {
      const records = lines
        .filter((line) => line.at > layout.skipped && !isFence(line.text))
        .map((line) => recordOf(name, line, layout));
      count += records.length;
      yield options.idColumn === 'none' && hasWords
        ? records.map(({ id, vector }) => ({ vector, metadata: { word: id } }))
        : records;
    }
    if (rows === undefined || count === rows) return;
    const detail = `its first line promises ${figure(rows)} rows, but it holds ${figure(count)}`;
    throw count < rows ? cutOff(name, detail) : invalid(name, `${detail}. Correct or remove that line.`);
  }
  const words = hasWords ? ['word'] : [];
  const columns = options.idColumn === 'none' ? { metadata: words } : { id: words[0], metadata: [] };
  return { format: 'text', rows, dimensions, columns, bare: !hasWords, notes, batches };
}

async function firstLines(batches: AsyncIterable<Line[]>): Promise<Line[]> {
  const lines: Line[] = [];
  let size = 0;
  for await (const batch of batches) {
    for (const line of batch.filter(({ text }) => !isFence(text))) {
      size += line.text.length;
      if (lines.push(line) >= 200 || (size > 2 ** 22 && lines.length > 2)) return lines;
    }
  }
  return lines;
}

/** Only spaces and tabs set fields apart: GloVe has words that are other kinds of white space. */
function fieldsOf(text: string): string[] {
  return text.split(/[ \t]+/).filter((field) => field !== '');
}

function isNumber(field: string): boolean {
  return numberIn(field, true) !== undefined;
}

function layoutOf(name: string, lines: Line[], options: ReadOptions, notes: Notes): Layout {
  if (lines.length === 0) throw new EmptyFile(name);
  const all = lines.map((line) => fieldsOf(line.text));
  const isData = (fields: string[]): boolean => fields.filter(isNumber).length * 2 >= fields.length;
  const first = all.findIndex(
    (fields, index) => isData(fields) && (fields.length > 3 || !isTitle(fields, all[index + 1])),
  );
  if (first < 0) throw invalid(name, 'it holds no vectors: no line is a word followed by numbers.');
  if (first > 0) notes.add(`Skipped what stands above line ${lines[first].at}: ${quote(lines[0].text)}.`);
  const [counts, next] = all.slice(first);
  const isHeader = counts.length === 2 && counts.every((field) => /^\d+$/.test(field));
  if (isHeader && !next && Number(counts[0]) === 0) throw new EmptyFile(name);
  if (isHeader && next && (next.length > 2 || !isNumber(next[0]))) {
    const [rows, dimensions] = counts.map(Number);
    return {
      skipped: lines[first].at,
      rows,
      dimensions,
      hasWords: next.length !== dimensions || !isNumber(next[0]),
    };
  }
  const data = all.slice(first);
  const hasWords =
    options.idColumn === 'word' ||
    data.filter(([field]) => !isNumber(field)).length * 4 >= data.length ||
    (options.idColumn === undefined && leadsWithIds(name, data, 'word'));
  const wordFields = hasWords
    ? Math.max(
        1,
        counts.findIndex((field, index) => index > 0 && isNumber(field)),
      )
    : 0;
  const alike = data.filter((fields) => fields.length === counts.length).length * 2 > data.length;
  const dimensions = counts.length - (alike ? Math.min(1, wordFields) : wordFields);
  return { skipped: lines[first].at - 1, rows: undefined, dimensions, hasWords };
}

/** Such as "Export 2024": a few words with no fraction, above longer lines. */
function isTitle(fields: string[], next: string[] | undefined): boolean {
  return !isNumber(fields[0]) && !fields.some((field) => /\d\.\d/.test(field)) && (next?.length ?? 0) > fields.length;
}

function recordOf(name: string, { at, text }: Line, { dimensions, hasWords }: Layout): ImportRecord {
  try {
    const fields = fieldsOf(text);
    const surplus = fields.length - dimensions;
    // A word may hold spaces, but a number at its end more likely belongs to a vector that is too long.
    if (hasWords ? surplus < 1 || (surplus > 1 && isNumber(fields[surplus - 1])) : surplus !== 0) {
      const found = figure(fields.length - (hasWords ? 1 : 0));
      throw new OnyxError(
        'INVALID_ARGUMENT',
        `its vector has ${found} dimensions, not ${figure(dimensions)}. All must be alike.`,
      );
    }
    const vector = toVector(fields.slice(surplus), true);
    if (!hasWords) return { vector };
    const end = fields.slice(0, surplus).reduce((from, field) => text.indexOf(field, from) + field.length, 0);
    return { id: toId(text.slice(text.indexOf(fields[0]), end), true), vector };
  } catch (error) {
    throw located(`${name}, line ${figure(at)}`, error);
  }
}
