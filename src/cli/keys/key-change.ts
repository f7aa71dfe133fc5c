/** What `rotate-key` and `erase` share: reading the new key with care, and carrying the anchor over to it. */

import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { hasCode } from '../../errors.js';
import { type Database, fileAnchor, type OpenOptions } from '../../index.js';
import type { AdminClient } from '../../server/client/admin-client.js';
import { shuffled } from '../../shuffled.js';
import type { Target } from '../administration.js';
import { UsageError } from '../failure.js';
import { anchorPathOf, isInside, keySourceOf, type OpenFlags, resolveOpenOptions } from '../options/open.js';
import { say } from '../output/output.js';
import { withOpened } from '../session.js';
import { type KeySource, readKey, syncKeyFile } from './key-source.js';
import { MirroredAnchor } from './mirrored-anchor.js';

export interface NewKeyFlags extends OpenFlags {
  newKeyFile?: string;
  newKeyCommand?: string;
}

/** The same change, of an open database and through a server. */
export interface KeyChange<Result> {
  locally(database: Database, newKey: Uint8Array): Promise<Result>;
  remotely(server: AdminClient, newKey: Uint8Array): Promise<Result>;
}

export function addNewKeyOptions(command: Command): Command {
  const fromCommand = new Option('--new-key-command <command>', 'a shell command that prints the new key');
  return command
    .option('--new-key-file <file>', 'the new key, from "onyx keygen"')
    .addOption(fromCommand.conflicts('newKeyFile'));
}

function newKeySourceOf(place: Target['place'], { newKeyFile, newKeyCommand }: NewKeyFlags): KeySource {
  if (newKeyCommand !== undefined) return { command: newKeyCommand };
  if (newKeyFile === undefined) {
    throw new UsageError('Give the new key with --new-key-file or --new-key-command. "onyx keygen FILE" makes one.');
  }
  if ('directory' in place && isInside(newKeyFile, place.directory)) {
    throw new UsageError(
      `${newKeyFile} lies in the database directory, which the host sees. Make a new key elsewhere.`,
    );
  }
  return { file: newKeyFile };
}

/** A command that draws a fresh key each time would lock the data under one that nobody has. */
async function readLastingKey(source: KeySource): Promise<Uint8Array> {
  const key = await readKey(source);
  if ('file' in source) syncKeyFile(source.file);
  else if (Buffer.compare(await readKey(source), key) !== 0) {
    throw new UsageError(
      '--new-key-command prints a different key each time. It must fetch a key that is already stored.',
    );
  }
  return key;
}

/** Returns undefined if an earlier run has done the work. */
export async function changeKey<Result>(
  place: Target['place'],
  flags: NewKeyFlags,
  change: KeyChange<Result>,
): Promise<Result | undefined> {
  const source = newKeySourceOf(place, flags);
  return 'url' in place
    ? throughServer(place.url, source, change)
    : inDirectory(place.directory, flags, source, change);
}

async function throughServer<Result>(url: string, source: KeySource, change: KeyChange<Result>): Promise<Result> {
  const { protocol, hostname } = new URL(url);
  if (protocol !== 'https:' && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname)) {
    throw new UsageError('The new key would cross the network in the clear. Give an https:// URL.');
  }
  const newKey = await readLastingKey(source);
  const { AdminClient } = await import('../../server/client/admin-client.js');
  const result = await change.remotely(new AdminClient({ url, apiKey: process.env.ONYX_API_KEY }), newKey);
  say("Put the new key in the old one's place before the server next starts, so that it keeps its anchor.");
  return result;
}

async function inDirectory<Result>(
  directory: string,
  flags: NewKeyFlags,
  source: KeySource,
  change: KeyChange<Result>,
): Promise<Result | undefined> {
  const options = await resolveOpenOptions(directory, flags);
  const newKey = await readLastingKey(source);
  if (Buffer.compare(newKey, options.key) === 0) throw new UsageError('The new key is the same as the old one.');

  const oldAnchorPath = anchorPathOf(flags, keySourceOf(flags));
  const newAnchorPath = anchorPathOf(flags, source) ?? oldAnchorPath;
  const moves = oldAnchorPath !== undefined && resolve(oldAnchorPath) !== resolve(newAnchorPath ?? oldAnchorPath);
  const newAnchor = moves && newAnchorPath ? fileAnchor(newAnchorPath) : options.anchor;
  const mirrored = moves && options.anchor && newAnchor ? new MirroredAnchor(options.anchor, newAnchor) : undefined;

  const result = await withOpened(directory, { ...options, anchor: mirrored ?? newAnchor }, async (database) => {
    if (mirrored) await carryAnchor(database, mirrored);
    return change.locally(database, newKey);
  }).catch((error: unknown) => confirmChanged(directory, { ...options, key: newKey, anchor: newAnchor }, error));
  if ('command' in source && newAnchorPath && !flags.anchorFile)
    say(`From now on, add --anchor-file ${newAnchorPath}.`);
  return result;
}

/** The mirror learns only the entries that are used, and a change of key need not use every collection. */
async function carryAnchor(database: Database, mirrored: MirroredAnchor): Promise<void> {
  await mirrored.startMirroring();
  for (const name of shuffled(await database.listCollections())) await (await database.collection(name)).info();
}

/** An earlier run may have been cut short after its commit, in which case the old key is wrong and the work is done. */
async function confirmChanged(directory: string, newOptions: OpenOptions, failure: unknown): Promise<undefined> {
  if (!hasCode(failure, 'WRONG_KEY')) throw failure;
  await withOpened(directory, newOptions, async () => {}).catch((error: unknown) => {
    throw hasCode(error, 'WRONG_KEY') ? failure : error;
  });
  return undefined;
}
