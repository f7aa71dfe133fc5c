/**
 * JSON and JSON Lines, read alike, since files often have the other's extension. Records that follow one another or stand
 * in an array are streamed. A file that is one object is parsed whole, and json-document.ts finds the records in it.
 */
import { quote } from '../../errors.js';
import type { Input } from '../input.js';
import { Notes } from '../notes.js';
import { figure, invalid } from '../problems.js';
import { isUsualName } from '../table/names.js';
import { objectOf } from '../table/nested.js';
import { type Row, type RowSource, rowTable, takeSample } from '../table/rows.js';
import type { Table } from '../table/table.js';
import { isPlainObject } from '../table/values.js';
import { listLength } from '../table/vector-cell.js';
import type { ReadOptions, TableOptions } from '../types.js';
import { recordsIn } from './json-document.js';
import { JsonSplitter } from './json-splitter.js';
import { type Line, openText } from './lines.js';
import { parseJson } from './literals.js';
import { embeddingRows, isBatchReply } from './openai-batch.js';

const justVector = ['vector'];

export async function openJson(input: Input, options: TableOptions): Promise<Table> {
  const { name } = input;
  const text = await openText(input, options);
  const splitter = new JsonSplitter(name);
  const sample = await takeSample(rowsOf(name, splitter, text('preview')));
  const rows = (): AsyncIterable<Row[]> => rowsOf(name, new JsonSplitter(name), text('read'));
  const format = splitter.wrapped ? 'json' : 'jsonl';
  const source = { name, format, unit: 'line', count: undefined, notes: new Notes(), rows } as const;
  if (sample.length > 0 && isBatchReply(sample[0])) return batchTable(source, sample, options);
  const isOneObject = sample.length === 1 && !splitter.wrapped && sample[0].names !== justVector;
  const hasText = ({ names, cells }: Row): boolean =>
    names.some((key, at) => typeof cells[at] === 'string' && (isUsualName(key, 'text') || key === options.textColumn));
  const isTextRecord = isOneObject && options.textOnly && options.dataset === undefined && hasText(sample[0]);
  const records = isOneObject && !isTextRecord ? recordsIn(name, objectOf(sample[0]), options) : undefined;
  if (records) return documentTable(name, records, options);
  return { ...rowTable(source, sample, options), bare: sample.every((row) => row.names === justVector) };
}

/** A caller who names other columns gets the replies as they stand. */
function batchTable(source: RowSource, sample: Row[], given: ReadOptions): Table {
  const options = { ...given, idColumn: given.idColumn ?? 'custom_id' };
  const usual = !options.vectorColumn && !options.textColumn && ['custom_id', 'none'].includes(options.idColumn);
  if (!usual) return rowTable(source, sample, options);
  source.notes.add('This is the output of a batch of requests. Only custom_id and the embeddings are taken.');
  const unwrap = (batch: Row[]): Row[] => batch.flatMap((row) => embeddingRows(source.name, row, source.notes));
  async function* rows(): AsyncGenerator<Row[]> {
    for await (const batch of source.rows()) yield unwrap(batch);
  }
  return rowTable({ ...source, rows }, unwrap(sample), options);
}

async function documentTable(name: string, records: unknown[], options: ReadOptions): Promise<Table> {
  async function* rows(): AsyncGenerator<Row[]> {
    let names = justVector;
    for (let first = 0; first < records.length; first += 1000) {
      yield records.slice(first, first + 1000).map((record, index) => {
        const row = rowOf(record, first + index + 1, 0, names);
        names = row.names;
        return row;
      });
    }
  }
  return rowTable(
    { name, format: 'json', unit: 'record', count: records.length, notes: new Notes(), rows },
    await takeSample(rows()),
    options,
  );
}

async function* rowsOf(name: string, splitter: JsonSplitter, chunks: AsyncIterable<string>): AsyncGenerator<Row[]> {
  let names = justVector;
  const toRow = (record: Line): Row => {
    const row = rowOf(parseRecord(name, record), record.at, record.text.length, names);
    names = row.names;
    return row;
  };
  for await (const chunk of chunks) yield splitter.push(chunk).map(toRow);
  yield splitter.finish().map(toRow);
}

function parseRecord(name: string, { at, text }: Line): unknown {
  try {
    return parseJson(text);
  } catch (error) {
    // NumPy prints a vector with no commas.
    if (listLength(text) > 0) return text;
    const reason = (error as Error).message.replace(/ at position \d+$/, '');
    throw invalid(
      `${name}, line ${figure(at)}`,
      `the record that begins here is not valid JSON: ${quote(reason)}. Correct or remove it.`,
    );
  }
}

/** Rows with the same keys share one array of names, so that their columns are located once. */
function rowOf(value: unknown, at: number, size: number, namesBefore: string[]): Row {
  if (!isPlainObject(value)) return { at, size, names: justVector, cells: [value] };
  const keys = Object.keys(value);
  const same =
    namesBefore !== justVector &&
    keys.length === namesBefore.length &&
    keys.every((key, index) => key === namesBefore[index]);
  return { at, size, names: same ? namesBefore : keys, cells: Object.values(value) };
}
