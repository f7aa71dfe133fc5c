/**
 * Other names for collections. They are the records of a small collection of the server's own, which is made with the
 * first alias. So a request's actions are one commit, and a backup holds them. The table is kept in memory too.
 */

import { type Collection, type Database, limits } from '../../index.js';
import { Mutex } from '../../locks.js';
import { malformed, Refusal } from '../refusal.js';
import { hasCollection } from './has-collection.js';

/** Qdrant allows no colon in a name, so no client's collection has this one. */
export const aliasCollection = 'onyx:aliases';

export type AliasAction =
  | { kind: 'create'; alias: string; collection: string }
  | { kind: 'delete'; alias: string }
  | { kind: 'rename'; alias: string; from: string };

type Table = Map<string, string>;

/** An id that is too long to be an alias. */
const padding = '-'.repeat(limits.nameBytes + 1);

export class Aliases {
  readonly #database: Database;
  readonly #turns = new Mutex();
  #table: Promise<Table> | undefined;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Each alias, with its collection. */
  all(): Promise<ReadonlyMap<string, string>> {
    this.#table ??= this.#read().catch((error) => {
      this.#table = undefined;
      throw error;
    });
    return this.#table;
  }

  /** Another process has changed them. Until the new table has been read, the old one answers. */
  readAgain(): Promise<void> {
    return this.holding(async () => {
      this.#table = Promise.resolve(await this.#read());
    });
  }

  /** Runs work that takes or frees a name while no alias changes. */
  holding<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#turns.run(work);
  }

  /** Every action deletes two ids and writes one record, so the host sees only how many there were. */
  apply(actions: AliasAction[]): Promise<void> {
    return this.holding(async () => {
      if (actions.length === 0) return;
      const table = new Map(await this.all());
      for (const action of actions) await applyTo(table, action, this.#database);
      const settings = { dimensions: 1, maxRecordBytes: 4 * limits.nameBytes };
      const store = (await this.#store()) ?? (await this.#database.createCollection(aliasCollection, settings));
      await store.write({
        delete: actions.flatMap((action) => [action.alias, action.kind === 'rename' ? action.from : padding]),
        upsert: actions.map(({ alias }) => ({
          id: table.has(alias) ? alias : padding,
          vector: [1],
          text: table.get(alias),
        })),
      });
      this.#table = Promise.resolve(table);
    });
  }

  /** Removes a collection's aliases, by one commit whether it has any or not. Call it inside `holding`. */
  async forget(name: string): Promise<void> {
    const store = await this.#store();
    if (!store) return;
    const entries = [...(await this.all())];
    await store.deleteWhere({ $id: { $in: entries.filter(([, target]) => target === name).map(([alias]) => alias) } });
    this.#table = Promise.resolve(new Map(entries.filter(([, target]) => target !== name)));
  }

  async #store(): Promise<Collection | undefined> {
    const exists = await hasCollection(this.#database, aliasCollection);
    return exists ? this.#database.collection(aliasCollection) : undefined;
  }

  async #read(): Promise<Table> {
    const table: Table = new Map();
    const store = await this.#store();
    if (store) for await (const { id, text } of store.export()) if (text !== undefined) table.set(id, text);
    return table;
  }
}

async function applyTo(table: Table, action: AliasAction, database: Database): Promise<void> {
  const { alias } = action;
  if (alias === '' || !alias.isWellFormed() || Buffer.byteLength(alias) > limits.nameBytes) {
    throw malformed(`an alias takes 1 to ${limits.nameBytes} bytes of text.`);
  }
  if (action.kind === 'delete') {
    table.delete(alias);
    return;
  }
  if (alias === aliasCollection || (await hasCollection(database, alias))) {
    throw new Refusal('already_exists', `Wrong input: Collection \`${alias}\` already exists!`);
  }
  const target = action.kind === 'create' ? action.collection : table.get(action.from);
  if (target === undefined || target === aliasCollection || !(await hasCollection(database, target))) {
    const what = action.kind === 'create' ? `Collection \`${target}\`` : `Alias \`${action.from}\``;
    throw new Refusal('not_found', `Not found: ${what} doesn't exist!`);
  }
  if (action.kind === 'rename') table.delete(action.from);
  table.set(alias, target);
}
