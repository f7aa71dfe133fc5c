/**
 * Vectors whose labels are in a file of their own, as TensorBoard's projector keeps them. The labels are a line for each
 * vector, with tabs between cells. Several columns have a header, and a single one has none.
 *
 * The projector's `.bytes` file is bare little-endian float32 with no header, so the count of labels gives its shape.
 */
import { isUtf8 } from 'node:buffer';
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { quote } from '../errors.js';
import { fits } from './binary/detect-bare.js';
import { matrixTable, rowBlocks } from './binary/matrix.js';
import { decodeNumbers, type Numbers } from './binary/numbers.js';
import { extensionOf, glimpseAt, signedFormat } from './detect.js';
import { type Input, openInput } from './input.js';
import { openTable } from './open-table.js';
import { figure, invalid } from './problems.js';
import { isUsualName } from './table/names.js';
import { type Row, rowTable, takeSample } from './table/rows.js';
import type { Table } from './table/table.js';
import { type Line, linesOf, openText } from './text/lines.js';
import type { ReadOptions, Source } from './types.js';

interface Labels {
  name: string;
  first: Line;
  /** The lines that are not blank, a header among them. */
  count: number;
  lines(): AsyncGenerator<Line>;
}

/** The vectors' column among the labels', under a name that no cell of a TSV header can have. */
const vectorColumn = '\tvector';
const quotedCell = /^".*"$/s;

/** A `.bytes` file and a `.tsv` file that are named together are one source and its labels. */
export function pairLabels(sources: readonly Source[], options: ReadOptions): [readonly Source[], ReadOptions] {
  const [bytes, labels] = ['bytes', 'tsv'].map((extension) =>
    sources.find((source): source is string => typeof source === 'string' && extensionOf(source) === extension),
  );
  const isPair = sources.length === 2 && bytes && labels && options.labels === undefined && !options.format;
  return isPair ? [[bytes], { ...options, labels }] : [sources, options];
}

/** Opens any file of vectors, with its labels if it has a file of them. */
export async function openLabelled(input: Input, options: ReadOptions): Promise<Table> {
  const isTensor = options.format === undefined && (await isProjectorTensor(input));
  if (!isTensor && options.labels === undefined) return openTable(input, options);
  const labels = await openLabels(options.labels ?? labelsBeside(input.name), options);
  // The vectors are read once with the first labels, to tell the columns, and then again.
  if (!input.rereadable) await input.hold();
  if (!isTensor) {
    const { format, dataset, vectorColumn, encoding, purpose } = options;
    const table = await openTable(input, { format, dataset, vectorColumn, encoding, purpose });
    if (!table.bare) throw invalid(input.name, 'it has ids or other columns of its own. Leave out --labels.');
    const hasHeader = options.header ?? (hasColumns(labels) || labels.count - 1 === table.rows);
    return joined(input.name, table, labels, hasHeader, options);
  }
  const bytes = input.size ?? (await input.hold()).length;
  const hasHeader = options.header ?? (hasColumns(labels) || singleColumnHasHeader(labels, bytes / 4));
  return joined(input.name, tensorTable(input, bytes, labels, hasHeader), labels, hasHeader, options);
}

/** Other programs also use the extension, for text and for formats that have a header. */
async function isProjectorTensor(input: Input): Promise<boolean> {
  if (extensionOf(input.name) !== 'bytes') return false;
  const glimpse = await glimpseAt(input);
  const { head } = glimpse;
  const isText = !head.includes(0) && isUtf8(head.subarray(0, head.lastIndexOf('\n') + 1 || undefined));
  return !isText && !signedFormat(head) && !(['fbin', 'fvecs', 'bvecs'] as const).some((bare) => fits(glimpse, bare));
}

function labelsBeside(path: string): string {
  const stem = basename(path).replace(/\.bytes(\.gz)?$/i, '');
  const stems = [
    stem,
    ...['labels', 'metadata'].flatMap((word) => [stem.replace(/tensors?/, word), `${stem}_${word}`, word]),
  ];
  const found = [...new Set(stems)].map((name) => join(dirname(path), `${name}.tsv`)).filter(existsSync);
  if (found.length === 1) return found[0];
  throw invalid(
    path,
    "the projector's format does not give the vectors' length. Name its TSV of labels with --labels.",
  );
}

async function openLabels(path: string, options: ReadOptions): Promise<Labels> {
  const input = await openInput(path, options.signal);
  if (!input.rereadable) await input.hold();
  const text = await openText(input, options);
  async function* written(): AsyncGenerator<Line> {
    for await (const batch of linesOf(path, text('read'))) yield* batch;
  }
  let first: Line | undefined;
  let count = 0;
  // R quotes every name and every string. A quote in only some of the lines is part of its label.
  let isQuoted = true;
  for await (const line of written()) {
    if (isQuoted) {
      const marks = line.text.split('\t').map((cell) => quotedCell.test(cell));
      isQuoted = first ? marks.includes(true) : !marks.includes(false);
    }
    first ??= line;
    count++;
  }
  if (!first) throw invalid(path, 'it holds no labels.');
  if (!isQuoted) return { name: path, first, count, lines: written };
  async function* lines(): AsyncGenerator<Line> {
    for await (const line of written()) yield unquoted(line);
  }
  return { name: path, first: unquoted(first), count, lines };
}

