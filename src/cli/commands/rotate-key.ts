import type { Command } from 'commander';
import { addTarget, targetOf } from '../administration.js';
import { addNewKeyOptions, changeKey, type NewKeyFlags } from '../keys/key-change.js';
import { addExamples } from '../options/arguments.js';
import { printJson, printLine, say } from '../output/output.js';

interface Flags extends NewKeyFlags {
  rewrite: boolean;
  json?: boolean;
}

export function addRotateKeyCommand(program: Command): void {
  const command = program
    .command('rotate-key')
    .summary('rewrite everything under a new master key')
    .description(
      'Rewrite everything under a new master key. Once the old key is destroyed, deleted records are erased for ' +
        'good. It is safe to interrupt: keep both keys, and run the same command again.',
    );
  addNewKeyOptions(command)
    .option('--no-rewrite', "only wrap the collections' keys anew, which is no help if the old key has leaked")
    .option('--json', 'print the result as JSON')
    .action(() => rotateKey(command, command.opts()));
  addExamples(
    addTarget(command),
    'onyx keygen new.key && onyx rotate-key ./data --key-file old.key --new-key-file new.key',
  );
}

async function rotateKey(command: Command, flags: Flags): Promise<void> {
  const { rewrite } = flags;
  const changed = await changeKey(targetOf(command).place, flags, {
    locally: (database, key) => database.rotateKey(key, { rewrite }).then(() => true),
    remotely: (server, key) => server.rotateKey(key, rewrite).then(() => true),
  });
  if (flags.json) await printJson({ rotated: changed ?? false });
  else
    await printLine(
      changed ? 'The database now opens with the new key alone.' : 'The database already has the new key.',
    );
  say('Earlier backups still need the old key. Make a new backup before you destroy it.');
}
