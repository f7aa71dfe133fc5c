import type { Command } from 'commander';
import type { Filter } from '../../index.js';
import { UsageError } from '../failure.js';
import { addExamples, parseJsonObject } from '../options/arguments.js';
import { addOpenOptions, type OpenFlags } from '../options/open.js';
import { printJson, printLine } from '../output/output.js';
import { counted } from '../output/units.js';
import { withCollection } from '../session.js';

interface Flags extends OpenFlags {
  filter?: Filter;
  json?: boolean;
}

export function addDeleteCommand(program: Command): void {
  const command = program
    .command('delete')
    .summary('delete records, by id or by filter')
    .description('Delete records, by id or by filter. "onyx erase" deletes them for good.')
    .argument('<dir>', 'the database directory')
    .argument('<collection>', 'the collection')
    .argument('[ids...]', 'the ids; put "--" before any that begins with "-"')
    .option('--filter <json>', 'every record that matches', parseJsonObject)
    .option('--json', 'print the result as JSON')
    .action(deleteRecords);
  addExamples(
    addOpenOptions(command),
    'onyx delete ./data notes note-17 note-18',
    `onyx delete ./data notes --filter '{"user": "ann"}'`,
  );
}

async function deleteRecords(directory: string, name: string, ids: string[], flags: Flags): Promise<void> {
  const { filter } = flags;
  if (filter === undefined && ids.length === 0) throw new UsageError('Say what to delete: ids, or a --filter.');
  if (filter !== undefined && ids.length > 0) throw new UsageError('Give ids or a --filter, not both.');
  const deleted = await withCollection(directory, name, flags, (collection) =>
    filter ? collection.deleteWhere(filter) : collection.delete(ids),
  );
  await (flags.json ? printJson({ deleted }) : printLine(`Deleted ${counted(deleted, 'record')}.`));
}
