import type { Command } from 'commander';
import { OnyxError } from '../../index.js';
import { addExamples } from '../options/arguments.js';
import type { OpenFlags } from '../options/open.js';
import { printJson, printLine } from '../output/output.js';
import { printRecord, toJson } from '../output/record-output.js';
import { shorten } from '../output/table.js';
import { addReach, type Place, withReached } from '../reach.js';

interface Flags extends OpenFlags {
  vector: boolean;
  json?: boolean;
}

export function addGetCommand(program: Command): void {
  const command = program
    .command('get')
    .description('print records by id')
    .argument('<dir>', 'the database directory')
    .argument('<collection>', 'the collection')
    .argument('<ids...>', 'the ids; put "--" before any that begins with "-"')
    .option('--no-vector', 'leave out the vectors')
    .option('--json', 'print one line for each record');
  addExamples(addReach(command, get), 'onyx get ./data notes note-17 note-18 --json');
}

async function get(place: Place, name: string, ids: string[], flags: Flags): Promise<void> {
  const records = await withReached(place, name, flags, (collection) =>
    collection.get(ids, { withVector: flags.vector }),
  );
  for (const [index, record] of records.filter((found) => found !== undefined).entries()) {
    if (!flags.json && index > 0) await printLine('');
    await (flags.json ? printJson(toJson(record)) : printRecord(record));
  }
  const missing = ids.filter((_, index) => records[index] === undefined).map((id) => `"${id}"`);
  if (missing.length > 0) {
    const list = shorten(missing.join(', '), 500);
    throw new OnyxError('NOT_FOUND', `"${name}" has no record with the id${missing.length > 1 ? 's' : ''} ${list}.`);
  }
}
