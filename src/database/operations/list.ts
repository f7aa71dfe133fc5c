import { HASH_WORDS } from '../../crypto/keyed-hash.js';
import { quote } from '../../errors.js';
import type { Condition } from '../../search/filter/condition.js';
import { slotsAfter } from '../../search/filter/paging.js';
import { flag, invalid, optionsOf, readingFilter, wholeNumber } from '../api/arguments.js';
import { limits } from '../api/limits.js';
import type { ListOptions, Page, PartialRecord } from '../api/types.js';
import type { Serving } from '../serving/serving.js';

const DEFAULT_LIMIT = 100;
/** A cursor is the keyed hash of the last id on its page. */
const CURSOR = /^[0-9a-f]{24}$/i;

export interface ListRequest {
  condition: Condition | undefined;
  limit: number;
  after: Uint32Array | undefined;
  withVector: boolean;
}

function hashOfCursor(cursor: unknown): Uint32Array | undefined {
  if (cursor === undefined || cursor === null) return undefined;
  if (typeof cursor !== 'string' || !CURSOR.test(cursor)) {
    throw invalid(`after is ${quote(cursor)}, which is no cursor. Pass the "next" of the page before.`);
  }
  return new Uint32Array(HASH_WORDS).map((_, word) => Number.parseInt(cursor.slice(8 * word, 8 * word + 8), 16));
}

function cursorOf(hash: Uint32Array): string {
  return Array.from(hash, (word) => word.toString(16).padStart(8, '0')).join('');
}

export function checkList(options: ListOptions): ListRequest {
  optionsOf(options, ['filter', 'limit', 'after', 'withVector'], "list's options");
  return {
    after: hashOfCursor(options.after),
    condition: readingFilter(options.filter),
    limit: wholeNumber(options.limit ?? DEFAULT_LIMIT, 'limit', limits.k),
    withVector: flag(options.withVector, 'withVector', true),
  };
}

/** Exactly `limit` reads, however many records are left. */
export async function list(serving: Serving, request: ListRequest): Promise<Page<PartialRecord>> {
  const { condition, limit, after, withVector } = request;
  const { hashes } = serving.catalog.ids;
  const found = await slotsAfter(hashes, await serving.catalog.matching(condition), after, limit + 1);
  const records = await serving.fetchWhole(serving.padded(found.slice(0, limit), limit), withVector);
  return {
    records: records.filter((record) => record !== undefined),
    next: found.length > limit ? cursorOf(hashes.row(found[limit - 1])) : undefined,
  };
}
