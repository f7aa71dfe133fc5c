import type { Command } from 'commander';
import { type AdministrationFlags, addTarget, administer, targetOf } from '../administration.js';
import { UsageError } from '../failure.js';
import { addExamples } from '../options/arguments.js';
import { printable, printJson, printLine } from '../output/output.js';

export function addBackupCommand(program: Command): void {
  const command = program
    .command('backup')
    .summary('copy all collections, encrypted, to back them up or to restore them')
    .description(
      'Copy all collections as of one moment, and verify the copy. It is a database like any other, under the same ' +
        'key. To restore it, back it up in turn with --no-anchor, and open that copy once with --accept-rollback.',
    )
    .option('--incremental', 'bring an earlier backup there up to date, by copying only what it lacks')
    .option('--json', 'print the result as JSON')
    .action(() => backUp(command, command.opts()));
  addTarget(command, {
    usage: '<destination>',
    description: "a new or empty directory, or s3://bucket/prefix; with --url, a name under the server's --backup-dir",
  });
  addExamples(
    command,
    'onyx backup ./data ./backups/monday',
    'onyx backup ./data s3://my-bucket/backup --incremental',
    'onyx backup s3://my-bucket/backup ./restored --no-anchor && onyx verify ./restored --accept-rollback',
    'onyx backup --url http://127.0.0.1:6333 monday',
  );
}

async function backUp(command: Command, flags: AdministrationFlags & { incremental?: boolean }): Promise<void> {
  const target = targetOf(command);
  const destination = target.operand;
  if (destination === undefined) throw new UsageError("Name the backup's destination.");
  const directory = await administer(target, flags, (administration) =>
    administration.backup(destination, { incremental: flags.incremental }),
  );
  await (flags.json
    ? printJson({ directory })
    : printLine(`Backed up to ${printable(directory)}, and verified the copy.`));
}
