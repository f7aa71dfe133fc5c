import { DROPPING, type Dropping } from '../erasure.js';
import { OnyxError, quote } from '../errors.js';
import { Mutex, Semaphore } from '../locks.js';
import { bestEffort } from '../promises.js';
import { isPlainObject } from '../search/filter/condition.js';
import { backUp } from '../vault/backup/backup.js';
import type { S3Options } from '../vault/bucket/options.js';
import type { VaultStorage } from '../vault/storage.js';
import { WeakCache } from '../weak-cache.js';
import { checkName, flag, masterKeyOf, optionsOf, pathOf } from './api/arguments.js';
import type { BackupOptions, Collection, Database, DatabaseInfo, RotateOptions } from './api/handles.js';
import { IgnoredArguments } from './api/ignored-arguments.js';
import type { CollectionSettings } from './api/types.js';
import { OpenCollection, type Shared } from './collection.js';
import { type AssemblyOptions, assemble } from './engine/assembly.js';
import { Calls } from './engine/calls.js';
import type { EngineParts } from './engine/engine.js';
import { EnginePool } from './engine/pool.js';
import { compact } from './operations/compact.js';
import { create } from './operations/create.js';
import { checkRotation, rotateKey } from './operations/rotate-key.js';
import type { Replica } from './replica/replica.js';
import { checkSettings } from './schema/settings.js';
import { s3OptionsOf } from './storage.js';

const BACKUP_KEYS = ['incremental', 's3'] as const;

export interface DatabaseOptions extends AssemblyOptions {
  unlock: () => Promise<void>;
  /** Set if it was opened read-only. */
  replica?: Replica;
  /** For all the collections that are loaded. */
  memoryBytes: number;
  /** The storage at a location, for backups. */
  storageAt: (location: string, s3: S3Options | undefined) => Promise<VaultStorage>;
}

/** The public face of a database: its collections by name, and what concerns them all. */
export class OpenDatabase implements Database {
  // These are truly private, so that logging a database never prints its keys.
  readonly #options: DatabaseOptions;
  readonly #parts: EngineParts;
  readonly #shared: Shared;
  readonly #ignored = new IgnoredArguments();
  readonly #calls = new Calls();
  readonly #pool: EnginePool;
  /** A collection's queue and its shared syncs belong to its handle, so all callers must get the same one. */
  readonly #handles = new WeakCache<Collection>();
  /** Creating, dropping and rotating change the set of collections or need it fixed, so they take turns. */
  readonly #membership = new Mutex();
  #closed: Promise<void> | undefined;

