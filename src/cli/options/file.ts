import { type Command, InvalidArgumentError, Option } from 'commander';
import type { ColumnType, ReadOptions, Source, VectorReader } from '../../formats/index.js';
import { UsageError } from '../failure.js';
import { interrupted } from '../interrupt.js';
import { say } from '../output/output.js';

/** What `addFileOptions` parses to. */
export interface FileFlags extends Omit<ReadOptions, 'format' | 'purpose' | 'columnTypes' | 'signal'> {
  format?: string;
  columnType?: Record<string, ColumnType>;
}

function parseColumnType(text: string, earlier: FileFlags['columnType']): FileFlags['columnType'] {
  const [, name, type] = /^(.*):(string|number|decimal-comma)$/s.exec(text) ?? [];
  if (type) return { ...earlier, [name]: type as ColumnType };
  throw new InvalidArgumentError('Give NAME:string, NAME:number or NAME:decimal-comma.');
}

/** Adds the flags that say how to read a file of vectors, where its content does not. */
export function addFileOptions(command: Command): Command {
  const options = [
    new Option('--format <format>', 'such as parquet, npy, csv, jsonl or fbin (default: told from the content)'),
    new Option('--id-column <name>', 'the column of ids, or "none" to number the records'),
    new Option('--vector-column <name>', 'the column of vectors, a path such as data[0].embedding, or FIRST..LAST'),
    new Option('--text-column <name>', 'the column of text, or "none"'),
    new Option(
      '--column-type <name:type>',
      'read a CSV column as string, number or decimal-comma; repeatable',
    ).argParser(parseColumnType),
    new Option('--labels <file>', "a TSV with a line for each vector, as TensorBoard's projector has"),
    new Option('--dataset <name>', 'the array to read from an HDF5, npz or JSON file'),
    new Option('--header', "a CSV file's first row names its columns"),
    new Option('--no-header', "a CSV file's first row is data"),
    new Option('--encoding <name>', 'for text that is not UTF-8 or UTF-16, such as windows-1252'),
  ];
  for (const option of options) command.addOption(option.helpGroup('Reading files:'));
  return command;
}

/** The choices come from a module that loads late, so commander cannot check them. */
export function chooseFormat<Format extends string>(
  given: string | undefined,
  formats: readonly Format[],
): Format | undefined {
  const format = formats.find((candidate) => candidate === given?.toLowerCase());
  if (given !== undefined && format === undefined) {
    throw new UsageError(`--format is "${given}". The formats are ${formats.join(', ')}.`);
  }
  return format;
}

export function sourceOf(path: string): Source {
  if (path !== '-') return path;
  if (process.stdin.isTTY) throw new UsageError('Standard input is a terminal. Name a file, or pipe one in.');
  return { name: 'standard input', stream: process.stdin };
}

/** The flags as the readers take them. */
export async function readOptionsOf(flags: FileFlags & Pick<ReadOptions, 'purpose'>): Promise<ReadOptions> {
  const { importFormats } = await import('../../formats/index.js');
  const { idColumn, vectorColumn, textColumn, dataset, header, encoding, purpose, labels, columnType } = flags;
  const format = chooseFormat(flags.format, importFormats);
  const columns = { idColumn, vectorColumn, textColumn, columnTypes: columnType };
  return { ...columns, format, dataset, header, encoding, purpose, labels, signal: interrupted };
}

/** Reads files of vectors, where `-` is standard input, and closes them afterwards. */
export async function withVectors<Result>(
  paths: string[],
  flags: FileFlags & Pick<ReadOptions, 'purpose'>,
  work: (reader: VectorReader) => Promise<Result>,
): Promise<Result> {
  const { openVectors } = await import('../../formats/index.js');
  const options = await readOptionsOf(flags);
  try {
    const reader = await openVectors(paths.map(sourceOf), options);
    try {
      const { notes } = reader.description;
      const early = notes.length;
      for (const note of notes) say(`note: ${note}`);
      const result = await work(reader);
      for (const note of notes.slice(early)) say(`note: ${note}`);
      return result;
    } finally {
      await reader.close();
    }
  } finally {
    // After a failure, a writer that keeps the pipe open would keep this process waiting.
    if (paths.includes('-')) process.stdin.destroy();
  }
}
