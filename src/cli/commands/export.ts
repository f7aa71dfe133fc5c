import { Writable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import type { Command } from 'commander';
import type { Filter } from '../../index.js';
import { checkDestination } from '../destination.js';
import { UsageError } from '../failure.js';
import { interrupted } from '../interrupt.js';
import { addExamples, parseJsonObject } from '../options/arguments.js';
import { chooseFormat } from '../options/file.js';
import type { OpenFlags } from '../options/open.js';
import { printable, say, write } from '../output/output.js';
import { showStep } from '../output/progress.js';
import { counted } from '../output/units.js';
import { addReach, type Place, withReached } from '../reach.js';

interface Flags extends OpenFlags {
  filter?: Filter;
  format?: string;
}

export function addExportCommand(program: Command): void {
  const command = program
    .command('export')
    .description('write the records to a file, unencrypted')
    .argument('<dir>', 'the database directory')
    .argument('<collection>', 'the collection')
    .argument('[file]', 'the file, gzipped if it ends in .gz; "-" or none for standard output')
    .option('--filter <json>', 'only records that match', parseJsonObject)
    .option('--format <format>', "jsonl, parquet, csv, npy or fbin (default: by the file's name, or jsonl)")
    .option('--json', 'the same as --format jsonl')
    .on('option:json', () => command.setOptionValue('format', 'jsonl'));
  addExamples(
    addReach(command, exportRecords),
    'onyx export ./data notes notes.parquet',
    `onyx export ./data notes ann.jsonl --filter '{"user": "ann"}'`,
    'onyx export ./data notes | head -n 3',
  );
}

async function exportRecords(place: Place, name: string, [file]: (string | undefined)[], flags: Flags): Promise<void> {
  const { exportFormatOf, exportFormats, writeRecords } = await import('../../formats/index.js');
  const path = file === '-' ? undefined : file;
  const format = chooseFormat(flags.format, exportFormats) ?? (path === undefined ? 'jsonl' : exportFormatOf(path));
  const onTerminal = path === undefined && process.stdout.isTTY;
  if (onTerminal && format !== 'jsonl' && format !== 'csv') {
    throw new UsageError(`${format} is not for a terminal. Name a file, or pipe it on.`);
  }
  if (path !== undefined) checkDestination(path, 'directory' in place ? place.directory : undefined, flags);
  const { filter } = flags;
  const vectorsOnly = format === 'npy' || format === 'fbin';
  const { rows, guardedCells } = await withReached(place, name, flags, async (collection) => {
    const { dimensions } = (await collection.info()).settings;
    // These formats begin with the count, and only a plain file can be patched afterwards.
    const count =
      vectorsOnly && (path === undefined || /\.gz$/i.test(path)) ? await collection.count(filter) : undefined;
    const onProgress = onTerminal ? undefined : (done: number): void => showStep('Exporting', done, count);
    const target = path ?? (onTerminal ? terminal() : process.stdout);
    return writeRecords(target, collection.export({ filter }), {
      format,
      dimensions,
      count,
      onProgress,
      signal: interrupted,
    });
  });
  if (path !== undefined) say(`Exported ${counted(rows, 'record')} to ${path}.`);
  if (guardedCells) {
    const change = `${counted(guardedCells, 'cell')} began like a formula, and got an apostrophe in front`;
    say(`note: ${change} so that no spreadsheet runs it. JSON Lines and Parquet keep ids and text as they are.`);
  }
  if (vectorsOnly) say(`note: ${format} holds the vectors alone. JSON Lines and Parquet keep ids, text and metadata.`);
}

/** Standard output, with stored text made harmless to the terminal. */
function terminal(): Writable {
  const decoder = new StringDecoder();
  return new Writable({
    write(chunk: Buffer, _encoding, done): void {
      write(decoder.write(chunk).split(/\r?\n/).map(printable).join('\n')).then(() => done(), done);
    },
  });
}
