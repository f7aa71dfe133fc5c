import type { Command } from 'commander';
import { OnyxError } from '../../index.js';
import type { RemoteDatabase } from '../../server/client/remote-database.js';
import { checkUrl } from '../administration.js';
import { visitEach } from '../each-collection.js';
import { interrupted } from '../interrupt.js';
import { addExamples } from '../options/arguments.js';
import { printable, printJson, printLine, warn } from '../output/output.js';
import { showProgress } from '../output/progress.js';
import { counted } from '../output/units.js';
import { withServer } from '../reach.js';

interface Flags {
  from: string;
  to: string;
  json?: boolean;
}

export function addCopyCommand(program: Command): void {
  const command = program
    .command('copy')
    .summary('copy collections from one server or router to another')
    .description(
      'Copy collections, with their settings and aliases, from one running server or router to another. That is how ' +
        'to change the number of shards. Stop writes to the source first. Both take the key in ONYX_API_KEY, unless ' +
        "ONYX_TO_API_KEY has the target's.",
    )
    .argument('[collections...]', 'the collections (default: all)')
    .requiredOption('--from <url>', 'the source, which is only read')
    .requiredOption('--to <url>', 'the target, which must not have these collections')
    .option('--json', 'print one line for each collection')
    .action(copy);
  addExamples(command, 'onyx copy --from http://127.0.0.1:6333 --to http://127.0.0.1:6343');
}

async function copy(given: string[], flags: Flags): Promise<void> {
  checkUrl(flags.from);
  checkUrl(flags.to);
  const copyAll = async (source: RemoteDatabase, target: RemoteDatabase): Promise<void> => {
    const names = given.length > 0 ? [...new Set(given)] : await source.listCollections();
    const taken = (await target.listCollections()).find((name) => names.includes(name));
    if (taken !== undefined) {
      const remedy = 'Delete it there, or name only the collections that are still to be copied.';
      throw new OnyxError('ALREADY_EXISTS', `The target already has "${printable(taken)}". ${remedy}`);
    }
    await visitEach(
      names,
      (name) => copyCollection(name, source, target),
      (copied, name) =>
        flags.json
          ? printJson({ collection: name, copied })
          : printLine(`Copied ${counted(copied, 'record')} of "${printable(name)}".`),
    );
  };
  await withServer(flags.from, (source) =>
    withServer(flags.to, (target) => copyAll(source, target), process.env.ONYX_TO_API_KEY),
  );
}

/** A copy that fails is removed, so that one which is there is whole. */
async function copyCollection(name: string, source: RemoteDatabase, target: RemoteDatabase): Promise<number> {
  const original = await source.collection(name);
  const aliases = (await source.aliases()).filter(([, collection]) => collection === name);
  const duplicate = await target.createCollection(name, (await original.info()).settings);
  try {
    const count = await original.count();
    const copied = await duplicate.import(original.export(), { count, onProgress: showProgress, signal: interrupted });
    if (copied !== count || (await original.count()) !== count) {
      throw new OnyxError('BUSY', `"${printable(name)}" changed while it was copied. Stop its writes, and try again.`);
    }
    await target.changeAliases(aliases.map(([alias]) => ({ kind: 'create', alias, collection: name })));
    return copied;
  } catch (error) {
    await target
      .dropCollection(name)
      .catch(() => warn(`The partial copy of "${printable(name)}" could not be removed.`));
    throw error;
  }
}
