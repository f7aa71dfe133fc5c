/**
 * The library's `Database` over shards. A router keeps nothing: each shard's part of a collection holds, in its
 * `properties`, its own place among the shards and the key that deals the ids. So that key is encrypted and backed up with
 * the records, outlives any rotation, and a router that is given the wrong shards finds out before it reads or writes.
 */

import { randomBytes } from 'node:crypto';
import {
  type Collection,
  type CollectionSettings,
  type Database,
  type DatabaseInfo,
  OnyxError,
  type Settings,
} from '../../index.js';
import { type CallAccess, type Description, noCollection, type Part, partOf, partProperty } from '../calls/protocol.js';
import { type Connection, isCollectionName, type Outgoing } from '../client/connection.js';
import { stateOf } from '../collections/served-collections.js';
import { spacesOf } from '../qdrant/spaces.js';
import { malformed, noSuchCollection, Refusal, unsupported } from '../refusal.js';
import { Parts, paddedBytes } from './parts.js';
import { Placement } from './placement.js';
import { allAnswers, nameOfShard } from './shard.js';
import { ShardedCollection } from './sharded-collection.js';

export interface Found {
  parts: Parts;
  mayHaveBarePoints: boolean;
}

export function onEachShard(work: string): Refusal {
  return unsupported(
    `${work} through a router`,
    "Each shard is a database of its own. Give --url each shard's URL in turn.",
  );
}

function newKey(): string {
  return randomBytes(32).toString('base64url');
}

function withoutPart({ properties: { [partProperty]: _part, ...properties }, ...settings }: Settings): Settings {
  return { ...settings, properties };
}

export class ShardedDatabase implements Database {
  readonly #shards: Connection[];

  constructor(shards: Connection[]) {
    this.#shards = shards;
  }

  /** Looks a collection up by its name or an alias. Every request begins so, and goes no further if a shard is down. */
  async find(name: string, access: CallAccess = 'read'): Promise<Found> {
    if (!isCollectionName(name)) throw noSuchCollection(name);
    const descriptions = await this.#describe(name, access);
    const ownName = descriptions[0]?.info.name ?? name;
    if (ownName !== name) return this.find(ownName, access);
    const key = this.#checkParts(name, descriptions);
    const lacking = descriptions.indexOf(undefined);
    if (key !== undefined && lacking < 0) return this.#found(name, key, descriptions as Description[]);
    // A replica may not have heard of it yet.
    if (access === 'read') return this.find(name, 'manage');
    if (key === undefined) throw noSuchCollection(name);
    const remedy =
      'It is being made or deleted, or that was cut short: delete it. If that shard has lost its data, restore it.';
    throw this.#differing(lacking, `lacks the collection \`${name}\`, which others have. ${remedy}`);
  }

  async collection(name: string): Promise<Collection> {
    return new ShardedCollection((await this.find(name)).parts);
  }

  async listCollections(): Promise<string[]> {
    const lists = await allAnswers(
      this.#shards.map((_, index) => this.call<{ names: string[] }>(index, noCollection, { call: 'names' })),
    );
    return [...new Set(lists.flatMap(({ names }) => names))].sort();
  }

