// What a database must do to be one shard of several. None of it is public: the server reaches it through src/sharding.ts.
import type { NewRecord } from './types.js';

/** In an upsert or an import, a row that costs all the requests of a record and stores nothing. */
export const PADDING_RECORD: NewRecord = Object.freeze({ id: '', vector: [] });

/** What a padding record is known by once it has been checked. No caller can give an empty id. */
export const PADDING_ID = '';

/** An option of `list`, which adds each record's own cursor to the page, so that the pages of shards can be merged. */
export const EACH_CURSOR: unique symbol = Symbol('each cursor');

/** An option of `query`: its sparse values are already weighed by their rarity over all shards. */
export const IS_WEIGHED: unique symbol = Symbol('is weighed');

/** A method of a collection, which gives what that rarity is made from. It makes no request. */
export const COUNT_HOLDERS: unique symbol = Symbol('count holders');

export interface CountsHolders {
  /** How many records have a sparse vector of this name, and how many of them have each index. */
  [COUNT_HOLDERS](name: string, indices: number[]): Promise<{ total: number; holders: number[] }>;
}
