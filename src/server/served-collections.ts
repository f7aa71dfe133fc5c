import { type Collection, type Database, type Metadata, OnyxError, type Settings } from '../index.js';
import { isObject } from './json.js';
import { Refusal } from './refusal.js';

/** What Qdrant's API knows of a collection and the library does not. It is kept in `properties.qdrant`. */
export interface QdrantState {
  /** Set if a client created the collection. The library's own collections have ids of any form. */
  strictIds?: boolean;
  /** Absent for Qdrant's plain vector; a string, which may be empty, if it was declared under a name. */
  vectorName?: string;
  /** Sparse vectors that were declared, and are dropped from every write. */
  ignoredVectors?: string[];
  /** The type that each payload index was asked to have. */
  indexes?: Record<string, string>;
  metadata?: Metadata;
}

/** A collection, with what every request needs to know of it. */
export interface Served {
  collection: Collection;
  settings: Settings;
  state: QdrantState;
}

/**
 * The database's collections as the routes see them. Their settings are cached. That is safe because no other process
 * can open the database, and every change in this one goes through `change`.
 */
export class ServedCollections {
  readonly #database: Database;
  readonly #known = new Map<string, Promise<Served>>();
  readonly #changes = new Map<string, Promise<unknown>>();

  constructor(database: Database) {
    this.#database = database;
  }

  get(name: string): Promise<Served> {
    const known = this.#known.get(name);
    if (known) return known;
    const found = this.#find(name);
    this.#known.set(name, found);
    found.catch(() => this.#known.get(name) === found && this.#known.delete(name));
    return found;
  }

  async has(name: string): Promise<boolean> {
    return (await this.#database.listCollections()).includes(name);
  }

  /**
   * Runs work that creates, drops or configures a collection, after any such work before it. `configure` replaces the
   * filter fields whole, so two indexes made at once would otherwise lose one.
   */
  async change<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    const run = (): Promise<Result> => work().finally(() => this.#known.delete(name));
    const change = (this.#changes.get(name) ?? Promise.resolve()).then(run, run);
    this.#changes.set(name, change);
    try {
      return await change;
    } finally {
      if (this.#changes.get(name) === change) this.#changes.delete(name);
    }
  }

  async #find(name: string): Promise<Served> {
    try {
      const collection = await this.#database.collection(name);
      const { settings } = await collection.info();
      const { qdrant } = settings.properties;
      return { collection, settings, state: isObject(qdrant) ? qdrant : {} };
    } catch (error) {
      if (!(error instanceof OnyxError && error.code === 'NOT_FOUND')) throw error;
      // Qdrant's wording, which some clients look for.
      throw new Refusal('not_found', `Not found: Collection \`${name}\` doesn't exist!`);
    }
  }
}

/** A collection's `properties` after a change to its Qdrant state. */
export function propertiesWith({ settings, state }: Served, change: QdrantState): Metadata {
  return { ...settings.properties, qdrant: { ...state, ...change } };
}