/** Inside quotes, R escapes a quote with a backslash, and other programs double it. */
function unquoted({ at, text }: Line): Line {
  const cells = text
    .split('\t')
    .map((cell) => (quotedCell.test(cell) ? cell.slice(1, -1).replace(/["\\]"/g, '"') : cell));
  return { at, text: cells.join('\t') };
}

function hasColumns({ first }: Labels): boolean {
  return first.text.includes('\t');
}

/** People put a header above a single column anyway. Counting it as a label would cut the vectors at wrong places. */
function singleColumnHasHeader({ name, first, count }: Labels, values: number): boolean {
  const isName = isUsualName(first.text) || /^(labels?|names?|title|class)$/i.test(first.text.trim());
  if (!isName || values % (count - 1) !== 0) return false;
  if (values % count !== 0) return true;
  throw invalid(name, `${quote(first.text)} could be the column's name or a label. Give --header or --no-header.`);
}

function tensorTable(input: Input, bytes: number, labels: Labels, hasHeader: boolean): Table {
  const rows = labels.count - Number(hasHeader);
  const width = bytes / 4 / rows;
  if (!Number.isInteger(width)) {
    const cause = `its ${figure(bytes)} bytes do not divide into float32 vectors for the ${figure(rows)} labels of ${labels.name}.`;
    throw invalid(input.name, `${cause} One file is cut off, or a label is blank.`);
  }
  async function* blocks(): AsyncGenerator<Numbers> {
    for await (const block of rowBlocks(input, { headerBytes: 0, rowBytes: 4 * width, rows }))
      yield decodeNumbers(block, 'f4');
  }
  const table = matrixTable(input.name, 'tsv', { rows, width, blocks });
  table.notes.add(`${labels.name} has ${figure(rows)} labels, which makes each vector ${figure(width)} numbers long.`);
  return { ...table, variant: 'TensorBoard projector' };
}

async function joined(
  name: string,
  table: Table,
  labels: Labels,
  hasHeader: boolean,
  options: ReadOptions,
): Promise<Table> {
  const count = labels.count - Number(hasHeader);
  const names = [vectorColumn, ...columnNames(labels, hasHeader)];
  const mismatch = (): Error =>
    invalid(
      labels.name,
      `it has ${figure(count)} labels, but ${name} has another number of vectors. Each needs one line, and only a table with tabs has a header.`,
    );
  if (table.rows !== undefined && table.rows !== count) throw mismatch();
  async function* rows(): AsyncGenerator<Row[]> {
    const lines = labels.lines();
    try {
      if (hasHeader) await lines.next();
      for await (const batch of table.batches()) {
        const rows: Row[] = [];
        for (const { vector } of batch) {
          const { done, value: line } = await lines.next();
          if (done) throw mismatch();
          const cells = [vector, ...cellsOf(labels.name, line, names.length - 1)];
          rows.push({ at: line.at, names, cells, size: vector.length * 4 + line.text.length });
        }
        yield rows;
      }
      if (!(await lines.next()).done) throw mismatch();
    } finally {
      await lines.return(undefined);
    }
  }
  const source = {
    name: labels.name,
    format: 'tsv',
    unit: 'line',
    count,
    notes: table.notes,
    headerless: !hasHeader,
    rows,
  } as const;
  const result = rowTable(source, await takeSample(rows()), { ...options, vectorColumn });
  const { format, variant, metric } = table;
  return { ...result, format, variant, metric, columns: { ...result.columns, vector: table.columns.vector } };
}

function columnNames({ name, first }: Labels, hasHeader: boolean): string[] {
  const cells = first.text.split('\t').map((cell) => cell.trim());
  if (!hasHeader) return cells.length === 1 ? ['label'] : cells.map((_, index) => `column${index + 1}`);
  const twice = cells.find((cell, index) => cells.indexOf(cell) !== index);
  if (twice === undefined) return cells;
  throw invalid(`${name}, line ${figure(first.at)}`, `two columns are named ${quote(twice)}. Rename one.`);
}

/** An editor may have trimmed the tabs before empty cells at the end of a line. */
function cellsOf(name: string, { at, text }: Line, width: number): string[] {
  const cells = text.split('\t');
  if (cells.slice(width).every((cell) => cell === ''))
    return Array.from({ length: width }, (_, index) => cells[index] ?? '');
  const cause = `it has ${figure(cells.length)} cells, but the table has ${figure(width)} columns.`;
  throw invalid(`${name}, line ${figure(at)}`, `${cause} A label cannot hold a tab.`);
}
