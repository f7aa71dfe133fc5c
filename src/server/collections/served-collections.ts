import {
  type Collection,
  type CollectionSettings,
  type Database,
  type Metadata,
  OnyxError,
  type Settings,
} from '../../index.js';
import { WeakCache } from '../../weak-cache.js';
import { isObject } from '../json.js';
import { type DeclaredVector, type Spaces, spacesOf } from '../qdrant/spaces.js';
import type { TextOptions } from '../qdrant/text-match.js';
import { malformed, noSuchCollection, Refusal } from '../refusal.js';
import { Aliases, aliasCollection } from './aliases.js';
import { hasCollection } from './has-collection.js';
import { SharedState } from './shared-state.js';

/** What Qdrant's API knows of a collection and the library does not. It is kept in `properties.qdrant`. */
export interface QdrantState {
  /** Set if a client created the collection. The library's own collections have ids of any form. */
  strictIds?: boolean;
  /** Absent for Qdrant's plain vector; a string, which may be empty, if it was declared under a name. */
  vectorName?: string;
  /** The dense vectors, if the records carry the marks of `parts.ts`. Otherwise there is one, and every point has it. */
  vectors?: DeclaredVector[];
  /** Sparse vectors that were declared, and are dropped from every write. */
  ignoredVectors?: string[];
  /** The type that each payload index was asked to have. */
  indexes?: Record<string, string>;
  textIndexes?: Record<string, TextOptions>;
  metadata?: Metadata;
}

/** A collection, with what every request needs to know of it. */
export interface Served {
  collection: Collection;
  settings: Settings;
  state: QdrantState;
  spaces: Spaces;
  shared: SharedState;
  /** Set in a router. */
  isSharded?: boolean;
}

const MOST_KNOWN = 4096;

/**
 * The database's collections as the routes see them. Their settings are cached. That is safe because every change in this
 * process goes through this class, and a replica tells it of those that another process makes.
 */
export class ServedCollections {
  readonly aliases: Aliases;
  /** Told the name of a collection when a request first asks for it. */
  onFirstUse: ((name: string) => void) | undefined;
  readonly #database: Database;
  readonly #shared = new WeakCache<SharedState>();
  readonly #known = new Map<string, Promise<Served>>();
  readonly #changes = new Map<string, Promise<unknown>>();

  constructor(database: Database) {
    this.#database = database;
    this.aliases = new Aliases(database);
  }

  /** The collection of this name or alias. */
  async get(name: string): Promise<Served> {
    try {
      return await this.#named(name);
    } catch (error) {
      const isMissing = error instanceof Refusal && error.reason === 'not_found';
      const target = isMissing ? (await this.aliases.all()).get(name) : undefined;
      if (target === undefined) throw error;
      return this.#named(target);
    }
  }

  #named(name: string): Promise<Served> {
    const known = this.#known.get(name);
    if (known) return known;
    this.onFirstUse?.(name);
    const found = this.#find(name);
    this.#known.set(name, found);
    if (this.#known.size > MOST_KNOWN) this.#known.delete(this.#known.keys().next().value as string);
    found.catch(() => this.#known.get(name) === found && this.#known.delete(name));
    return found;
  }

  /** Another process has changed a collection's records, or its settings too; or with no name, which collections there are. */
  forget(name: string | undefined, keepsSettings: boolean): void {
    if (name === undefined) this.#known.clear();
    else if (!keepsSettings) this.#known.delete(name);
    if (name !== undefined) this.#shared.peek(name)?.noteUnseenWrites();
  }

  async names(): Promise<string[]> {
    return (await this.#database.listCollections()).filter((name) => name !== aliasCollection);
  }

  /** The name of the collection that a name or an alias stands for, if there is one. */
  async resolve(name: string): Promise<string | undefined> {
    return (await this.#has(name)) ? name : (await this.aliases.all()).get(name);
  }

  create(name: string, settings: () => CollectionSettings): Promise<void> {
    const create = async (): Promise<void> => {
      const taken = await this.resolve(name);
      // Qdrant's wording, which LlamaIndex looks for.
      if (taken === name) throw new Refusal('already_exists', `Wrong input: Collection \`${name}\` already exists!`);
      if (taken !== undefined) throw malformed(`an alias named \`${name}\` already exists.`);
      if (name === aliasCollection) throw malformed(`the name \`${name}\` is the server's own. Choose another.`);
      await this.#database.createCollection(name, settings());
    };
    return this.#change(name, () => this.aliases.holding(create));
  }

  /** Answers whether there was such a collection. Its aliases go first, so that a crash leaves none that lead nowhere. */
  drop(name: string, dropItself = (): Promise<void> => this.#database.dropCollection(name)): Promise<boolean> {
    const drop = async (): Promise<boolean> => {
      if (!(await this.#has(name))) return false;
      await this.aliases.forget(name);
      await dropItself();
      this.#shared.forget(name);
      return true;
    };
    return this.#change(name, () => this.aliases.holding(drop));
  }

  /** Runs work that changes the settings of the collection of this name or alias. */
  async configure(name: string, work: (served: Served) => Promise<void>): Promise<void> {
    const own = (await this.get(name)).collection.name;
    await this.#change(own, async () => work(await this.#named(own)));
  }

  /**
   * Runs work that creates, drops or configures a collection, after any such work before it. `configure` replaces the
   * filter fields whole, so two indexes made at once would otherwise lose one.
   */
  async #change<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    const run = (): Promise<Result> => work().finally(() => this.#known.delete(name));
    const change = (this.#changes.get(name) ?? Promise.resolve()).then(run, run);
    this.#changes.set(name, change);
    try {
      return await change;
    } finally {
      if (this.#changes.get(name) === change) this.#changes.delete(name);
    }
  }

  async #has(name: string): Promise<boolean> {
    return name !== aliasCollection && hasCollection(this.#database, name);
  }

  async #find(name: string): Promise<Served> {
    try {
      if (name === aliasCollection) throw new OnyxError('NOT_FOUND', 'It is not for clients.');
      const collection = await this.#database.collection(name);
      const { settings } = await collection.info();
      const state = stateOf(settings);
      if (this.#shared.peek(name)?.collection !== collection) this.#shared.forget(name);
      const shared = this.#shared.get(name, () => new SharedState(collection));
      return { collection, settings, state, spaces: spacesOf(settings, state), shared };
    } catch (error) {
      if (!(error instanceof OnyxError && error.code === 'NOT_FOUND')) throw error;
      throw noSuchCollection(name);
    }
  }
}

export function stateOf({ properties: { qdrant } }: Settings): QdrantState {
  return isObject(qdrant) ? qdrant : {};
}

/** A collection's `properties` after a change to its Qdrant state. */
export function propertiesWith({ settings, state }: Served, change: QdrantState): Metadata {
  return { ...settings.properties, qdrant: { ...state, ...change } };
}
