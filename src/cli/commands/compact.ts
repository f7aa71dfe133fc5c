import type { Command } from 'commander';
import { type AdministrationFlags, addTarget, administer, collectionsOf, targetOf } from '../administration.js';
import { visitEach } from '../each-collection.js';
import { addExamples } from '../options/arguments.js';
import { printable, printJson, printLine } from '../output/output.js';
import { formatDuration } from '../output/units.js';

export function addCompactCommand(program: Command): void {
  const command = program
    .command('compact')
    .summary('fold the log into a new snapshot')
    .description(
      'Fold the log into a new snapshot, and free the slots of deleted records. Writes also do this when due.',
    )
    .option('--json', 'print one line for each collection')
    .action(() => compact(command, command.opts()));
  addTarget(command, { usage: '[collection]', description: 'the collection (default: all)' });
  addExamples(command, 'onyx compact ./data notes', 'onyx compact --url http://127.0.0.1:6333');
}

async function compact(command: Command, flags: AdministrationFlags): Promise<void> {
  const target = targetOf(command);
  await administer(target, flags, async (administration) => {
    const timed = async (name: string): Promise<number> => {
      const startedAt = performance.now();
      await administration.compact(name);
      return performance.now() - startedAt;
    };
    await visitEach(await collectionsOf(target, administration), timed, (elapsed, name) =>
      flags.json
        ? printJson({ collection: name, seconds: Math.round(elapsed) / 1000 })
        : printLine(`Compacted "${printable(name)}" in ${formatDuration(elapsed)}.`),
    );
  });
}
