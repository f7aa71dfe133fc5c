import type { Command } from 'commander';
import { UsageError } from '../failure.js';
import { addExamples } from '../options/arguments.js';
import { addOpenOptions, type OpenFlags } from '../options/open.js';
import { printable, printJson, printLine } from '../output/output.js';
import { withDatabase } from '../session.js';

interface Flags extends OpenFlags {
  yes?: boolean;
  json?: boolean;
}

export function addDropCommand(program: Command): void {
  const command = program
    .command('drop')
    .description('delete a collection and all its records')
    .argument('<dir>', 'the database directory')
    .argument('<collection>', 'the collection')
    .option('-y, --yes', 'do not ask first')
    .option('--json', 'print the result as JSON')
    .action(drop);
  addExamples(addOpenOptions(command), 'onyx drop ./data notes --yes');
}

async function drop(directory: string, name: string, flags: Flags): Promise<void> {
  if (!flags.yes && !(process.stdin.isTTY && (await confirm(`Delete "${printable(name)}" and all its records?`)))) {
    throw new UsageError('Nothing was dropped. Dropping cannot be undone, so it needs a yes, or --yes.');
  }
  await withDatabase(directory, flags, (database) => database.dropCollection(name));
  await (flags.json ? printJson({ dropped: name }) : printLine(`Dropped "${printable(name)}".`));
}

async function confirm(question: string): Promise<boolean> {
  const { createInterface } = await import('node:readline');
  process.stderr.write(`${question} [y/N] `);
  const lines = createInterface({ input: process.stdin, terminal: false });
  const { value = '' } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  return /^y(es)?$/i.test(value.trim());
}
