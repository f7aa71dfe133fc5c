import { type BlockStore, NO_BLOCK } from '../../oram/block-store.js';
import type { Oram } from '../../oram/onyx-oram.js';
import { decoded } from '../../search/codecs/codec.js';
import type { Catalog } from '../../search/filter/catalog.js';
import { type Effort, type Hits, type Stores, VECTOR_STORE } from '../../search/index-kind.js';
import type { Bitset } from '../../slots/bitset.js';
import type { PartialRecord } from '../api/types.js';
import { allowForParsing } from '../schema/allowances.js';
import { type Layout, RECORD_STORE } from '../schema/layout.js';
import { joined } from '../schema/record-body.js';
import type { Resident } from './resident.js';

export interface Query {
  vector: Float32Array;
  k: number;
  effort: Partial<Effort>;
}

/**
 * A collection that is ready to answer: what is in memory, and its stores. The engine hands it out only under its lock,
 * so that no write applies between a ranking and its fetch.
 */
export class Serving {
  readonly catalog: Catalog;

  constructor(
    readonly layout: Layout,
    readonly resident: Resident,
    readonly stores: Stores,
    /** Those of the stores that are on disk. */
    readonly trees: Readonly<Record<string, Oram>>,
  ) {
    this.catalog = resident.catalog;
  }

  /** Whether a tree has met an I/O error or a failed tag. Only a load helps then. */
  get poisoned(): boolean {
    return Object.values(this.trees).some((tree) => tree.poisoned);
  }

  get recordBlocks(): BlockStore {
    return this.stores[RECORD_STORE];
  }

  /** The same memory and trees under other settings, or over a new snapshot of the same blocks. */
  withLayout(layout: Layout): Serving {
    return new Serving(layout, this.resident, this.stores, this.trees);
  }

  /** The nearest of the `allowed` slots. */
  rank({ vector, k, effort }: Query, allowed: Bitset): Promise<Hits> {
    const { index, settings } = this.layout;
    return this.resident.index.rank(this.stores, vector, allowed, { k, ...index.effort(k, settings.effort, effort) });
  }

  /** The id, text and metadata in each slot, by one read for each. */
  async fetch(slots: Uint32Array): Promise<(PartialRecord | undefined)[]> {
    const records = await this.resident.records.read(this.recordBlocks, slots);
    // They were parsed in the round in which they came.
    allowForParsing(this.layout, slots.length);
    return records;
  }

  /** The records in some slots, which may repeat, by as many reads as `wanted` different slots could take. */
  async fetchShared(slots: number[], wanted: number): Promise<Map<number, PartialRecord | undefined>> {
    const distinct = [...new Set(slots)];
    const records = await this.fetch(this.padded(distinct, wanted));
    return new Map(distinct.map((slot, index) => [slot, records[index]]));
  }

  /** The vector in each slot, as stored, by one read for each. */
  async fetchVectors(slots: Uint32Array): Promise<Uint8Array> {
    const vectors = new Uint8Array(slots.length * this.layout.codec.bytes);
    await this.stores[VECTOR_STORE].read(slots, vectors);
    return vectors;
  }

  /** The record in each slot, with its vector if that is wanted. */
  async fetchWhole(slots: Uint32Array, withVector: boolean): Promise<(PartialRecord | undefined)[]> {
    const { codec } = this.layout;
    const [records, vectors] = await Promise.all([this.fetch(slots), withVector && this.fetchVectors(slots)]);
    if (!vectors) return records;
    return records.map(
      (record, index) => record && joined(record, decoded(codec, vectors.subarray(index * codec.bytes))),
    );
  }

  /** As many addresses as the caller could have had of `wanted`, so that the reads do not show how many are real. */
  padded(slots: ArrayLike<number>, wanted: number): Uint32Array {
    const addresses = new Uint32Array(Math.min(wanted, this.layout.slots)).fill(NO_BLOCK);
    addresses.set(slots);
    return addresses;
  }

  slotsOf(ids: string[]): Uint32Array {
    return this.catalog.slotsOf(this.catalog.hash.all(ids));
  }

  close(): Promise<void> {
    return closeTrees(this.trees);
  }
}

export async function closeTrees(trees: Readonly<Record<string, Oram>>): Promise<void> {
  for (const tree of Object.values(trees)) await tree.close();
}
