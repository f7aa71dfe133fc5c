import type { Command } from 'commander';
import { addExamples } from '../options/arguments.js';
import { addOpenOptions, type OpenFlags, resolveOpenOptions } from '../options/open.js';
import { addSettingOptions, type SettingFlags, settingsOf } from '../options/settings.js';
import { withOpened } from '../session.js';

interface Flags extends OpenFlags, SettingFlags {
  embed?: string;
  collection: string;
}

export function addMcpCommand(program: Command): void {
  const command = program
    .command('mcp')
    .summary('give an assistant a private memory, over the Model Context Protocol')
    .description(
      'Serve the tools remember, recall and forget over standard input and output, creating the database and the ' +
        'collection if need be. An MCP client starts this command. With no model, recall goes by keywords alone.',
    )
    .argument('<dir>', 'the database directory')
    .option('--embed <model>', "a sentence model: its name on the hub, or a folder (default: the collection's)")
    .option('--collection <name>', 'the collection of memories', 'memory')
    .action((directory: string, flags: Flags) => run(directory, flags, program.version() as string));
  command.optionsGroup('Settings of a new collection (packed, with a text index and automatic filters, by default):');
  addOpenOptions(addSettingOptions(command));
  addExamples(command, 'onyx mcp ./data --key-file onyx.key --embed Xenova/all-MiniLM-L6-v2');
}

async function run(directory: string, flags: Flags, version: string): Promise<void> {
  const options = await resolveOpenOptions(directory, flags);
  const { openMemory } = await import('../mcp/open-memory.js');
  const { serveUntilClosed } = await import('../mcp/stdio.js');
  // Clients keep standard error in a log, and progress counts real records.
  await withOpened(directory, { ...options, create: true, onProgress: undefined }, async (database) => {
    await serveUntilClosed(await openMemory(database, flags.collection, settingsOf(flags), flags.embed), version);
  });
}
