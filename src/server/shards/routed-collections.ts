/**
 * The collections as a router's routes see them. Another router may change anything at any time, so nothing that one server
 * would remember is remembered here, and its locks are held on the shards.
 */

import { sum } from '../../sum.js';
import { noCollection } from '../calls/protocol.js';
import { mostRecords } from '../calls/read-calls.js';
import { type AliasAction, Aliases } from '../collections/aliases.js';
import { type Served, ServedCollections, stateOf } from '../collections/served-collections.js';
import { SharedState } from '../collections/shared-state.js';
import { spacesOf } from '../qdrant/spaces.js';
import { mostSmallRecords } from '../query/find.js';
import { Refusal } from '../refusal.js';
import { ShardedCollection } from './sharded-collection.js';
import type { Found, ShardedDatabase } from './sharded-database.js';

/** The first shard keeps them all, so a change of them is still one commit. It removes a collection's when it drops its part. */
class RoutedAliases extends Aliases {
  readonly #database: ShardedDatabase;

  constructor(database: ShardedDatabase) {
    super(database);
    this.#database = database;
  }

  override async all(): Promise<ReadonlyMap<string, string>> {
    return new Map(
      (await this.#database.call<{ aliases: [string, string][] }>(0, noCollection, { call: 'aliases' })).aliases,
    );
  }

  override async apply(actions: AliasAction[]): Promise<void> {
    await this.#database.call(0, noCollection, { call: 'changeAliases', actions, isForFirstShard: true });
  }
}

class RoutedState extends SharedState {
  readonly #found: Found;

  constructor(found: Found) {
    super(new ShardedCollection(found.parts));
    this.#found = found;
  }

  override write<Result>(work: () => Promise<Result>): Promise<Result> {
    return work();
  }

  override writeAlone<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#found.parts.alone(work);
  }

  override async mayHaveBarePoints(): Promise<boolean> {
    return this.#found.mayHaveBarePoints;
  }

  /** Some queries read all of a small collection, so the parts count as small only if together they are. */
  override async smallCapacity(): Promise<number | undefined> {
    const { infos } = this.#found.parts;
    const records = sum(infos.map(({ capacity }) => mostRecords(capacity)));
    return infos.every(({ mode }) => mode === 'small') && records <= mostSmallRecords ? records : undefined;
  }
}

function servedOf(found: Found): Served {
  const [{ settings }, shared] = [found.parts, new RoutedState(found)];
  const state = stateOf(settings);
  return { collection: shared.collection, settings, state, spaces: spacesOf(settings, state), shared, isSharded: true };
}

export class RoutedCollections extends ServedCollections {
  override readonly aliases: Aliases;
  readonly #database: ShardedDatabase;

  constructor(database: ShardedDatabase) {
    super(database);
    this.#database = database;
    this.aliases = new RoutedAliases(database);
  }

  override async get(name: string): Promise<Served> {
    return servedOf(await this.#database.find(name));
  }

  override async resolve(name: string): Promise<string | undefined> {
    try {
      return (await this.#database.find(name)).parts.name;
    } catch (error) {
      if (error instanceof Refusal && error.reason === 'not_found') return undefined;
      throw error;
    }
  }

  override drop(name: string): Promise<boolean> {
    return this.#database.dropIfThere(name);
  }

  override async configure(name: string, work: (served: Served) => Promise<void>): Promise<void> {
    const { parts } = await this.#database.find(name);
    await parts.inSessions(
      'holdSettings',
      async () => work(servedOf(await this.#database.find(parts.name, 'manage'))),
      1,
    );
  }
}
