/**
 * The commands on records work on a database directory or, with `--url`, on a running server or router. They are written
 * against what both can do.
 */

import type { Command } from 'commander';
import type { CollectionSettings } from '../index.js';
import type { Reachable, RemoteDatabase } from '../server/client/remote-database.js';
import { checkUrl, type Target, urlOption } from './administration.js';
import { UsageError } from './failure.js';
import { deferringSignals } from './interrupt.js';
import { addOpenOptions, type OpenFlags, resolveOpenOptions } from './options/open.js';
import { say } from './output/output.js';
import { withOpened } from './session.js';

export type Place = Target['place'];
export type { Reachable };

export interface ReachableDatabase {
  listCollections(): Promise<string[]>;
  collection(name: string): Promise<Reachable>;
  createCollection(name: string, settings: CollectionSettings): Promise<Reachable>;
  dropCollection(name: string): Promise<void>;
}

/** Runs work on the database. With `create`, a directory that has none gets a new one. */
export type Reach = <Result>(
  work: (database: ReachableDatabase) => Promise<Result>,
  create?: boolean,
) => Promise<Result>;

/**
 * Adds the open options and `--url`, and sets the action, for a command whose arguments begin with `<dir> <collection>`.
 * `--url` moves them up by one, so they are counted here and not by the parser.
 */
export function addReach<Flags>(
  command: Command,
  action: (place: Place, name: string, rest: string[], flags: Flags) => Promise<void>,
): Command {
  const [, ...operands] = command.registeredArguments;
  const required = operands.filter((operand) => operand.required).map((operand) => operand.name());
  const terms = operands.map((operand) => {
    const term = operand.name() + (operand.variadic ? '...' : '');
    return operand.required ? `<${term}>` : `[${term}]`;
  });
  for (const argument of command.registeredArguments) argument.argOptional();
  command.usage(`(<dir> | --url <url>) ${terms.join(' ')} [options]`).addOption(urlOption());
  return addOpenOptions(command).action(() => {
    const { url } = command.opts<{ url?: string }>();
    const given = [...command.args];
    const place = url === undefined ? { directory: given.shift() as string } : { url };
    const missing = command.args.length === 0 && url === undefined ? 'dir' : required.at(given.length);
    if (missing !== undefined) command.error(`error: missing required argument '${missing}'`);
    if (given.length > operands.length && !operands.at(-1)?.variadic) {
      throw new UsageError('--url stands in for the database directory. Leave the directory out.');
    }
    if (url !== undefined) checkUrl(url);
    return action(place, given[0], given.slice(1), command.opts() as Flags);
  });
}

export async function withServer<Result>(
  url: string,
  work: (database: RemoteDatabase) => Promise<Result>,
  apiKey?: string,
): Promise<Result> {
  const { RemoteDatabase } = await import('../server/client/remote-database.js');
  const database = new RemoteDatabase(url, apiKey || process.env.ONYX_API_KEY);
  return deferringSignals(
    () => work(database).finally(() => database.close()),
    () => say('Waiting for the server to finish this step. Press Ctrl-C again to stop at once.'),
  );
}

/** Reads the key now, so that a missing one is told before any long work. */
export async function reachOf(place: Place, flags: OpenFlags): Promise<Reach> {
  if ('url' in place) return (work) => withServer(place.url, work);
  const options = await resolveOpenOptions(place.directory, flags);
  return (work, create = false) => withOpened(place.directory, { ...options, create }, work);
}

export async function withReached<Result>(
  place: Place,
  name: string,
  flags: OpenFlags,
  work: (collection: Reachable) => Promise<Result>,
): Promise<Result> {
  return (await reachOf(place, flags))(async (database) => work(await database.collection(name)));
}
