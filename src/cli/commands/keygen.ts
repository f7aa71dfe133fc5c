import { closeSync, fchmodSync, openSync, rmSync, writeFileSync } from 'node:fs';
import type { Command } from 'commander';
import { generateKey, OnyxError } from '../../index.js';
import { reasonOf, UsageError } from '../failure.js';
import { syncKeyFile } from '../keys/key-source.js';
import { addExamples } from '../options/arguments.js';
import { say } from '../output/output.js';

export function addKeygenCommand(program: Command): void {
  const command = program
    .command('keygen')
    .description('make a master key')
    .argument('<file>', 'a new file, on storage that the host cannot read')
    .action(keygen);
  addExamples(command, 'onyx keygen onyx.key && export ONYX_KEY_FILE=onyx.key');
}

function keygen(path: string): void {
  if (path === '-') throw new UsageError('A key is never printed. Name a file for it.');
  const descriptor = createPrivately(path);
  try {
    fchmodSync(descriptor, 0o600);
    writeFileSync(descriptor, generateKey());
    syncKeyFile(path);
  } catch (cause) {
    rmSync(path, { force: true });
    throw new OnyxError('IO', `Cannot write ${path}: ${reasonOf(cause)}. No key was made.`, { cause });
  } finally {
    closeSync(descriptor);
  }
  say(`Wrote a new key to ${path}. Keep a copy somewhere safe: without it, the data cannot be read.`);
}

function createPrivately(path: string): number {
  try {
    return openSync(path, 'wx', 0o600);
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === 'EEXIST') {
      throw new OnyxError('ALREADY_EXISTS', `${path} exists, and a key is never overwritten. Choose another name.`);
    }
    throw new OnyxError('IO', `Cannot create ${path}: ${reasonOf(cause)}. Check its directory.`, { cause });
  }
}
