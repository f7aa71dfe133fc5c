import type { Command } from 'commander';
import type { Database, Filter } from '../../index.js';
import type { Erasure } from '../../server/collections/erase.js';
import { addTarget, type Target, targetOf } from '../administration.js';
import { UsageError } from '../failure.js';
import { addNewKeyOptions, changeKey, type NewKeyFlags } from '../keys/key-change.js';
import { addExamples, collect, parseJsonObject } from '../options/arguments.js';
import { printable, printJson, printLine, say } from '../output/output.js';
import { counted } from '../output/units.js';

interface Flags extends NewKeyFlags {
  id?: string[];
  filter?: Filter;
  drop?: boolean;
  json?: boolean;
}

export function addEraseCommand(program: Command): void {
  const command = program
    .command('erase')
    .summary('delete records or a collection for good')
    .description(
      'Delete records or drop a collection, and change the master key, so that no copy which the host has kept can be ' +
        'read once the old key is destroyed. It also erases what was deleted from that collection earlier, and every ' +
        'collection that was dropped. No other is rewritten. If it is interrupted, keep both keys and run it again.',
    )
    .option('--id <id>', 'a record to delete first; repeatable', collect)
    .option('--filter <json>', 'or every record that matches', parseJsonObject)
    .option('--drop', 'or the whole collection');
  addNewKeyOptions(command)
    .option('--json', 'print the result as JSON')
    .action(() => run(targetOf(command), command.opts()));
  addExamples(
    addTarget(command, {
      usage: '[collection]',
      description: 'the collection; with none, only dropped ones are erased',
    }),
    `onyx keygen new.key && onyx erase ./data notes --filter '{"user": "ann"}' --new-key-file new.key`,
    'onyx erase --url http://127.0.0.1:6333 ann --drop --new-key-file new.key',
  );
}

function erasureOf(collection: string | undefined, { id: ids, filter, drop }: Flags): Erasure {
  const ways = [ids, filter, drop].filter(Boolean).length;
  if (ways > 1) throw new UsageError('Give one of --id, --filter and --drop, not several.');
  if (ways > 0 && collection === undefined) throw new UsageError('Name the collection to erase from.');
  return { collection, ids, filter, drop };
}

async function eraseLocally(database: Database, erasure: Erasure, newKey: Uint8Array): Promise<number> {
  // The library's own error says more of a missing collection than Qdrant's wording does.
  if (erasure.collection !== undefined) await database.collection(erasure.collection);
  const { erase } = await import('../../server/collections/erase.js');
  const { ServedCollections } = await import('../../server/collections/served-collections.js');
  return erase({ database, collections: new ServedCollections(database) }, erasure, newKey);
}

function outcomeOf({ collection = '', ids, filter, drop }: Erasure, deleted: number): string {
  if (drop) return `Dropped "${printable(collection)}". `;
  return ids || filter ? `Deleted ${counted(deleted, 'record')}. ` : '';
}

async function run({ place, operand }: Target, flags: Flags): Promise<void> {
  const erasure = erasureOf(operand, flags);
  const deleted = await changeKey(place, flags, {
    locally: (database, key) => eraseLocally(database, erasure, key),
    remotely: (server, key) => server.erase(erasure, key),
  });
  if (deleted === undefined) {
    throw new UsageError(
      'The database already has the new key, so this run erased nothing. If it repeats one that was interrupted, that ' +
        'one is complete. Otherwise open with the new key, and make another.',
    );
  }
  if (flags.json) await printJson({ deleted, dropped: flags.drop ? operand : undefined });
  else await printLine(`${outcomeOf(erasure, deleted)}The database now opens with the new key alone.`);
  say('To finish the erasure, make a new backup, and then destroy every copy of the old key.');
}
