import type { Command } from 'commander';
import { OnyxError, type VerifyResult } from '../../index.js';
import {
  type Administration,
  type AdministrationFlags,
  addTarget,
  administer,
  collectionsOf,
  targetOf,
} from '../administration.js';
import { visitEach } from '../each-collection.js';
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
    await visitEach(
      names,
      (name) => verifyOne(administration, name),
      (outcome, name) => {
        if (outcome instanceof OnyxError) failures.push(outcome);
        return printOutcome(name, outcome, flags.json);
      },
    );
    if (failures.length === 0) return;
    const tally = `${failures.length} of ${counted(names.length, 'collection')}`;
    throw new OnyxError(failures[0].code, `${tally} failed. ${failures[0].message}`);
  });
}

/** Returns the damage instead of throwing it, so that one bad collection does not hide the state of the rest. */
async function verifyOne(administration: Administration, name: string): Promise<VerifyResult | OnyxError> {
  try {
    return await administration.verify(name);
  } catch (error) {
    if (error instanceof OnyxError && ['CORRUPT', 'ROLLED_BACK'].includes(error.code)) return error;
    throw error;
  }
}

function printOutcome(name: string, outcome: VerifyResult | OnyxError, json = false): Promise<void> {
  if (outcome instanceof OnyxError) {
    if (json) return printJson({ collection: name, ok: false, code: outcome.code, error: outcome.message });
    return printLine(`"${printable(name)}" failed: ${outcome.code}.`);
  }
  const { records, frames, bytes } = outcome;
  if (json) return printJson({ collection: name, ok: true, records, frames, bytes });
  const contents = `${counted(records, 'record')}, ${counted(frames, 'commit')} in the log, ${formatBytes(bytes)}`;
  return printLine(`"${printable(name)}" is ok: ${contents}.`);
}
