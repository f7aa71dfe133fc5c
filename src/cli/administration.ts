/**
 * A running server holds its database's lock, so some commands take `--url` in place of a directory. They are written
 * against `Administration`, which is either the open database or a client of that server.
 */

import { type Command, Option } from 'commander';
import type { Database } from '../index.js';
import { absoluteLocation } from '../location.js';
import type { AdminClient } from '../server/client/admin-client.js';
import { UsageError } from './failure.js';
import { addOpenOptions, type OpenFlags } from './options/open.js';
import { warn } from './output/output.js';
import { withDatabase } from './session.js';

/** What a command can do alike to a database directory and, with `--url`, to the server that holds its lock. */
export type Administration = Omit<AdminClient, 'rotateKey' | 'erase'>;

export interface AdministrationFlags extends OpenFlags {
  url?: string;
  json?: boolean;
}

/** The place to work on, and the argument after it: a collection, or a backup's destination. */
export interface Target {
  place: { directory: string } | { url: string };
  operand: string | undefined;
}

export function urlOption(): Option {
  const openFlags = ['keyFile', 'keyCommand', 'anchorFile', 'anchor', 'acceptRollback', 'trustCache', 'cacheDir'];
  const url = new Option('--url <url>', 'a running "onyx serve", in place of DIR; its key comes from $ONYX_API_KEY');
  return url
    .conflicts([...openFlags, 'workMemory', 'readOnly', 'etcd', 'timing', 'tickMicroseconds'])
    .helpGroup('Opening the database:');
}

/** Adds `DIR` and the open options, and `--url` to stand in for both. `operand` is the argument after `DIR`, if any. */
export function addTarget(command: Command, operand?: { usage: string; description: string }): Command {
  command.usage(`(<dir> | --url <url>) ${operand ? `${operand.usage} ` : ''}[options]`);
  command.argument('[dir]', 'the database directory');
  if (operand) command.argument(`[${operand.usage.slice(1, -1)}]`, operand.description);
  return addOpenOptions(command.addOption(urlOption()));
}

export function targetOf(command: Command): Target {
  const { url } = command.opts<AdministrationFlags>();
  const [first, second] = command.args;
  if (url === undefined) {
    if (first === undefined) throw new UsageError('Name the database directory, or a running server with --url.');
    return { place: { directory: first }, operand: second };
  }
  if (command.args.length === command.registeredArguments.length) {
    throw new UsageError('--url stands in for the database directory. Leave the directory out.');
  }
  checkUrl(url);
  return { place: { url }, operand: first };
}

export function checkUrl(text: string): void {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.username || url?.password) {
    throw new UsageError('--url takes no user name or password. Put the API key in ONYX_API_KEY.');
  }
  // A path that starts with two slashes comes from a scheme written twice, as in http://http://host.
  const isServer =
    url && ['http:', 'https:'].includes(url.protocol) && url.port !== '0' && !url.pathname.startsWith('//');
  if (!isServer) throw new UsageError(`"${text}" is not a server's URL. Give one like http://127.0.0.1:6333.`);
  if (url.search || url.hash) warn('What follows ? or # in --url is ignored.');
}

export async function administer<Result>(
  { place }: Target,
  flags: OpenFlags,
  work: (administration: Administration) => Promise<Result>,
): Promise<Result> {
  if ('directory' in place) return withDatabase(place.directory, flags, (database) => work(locally(database)));
  const { AdminClient } = await import('../server/client/admin-client.js');
  return work(new AdminClient({ url: place.url, apiKey: process.env.ONYX_API_KEY }));
}

/** The collection that was named, or else all of them. */
export async function collectionsOf({ operand }: Target, administration: Administration): Promise<string[]> {
  return operand === undefined ? administration.listCollections() : [operand];
}

function locally(database: Database): Administration {
  return {
    listCollections: () => database.listCollections(),
    info: async (name) => (await database.collection(name)).info(),
    count: async (name) => (await database.collection(name)).count(),
    configure: async (name, changes) => (await database.collection(name)).configure(changes),
    compact: async (name) => (await database.collection(name)).compact(),
    verify: async (name) => (await database.collection(name)).verify(),
    backup: async (directory, options) => {
      await database.backup(directory, options);
      return absoluteLocation(directory);
    },
  };
}
