import type { Command } from 'commander';
import { OnyxError } from '../../index.js';
import {
  type Administration,
  type AdministrationFlags,
  addTarget,
  administer,
  collectionsOf,
  targetOf,
} from '../administration.js';
import { interrupted } from '../interrupt.js';
import { addExamples } from '../options/arguments.js';
import { printable, printJson, printLine, say } from '../output/output.js';
import { counted, formatBytes } from '../output/units.js';

export function addVerifyCommand(program: Command): void {
  const command = program
    .command('verify')
    .description('read and authenticate every stored byte')
    .option('--json', 'print one line for each collection')
    .action(() => verify(command, command.opts()));
  addTarget(command, { usage: '[collection]', description: 'the collection (default: all)' });
  addExamples(command, 'onyx verify ./data', 'onyx verify ./backups/monday --no-anchor');
}

async function verify(command: Command, flags: AdministrationFlags): Promise<void> {
  const target = targetOf(command);
  await administer(target, flags, async (administration) => {
    const names = await collectionsOf(target, administration);
    if (names.length === 0) say('The database is sound, and has no collections.');
    const failures: OnyxError[] = [];
    for (const name of names) {
      interrupted.throwIfAborted();
      const failure = await verifyOne(administration, name, flags.json);
      if (failure) failures.push(failure);
    }
    if (failures.length === 0) return;
    const tally = `${failures.length} of ${counted(names.length, 'collection')}`;
    throw new OnyxError(failures[0].code, `${tally} failed. ${failures[0].message}`);
  });
}

/** Returns the damage instead of throwing it, so that one bad collection does not hide the state of the rest. */
async function verifyOne(administration: Administration, name: string, json = false): Promise<OnyxError | undefined> {
  try {
    const { records, frames, bytes } = await administration.verify(name);
    const contents = `${counted(records, 'record')}, ${counted(frames, 'commit')} in the log, ${formatBytes(bytes)}`;
    if (json) await printJson({ collection: name, ok: true, records, frames, bytes });
    else await printLine(`"${printable(name)}" is ok: ${contents}.`);
    return undefined;
  } catch (error) {
    if (!(error instanceof OnyxError && ['CORRUPT', 'ROLLED_BACK'].includes(error.code))) throw error;
    if (json) await printJson({ collection: name, ok: false, code: error.code, error: error.message });
    else await printLine(`"${printable(name)}" failed: ${error.code}.`);
    return error;
  }
}