  constructor(options: DatabaseOptions) {
    const { vault, resources, report, replica } = options;
    this.#options = options;
    this.#parts = {
      ...assemble(options),
      upstreamOf: replica && ((current) => replica.upstreamOf(current, this.#parts)),
    };
    // Audits share one scratch directory.
    const turns = { verifications: new Semaphore(32), audits: new Semaphore(1) };
    const pool = new EnginePool(this.#parts, options.memoryBytes);
    this.#pool = pool;
    this.#shared = { vault, cache: this.#parts.cache, calls: this.#calls, pool, resources, report, ...turns };
    replica?.start({ pool, whenSettled: () => this.#membership.run(async () => undefined) });
  }

  async createCollection(name: string, settings: CollectionSettings, ...extra: unknown[]): Promise<Collection> {
    this.#ignored.warn('createCollection', extra);
    checkName(name);
    const checked = checkSettings(settings);
    return this.#changeMembership(async () => {
      const { vault, resources } = this.#options;
      if (vault.roster.idOf(name)) {
        throw new OnyxError(
          'ALREADY_EXISTS',
          `There is already a collection named ${quote(name)}. Use it, or drop it first.`,
        );
      }
      const id = await create(vault, resources.parameters, name, checked);
      // Its log is open now, and the pool is what lets go of logs.
      return this.#pool.use(id, async () => this.#handle(id));
    });
  }

  collection(name: string, ...extra: unknown[]): Promise<Collection> {
    this.#ignored.warn('collection', extra);
    return this.#calls.run(async () => this.#handle(this.#idOf(name)));
  }

  listCollections(...extra: unknown[]): Promise<string[]> {
    this.#ignored.warn('listCollections', extra);
    return this.#calls.run(async () => this.#options.vault.roster.names().sort());
  }

  dropCollection(name: string, ...extra: unknown[]): Promise<void> {
    this.#ignored.warn('dropCollection', extra);
    return this.#changeMembership(() => this.#drop(name));
  }

  info(): Promise<DatabaseInfo> {
    return this.#calls.run(async () => {
      const { budgetBytes, usedBytes } = this.#pool;
      const collections = this.#options.vault.roster.size;
      return { collections, ...this.#pool.describe(), memory: { budgetBytes, usedBytes } };
    });
  }

  refresh(): Promise<void> {
    return this.#calls.run(async () => this.#options.replica?.refresh());
  }

  async rotateKey(key: Uint8Array, options?: RotateOptions & Dropping, ...extra: unknown[]): Promise<void> {
    // Release 1.0 ignored a second argument, so only one that says what to rewrite is held to the rules.
    const isUnderstood = isPlainObject(options) && 'rewrite' in options;
    this.#ignored.warn('rotateKey', isUnderstood ? extra : [options, ...extra]);
    const masterKey = masterKeyOf(key);
    const rewritten = checkRotation(isUnderstood ? options : {});
    const { vault } = this.#options;
    if (rewritten !== 'all') return this.#asWriter(() => this.#erase(rewritten, masterKey, options?.[DROPPING]));
    return this.#changeMembership(() => {
      const ids = vault.entries().map(({ id }) => id);
      return this.#pool.useAll(ids, (engines) => rotateKey(vault, engines, masterKey));
    });
  }

  async backup(place: string, options?: BackupOptions, ...extra: unknown[]): Promise<void> {
    // Release 1.0 ignored a second argument, so only one that names an option is held to the rules.
    const isUnderstood = isPlainObject(options) && BACKUP_KEYS.some((key) => key in options);
    this.#ignored.warn('backup', isUnderstood ? extra : [options, ...extra]);
    const location = pathOf(place, "The backup's directory");
    const given: BackupOptions = isUnderstood ? optionsOf(options, BACKUP_KEYS, "backup's options") : {};
    const [incremental, s3] = [flag(given.incremental, 'incremental', false), s3OptionsOf(given.s3)];
    const { vault, replica, storageAt, report } = this.#options;
    const source = { vault, follower: replica?.manifest };
    return this.#calls.run(async () => backUp(source, await storageAt(location, s3), incremental, report));
  }

  close(...extra: unknown[]): Promise<void> {
    this.#ignored.warn('close', extra);
    this.#closed ??= this.#shutDown();
    return this.#closed;
  }

  async #shutDown(): Promise<void> {
    await this.#calls.drain();
    await this.#options.replica?.stop();
    try {
      await this.#pool.close();
      await this.#options.vault.recordHeads();
    } finally {
      await this.#parts.cache.close();
      await bestEffort(this.#options.unlock());
    }
  }

  /** Gives each of these a new key that opens nothing deleted, and then leaves no way to the old ones. Other calls go on. */
  async #erase(names: string[], masterKey: Uint8Array, dropped: string | undefined): Promise<void> {
    // The order of the names is the caller's secret, and that of the ids is not.
    for (const id of names.map((name) => this.#idOf(name)).sort()) {
      await this.#pool
        .use(id, async (engine) => (await engine.write(compact)).ended)
        .catch((error) => {
          if (this.#options.vault.roster.entry(id)) throw error;
        });
    }
    if (dropped === undefined) await this.#options.vault.commit({ masterKey });
    else await this.#membership.run(() => this.#drop(dropped, masterKey));
  }

  async #drop(name: string, masterKey?: Uint8Array): Promise<void> {
    await this.#pool.use(this.#idOf(name), (engine) => engine.write((writer) => writer.drop(masterKey)));
  }

  #handle(id: string): Collection {
    return this.#handles.get(id, () => new OpenCollection(this.#options.vault.entry(id), this.#shared));
  }

  #idOf(name: string): string {
    const id = this.#options.vault.roster.idOf(checkName(name));
    if (id) return id;
    throw new OnyxError('NOT_FOUND', `There is no collection named ${quote(name)}. Check the name, or create it.`);
  }

  #changeMembership<Result>(task: () => Promise<Result>): Promise<Result> {
    return this.#asWriter(() => this.#membership.run(task));
  }

  #asWriter<Result>(task: () => Promise<Result>): Promise<Result> {
    return this.#calls.run(() => {
      this.#options.replica?.checkWritable();
      return task();
    });
  }
}
