import { bestEffort } from '../disk/transfer.js';
import { OnyxError, quote } from '../errors.js';
import { Mutex, Semaphore } from '../locks.js';
import { backUp } from '../vault/backup.js';
import type { VaultStore } from '../vault/store.js';
import { checkName, masterKeyOf, pathOf } from './api/arguments.js';
import type { Collection, Database } from './api/handles.js';
import { IgnoredArguments } from './api/ignored-arguments.js';
import type { CollectionSettings } from './api/types.js';
import { OpenCollection, type Shared } from './collection.js';
import { type AssemblyOptions, assemble } from './engine/assembly.js';
import { Calls } from './engine/calls.js';
import { Engine, type EngineParts } from './engine/engine.js';
import { create } from './operations/create.js';
import { rotateKey } from './operations/rotate-key.js';
import { checkSettings } from './schema/settings.js';

export interface DatabaseOptions extends AssemblyOptions {
  unlock: () => Promise<void>;
  /** The store at a location, for backups. */
  storeAt: (location: string) => VaultStore;
}

interface Member {
  engine: Engine;
  collection: Collection;
}

/** The public face of a database: its collections by name, and what concerns them all. */
export class OpenDatabase implements Database {
  // These are truly private, so that logging a database never prints its keys.
  readonly #options: DatabaseOptions;
  readonly #parts: EngineParts;
  readonly #shared: Shared;
  readonly #ignored = new IgnoredArguments();
  readonly #calls = new Calls();
  readonly #members = new Map<string, Member>();
  /** Creating, dropping and rotating change the set of collections or need it fixed, so they take turns. */
  readonly #membership = new Mutex();
  #closed: Promise<void> | undefined;

  constructor(options: DatabaseOptions) {
    const { vault, allowance, report } = options;
    this.#options = options;
    this.#parts = assemble(options);
    // Audits share one scratch directory.
    const turns = { verifications: new Semaphore(32), audits: new Semaphore(1) };
    this.#shared = { vault, cache: this.#parts.cache, calls: this.#calls, allowance, report, ...turns };
    for (const { name, id } of vault.entries()) this.#add(name, id);
  }

  async createCollection(name: string, settings: CollectionSettings, ...extra: unknown[]): Promise<Collection> {
    this.#ignored.warn('createCollection', extra);
    checkName(name);
    const checked = checkSettings(settings);
    return this.#changeMembership(async () => {
      if (this.#members.has(name)) {
        throw new OnyxError(
          'ALREADY_EXISTS',
          `There is already a collection named ${quote(name)}. Use it, or drop it first.`,
        );
      }
      const { vault, allowance } = this.#options;
      return this.#add(name, await create(vault, allowance.parameters, name, checked));
    });
  }

  collection(name: string, ...extra: unknown[]): Promise<Collection> {
    this.#ignored.warn('collection', extra);
    return this.#calls.run(async () => this.#member(name).collection);
  }

  listCollections(...extra: unknown[]): Promise<string[]> {
    this.#ignored.warn('listCollections', extra);
    return this.#calls.run(async () => [...this.#members.keys()].sort());
  }

  dropCollection(name: string, ...extra: unknown[]): Promise<void> {
    this.#ignored.warn('dropCollection', extra);
    return this.#changeMembership(async () => {
      const { engine } = this.#member(name);
      await engine.write((writer) => writer.drop());
      this.#members.delete(name);
    });
  }

  async rotateKey(key: Uint8Array, ...extra: unknown[]): Promise<void> {
    this.#ignored.warn('rotateKey', extra);
    const masterKey = masterKeyOf(key);
    return this.#changeMembership(() => rotateKey(this.#options.vault, this.#engines(), masterKey));
  }

  async backup(directory: string, ...extra: unknown[]): Promise<void> {
    this.#ignored.warn('backup', extra);
    const { vault, storeAt, report } = this.#options;
    const target = storeAt(pathOf(directory, "The backup's directory"));
    return this.#calls.run(() => backUp(vault, target, report));
  }

  close(...extra: unknown[]): Promise<void> {
    this.#ignored.warn('close', extra);
    this.#closed ??= this.#shutDown();
    return this.#closed;
  }

  async #shutDown(): Promise<void> {
    await this.#calls.drain();
    try {
      for (const engine of this.#engines()) await engine.close();
      await this.#options.vault.recordHeads();
    } finally {
      await this.#parts.cache.close();
      await bestEffort(this.#options.unlock());
    }
  }

  #add(name: string, id: string): Collection {
    const engine = new Engine(id, this.#parts);
    const collection = new OpenCollection(name, engine, this.#shared);
    this.#members.set(name, { engine, collection });
    return collection;
  }

  #member(name: string): Member {
    const member = this.#members.get(checkName(name));
    if (!member)
      throw new OnyxError('NOT_FOUND', `There is no collection named ${quote(name)}. Check the name, or create it.`);
    return member;
  }

  /** In order of creation, which the host knows, and never of name, which it does not. */
  #engines(): Engine[] {
    return [...this.#members.values()].map(({ engine }) => engine);
  }

  #changeMembership<Result>(task: () => Promise<Result>): Promise<Result> {
    return this.#calls.run(() => this.#membership.run(task));
  }
}
