/**
 * Which shard holds an id, and how many rows each shard is sent for a batch of ids.
 */

import { createHmac } from 'node:crypto';
import { OnyxError } from '../../index.js';

/** A batch overflows its bound with a probability below 2 to the minus this, as a tree's stash does. */
const securityBits = 80;

/**
 * The rows that every shard gets for a batch of `rows`. It is the balls-in-bins bound of Dauterman et al., "Snoopy:
 * Surpassing the Scalability Bottleneck of Oblivious Storage" (SOSP 2021): the least load whose Chernoff bound, summed
 * over the shards, is negligible. The same bound holds, in units of `together`, if up to so many rows always share a shard.
 */
export function rowsPerShard(rows: number, shards: number, together = 1): number {
  const mean = rows / shards / together;
  const wanted = Math.log(shards) + securityBits * Math.LN2;
  let load = Math.floor(mean) + 1;
  while (load * together < rows && load * Math.log(load / mean) - load + mean < wanted) load++;
  return Math.min(rows, load * together);
}

/** A batch, as each shard gets it. */
export interface Dealt<Item> {
  /** Each shard's own items. No id is there twice. */
  parts: Item[][];
  /** How many rows each part is padded to. */
  size: number;
}

export class Placement {
  readonly #key: Buffer;
  readonly #shards: number;
  readonly #recordsPerPoint: number;

  constructor(key: string, shards: number, recordsPerPoint: number) {
    this.#key = Buffer.from(key, 'base64url');
    this.#shards = shards;
    this.#recordsPerPoint = recordsPerPoint;
  }

  /** The records of one point share a shard, so that a point is written whole or not at all. */
  shardOf(id: string): number {
    const part = Number(/#([1-9])$/.exec(id)?.[1]);
    const point = part < this.#recordsPerPoint ? id.slice(0, -2) : id;
    return createHmac('sha256', this.#key).update(point).digest().readUIntBE(0, 6) % this.#shards;
  }

  /** The bound is for different ids, so the items of one id become one, by `merge`. The size still counts them all. */
  deal<Item>(items: Item[], idOf: (item: Item) => string, merge: (earlier: Item, later: Item) => Item): Dealt<Item> {
    const byId = new Map<string, Item>();
    for (const item of items) {
      const earlier = byId.get(idOf(item));
      byId.set(idOf(item), earlier === undefined ? item : merge(earlier, item));
    }
    const parts = Array.from({ length: this.#shards }, (): Item[] => []);
    for (const [id, item] of byId) parts[this.shardOf(id)].push(item);
    const size = rowsPerShard(items.length, this.#shards, this.#recordsPerPoint);
    if (parts.every(({ length }) => length <= size)) return { parts, size };
    throw new OnyxError('TOO_LARGE', 'Too many of these ids lie in one shard to be hidden. Split the batch.');
  }
}

export function lastOf<Item>(_earlier: Item, later: Item): Item {
  return later;
}
