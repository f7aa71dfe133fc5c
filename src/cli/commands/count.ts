import type { Command } from 'commander';
import type { Filter } from '../../index.js';
import { addExamples, parseJsonObject } from '../options/arguments.js';
import type { OpenFlags } from '../options/open.js';
import { printJson } from '../output/output.js';
import { addReach, type Place, withReached } from '../reach.js';

interface Flags extends OpenFlags {
  filter?: Filter;
  json?: boolean;
}

export function addCountCommand(program: Command): void {
  const command = program
    .command('count')
    .description('print how many records there are')
    .argument('<dir>', 'the database directory')
    .argument('<collection>', 'the collection')
    .option('--filter <json>', 'only records that match', parseJsonObject)
    .option('--json', 'print the result as a JSON object');
  addExamples(addReach(command, countRecords), `onyx count ./data notes --filter '{"user": "ann"}'`);
}

async function countRecords(place: Place, name: string, _rest: string[], flags: Flags): Promise<void> {
  const count = await withReached(place, name, flags, (collection) => collection.count(flags.filter));
  await printJson(flags.json ? { count } : count);
}
