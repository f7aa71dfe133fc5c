import { allowFor } from '../../clock/costs.js';
import { HASH_WORDS } from '../../crypto/keyed-hash.js';
import { quote } from '../../errors.js';
import { type Condition, ID_FIELD } from '../../search/filter/condition.js';
import { ordinalOf } from '../../search/filter/operands.js';
import { isCursorOf, type Order, type OrderedPage, orderedPage } from '../../search/filter/ordering.js';
import { slotsAfter } from '../../search/filter/paging.js';
import { matchingOrRefusal } from '../../search/filter/refusals.js';
import type { Bitset } from '../../slots/bitset.js';
import { fieldOf, flag, invalid, optionsOf, readingFilter, wholeNumber } from '../api/arguments.js';
import { limits } from '../api/limits.js';
import { EACH_CURSOR } from '../api/sharding.js';
import type { ListOptions, OrderBy, Page, PartialRecord } from '../api/types.js';
import { checkId } from '../schema/record.js';
import type { Serving } from '../serving/serving.js';

const DEFAULT_LIMIT = 100;
/** With no order, a cursor is the keyed hash of the last id on its page. */
const CURSOR = /^[0-9a-f]{24}$/i;

export interface ListRequest {
  condition: Condition | undefined;
  limit: number;
  order: Order | undefined;
  after: string | undefined;
  withVector: boolean;
  withCursors: boolean;
}

function checkCursor(cursor: unknown, order: Order | undefined): string | undefined {
  if (cursor === undefined || cursor === null) return undefined;
  if (typeof cursor === 'string' && (order ? isCursorOf(order, cursor) : CURSOR.test(cursor))) return cursor;
  throw invalid(
    `after is ${quote(cursor)}, which is no cursor. Pass the "next" of the page before, in the same order.`,
  );
}

function hashOfCursor(cursor: string): Uint32Array {
  return new Uint32Array(HASH_WORDS).map((_, word) => Number.parseInt(cursor.slice(8 * word, 8 * word + 8), 16));
}

function cursorOf(hash: Uint32Array): string {
  return Array.from(hash, (word) => word.toString(16).padStart(8, '0')).join('');
}

function checkOrder(orderBy: OrderBy): Order {
  const { field, direction = 'asc', from } = optionsOf(orderBy, ['field', 'direction', 'from'], 'orderBy');
  if (direction !== 'asc' && direction !== 'desc') throw invalid(`direction is ${quote(direction)}. Use asc or desc.`);
  const sign = direction === 'asc' ? 1 : -1;
  if (field === ID_FIELD) return { sign, from: from === undefined ? undefined : checkId(from, 0) };
  if (from !== undefined && !ordinalOf(from))
    throw invalid(`orderBy.from must be a number or an ISO 8601 time, but is ${quote(from)}.`);
  return { field: fieldOf(field, 'orderBy.field'), sign, from: ordinalOf(from) };
}

export function checkList(options: ListOptions): ListRequest {
  optionsOf(options, ['filter', 'limit', 'orderBy', 'after', 'withVector'], "list's options");
  const order = options.orderBy === undefined || options.orderBy === null ? undefined : checkOrder(options.orderBy);
  return {
    order,
    after: checkCursor(options.after, order),
    condition: readingFilter(options.filter),
    limit: wholeNumber(options.limit ?? DEFAULT_LIMIT, 'limit', limits.k),
    withVector: flag(options.withVector, 'withVector', true),
    withCursors: EACH_CURSOR in options,
  };
}

async function pageByHash({ catalog }: Serving, allowed: Bitset, { after, limit }: ListRequest): Promise<OrderedPage> {
  const { hashes } = catalog.ids;
  const found = await slotsAfter(hashes, allowed, after === undefined ? undefined : hashOfCursor(after), limit + 1);
  const cursorAt = (position: number): string => cursorOf(hashes.row(found[position]));
  return { slots: found.slice(0, limit), next: found.length > limit ? cursorAt(limit - 1) : undefined, cursorAt };
}

/** Exactly `limit` reads, however many records are left. */
export async function list(serving: Serving, request: ListRequest): Promise<Page<PartialRecord>> {
  const { condition, order, limit, after, withVector } = request;
  allowFor(order ? 'orderedSlot' : 'listedSlot', serving.layout.slots);
  const { matches: allowed, refusal } = await matchingOrRefusal(serving.catalog, condition);
  const { slots, next, cursorAt } = await (order
    ? orderedPage(serving.catalog, order, { allowed, after, limit })
    : pageByHash(serving, allowed, request));
  const cursors = request.withCursors && { [EACH_CURSOR]: slots.map((_, position) => cursorAt(position)) };
  const records = await serving.fetchWhole(serving.padded(slots, limit), withVector);
  if (refusal) throw refusal;
  return { records: records.filter((record) => record !== undefined), next, ...cursors };
}
