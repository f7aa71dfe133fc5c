import { existsSync, realpathSync } from 'node:fs';
import { UsageError } from './failure.js';
import { isInside, keySourceOf, type OpenFlags } from './options/open.js';
import { warn } from './output/output.js';

/** Checks where a command is about to write in the clear, since it replaces that file and some cannot be made again. */
export function checkDestination(path: string, directory: string | undefined, flags: OpenFlags): void {
  // A server has no directory here, and needs no key, but the environment may still name one.
  const source = directory === undefined ? { file: process.env.ONYX_KEY_FILE ?? '' } : keySourceOf(flags);
  const isInDatabase = directory !== undefined && isInside(path, directory);
  const precious = [flags.anchorFile, ...('file' in source ? [source.file, `${source.file}.anchor`] : [])];
  const isSame = (other: string | undefined): boolean =>
    other !== undefined && existsSync(other) && realpathSync(other) === realpathSync(path);
  if (existsSync(path) && (isInDatabase || precious.some(isSame))) {
    throw new UsageError(`${path} is the key, its anchor or a file in the database directory. Choose another name.`);
  }
  if (isInDatabase) warn(`${path} will lie unencrypted among the database's files, which the host sees.`);
}