  /** The first shard goes first, and so decides between two routers that want one name. */
  async createCollection(name: string, settings: CollectionSettings): Promise<Collection> {
    if (partOf(settings))
      throw malformed(`the property \`${partProperty}\` is the router's own. A router cannot be a shard.`);
    const [key, count, made] = [newKey(), this.#shards.length, [] as number[]];
    const create = async (index: number): Promise<void> => {
      const properties = { ...settings.properties, [partProperty]: { key, index, count } satisfies Part };
      await this.call(index, name, { call: 'create', settings: { ...settings, properties } });
      made.push(index);
    };
    try {
      await create(0);
      await allAnswers(this.#shards.slice(1).map((_, index) => create(index + 1)));
    } catch (error) {
      await Promise.allSettled(made.map((index) => this.#drop(index, name, key)));
      throw error;
    }
    return this.collection(name);
  }

  async dropCollection(name: string): Promise<void> {
    if (!(await this.dropIfThere(name))) throw noSuchCollection(name);
  }

  /** It also clears away a collection that only some shards have. The first shard goes last, and keeps the name taken. */
  async dropIfThere(name: string): Promise<boolean> {
    if (!isCollectionName(name)) return false;
    const descriptions = await this.#describe(name, 'manage', ['NOT_FOUND', 'CORRUPT', 'ROLLED_BACK']);
    const isAlias = (descriptions[0]?.info.name ?? name) !== name;
    if (isAlias) return false;
    // If no shard can tell the key, a new one fits no sound collection, and so only damaged parts go.
    const key = this.#checkParts(name, descriptions) ?? newKey();
    const drop = (index: number): Promise<{ existed: boolean }> => this.#drop(index, name, key);
    const others = await allAnswers(this.#shards.slice(1).map((_, index) => drop(index + 1)));
    return [await drop(0), ...others].some(({ existed }) => existed);
  }

  async info(): Promise<DatabaseInfo> {
    throw onEachShard("a database's figures");
  }

  /** Nothing is remembered here that could be old. */
  async refresh(): Promise<void> {}

  async rotateKey(): Promise<void> {
    throw onEachShard('rotating keys');
  }

  async backup(): Promise<void> {
    throw onEachShard('backups');
  }

  async close(): Promise<void> {
    for (const shard of this.#shards) shard.close();
  }

  async call<Head>(index: number, name: string, head: Outgoing['head'], access?: CallAccess): Promise<Head> {
    const outgoing = { name, head: { ...head, isPadded: true }, totalBytes: paddedBytes(head, 0), access };
    return (await this.#shards[index].call<Head>(outgoing)).head;
  }

  #drop(index: number, name: string, key: string): Promise<{ existed: boolean }> {
    return this.call(index, name, { call: 'drop', part: { key, index, count: this.#shards.length } });
  }

  #describe(name: string, access: CallAccess, passedOver = ['NOT_FOUND']): Promise<(Description | undefined)[]> {
    const orNothing = (error: unknown): undefined => {
      if (!(error instanceof OnyxError && passedOver.includes(error.code))) throw error;
    };
    return allAnswers(
      this.#shards.map((_, index) =>
        this.call<Description>(index, name, { call: 'describe' }, access).catch(orNothing),
      ),
    );
  }

  /** Returns the key that the parts share, if there are any. */
  #checkParts(name: string, descriptions: (Description | undefined)[]): string | undefined {
    let key: string | undefined;
    for (const [index, description] of descriptions.entries()) {
      if (!description) continue;
      const part = partOf(description.info.settings);
      if (!part)
        throw this.#differing(index, `has a collection \`${name}\` that no router made. Bring it in with onyx copy.`);
      if (part.index !== index || part.count !== descriptions.length) {
        const remedy = 'Give the router the shards that the collection was made with, in the same order.';
        throw this.#differing(index, `holds part ${part.index + 1} of ${part.count} of \`${name}\`. ${remedy}`);
      }
      key ??= part.key;
      if (part.key !== key)
        throw this.#differing(index, `has another collection named \`${name}\` than the shards before it.`);
    }
    return key;
  }

  #differing(index: number, complaint: string): Refusal {
    return new Refusal('shards_differ', `${nameOfShard(index, this.#shards.length)} ${complaint}`);
  }

  #found(name: string, key: string, descriptions: Description[]): Found {
    const settings = withoutPart(descriptions[0].info.settings);
    const placement = new Placement(key, this.#shards.length, spacesOf(settings, stateOf(settings)).parts);
    return {
      parts: new Parts({ name, shards: this.#shards, key, placement, descriptions, settings }),
      mayHaveBarePoints: descriptions.some((description) => description.mayHaveBarePoints),
    };
  }
}
