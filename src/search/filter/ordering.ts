// Pages of records in the order of a field, or of their ids. All of it is worked out in memory.
//
// A cursor holds the place of a page's last record in the order, so it stays good when that record is changed or deleted.
import { HASH_WORDS } from '../../crypto/keyed-hash.js';
import { OnyxError, quote } from '../../errors.js';
import type { Bitset } from '../../slots/bitset.js';
import type { Catalog } from './catalog.js';
import { type Bounds, ID_FIELD } from './condition.js';
import { FirstFew } from './first-few.js';
import { NumberColumn } from './number-column.js';
import { contentOf, endOf, idOf, instantOf, metadataOf, numberOf } from './outlines/nodes.js';
import { orAnElement } from './outlines/test-compiler.js';
import { Sweep } from './sweep.js';

export interface FieldOrder {
  field: string;
  /** 1 for rising, -1 for falling. */
  sign: number;
  from: { type: Bounds['type']; value: number } | undefined;
}

export interface IdOrder {
  sign: number;
  from: string | undefined;
}

export type Order = FieldOrder | IdOrder;

export interface OrderedPage {
  slots: number[];
  next: string | undefined;
  /** The cursor of the record at a position of the page. */
  cursorAt(position: number): string;
}

/** A record's value times the order's sign, and then the hash of its id, which breaks ties. */
interface ValuePlace {
  slot: number;
  rank: number;
  words: Uint32Array;
  at: number;
}

interface IdPlace {
  slot: number;
  isWholeNumber: boolean;
  bytes: Buffer;
  start: number;
  end: number;
}

const VALUE_CURSOR = /^v[0-9a-f]{40}$/;
const ID_CURSOR = /^i(?:[0-9a-f]{2})+$/;
/** Placing one slot takes about as long as sweeping this many rows. */
const SLOT_WEIGHT = 64;
const RANK_BYTES = 8;
const [ZERO, NINE] = Buffer.from('09');

export function isCursorOf(order: Order, cursor: string): boolean {
  return 'field' in order ? isValueCursor(cursor) : ID_CURSOR.test(cursor);
}

/** NaN has no place in the order. */
export function isValueCursor(cursor: string): boolean {
  return VALUE_CURSOR.test(cursor) && !Number.isNaN(valuePlaceOf(cursor).rank);
}

function byValue(left: ValuePlace, right: ValuePlace): number {
  let difference = left.rank === right.rank ? 0 : left.rank - right.rank;
  for (let word = 0; word < HASH_WORDS; word++)
    difference ||= left.words[left.at + word] - right.words[right.at + word];
  return difference;
}

function valueCursorOf({ rank, words, at }: ValuePlace): string {
  const bytes = Buffer.alloc(RANK_BYTES + 4 * HASH_WORDS);
  bytes.writeDoubleBE(rank);
  for (let word = 0; word < HASH_WORDS; word++) bytes.writeUInt32BE(words[at + word], RANK_BYTES + 4 * word);
  return `v${bytes.toString('hex')}`;
}

function valuePlaceOf(cursor: string): ValuePlace {
  const bytes = Buffer.from(cursor.slice(1), 'hex');
  const words = new Uint32Array(HASH_WORDS).map((_, word) => bytes.readUInt32BE(RANK_BYTES + 4 * word));
  return { slot: 0, rank: bytes.readDoubleBE(), words, at: 0 };
}

export function compareValueCursors(left: string, right: string): number {
  return byValue(valuePlaceOf(left), valuePlaceOf(right));
}

/** Shows `visit` the rank of each allowed slot's first value in the order, from its start on. That is infinite if it has none. */
async function forEachRank(
  catalog: Catalog,
  { field, sign, from }: FieldOrder,
  allowed: Bitset,
  visit: (slot: number, rank: number) => void,
): Promise<void> {
  const least = from ? sign * from.value : -Infinity;
  const rankOf = (type: string, value: number): number =>
    type === (from?.type ?? type) && sign * value >= least ? sign * value : Infinity;
  const column = catalog.columnOf(field);
  if (column instanceof NumberColumn && column.type !== 'boolean') {
    return new Sweep().forEachMember(
      allowed,
      (slot) => visit(slot, rankOf(column.type, column.get(slot))),
      SLOT_WEIGHT,
    );
  }
  const { outlines } = catalog;
  if (!outlines) {
    const remedy = 'Declare it as one in filterFields, or set autoFilter.';
    throw new OnyxError('INVALID_ARGUMENT', `orderBy takes a number or datetime field, not ${quote(field)}. ${remedy}`);
  }
  let rank = Infinity;
  const lowerRank = outlines.compiler.along(
    field,
    orAnElement((bytes, at) => {
      rank = Math.min(rank, rankOf('number', numberOf(bytes, at)), rankOf('datetime', instantOf(bytes, at)));
      return false;
    }),
  );
  return outlines.visit(allowed, (slot, bytes, outline) => {
    rank = Infinity;
    lowerRank(bytes, metadataOf(bytes, outline));
    visit(slot, rank);
  });
}

/** One more than `limit` is kept, to tell whether there is another page. */
function pageOf<Place extends { slot: number }>(
  places: Place[],
  limit: number,
  cursorOf: (place: Place) => string,
): OrderedPage {
  const slots = places.slice(0, limit).map(({ slot }) => slot);
  const cursorAt = (position: number): string => cursorOf(places[position]);
  return { slots, next: places.length > limit ? cursorAt(limit - 1) : undefined, cursorAt };
}

interface PageRequest {
  allowed: Bitset;
  after: string | undefined;
  limit: number;
}

async function pageByValue(catalog: Catalog, order: FieldOrder, request: PageRequest): Promise<OrderedPage> {
  const { allowed, after, limit } = request;
  const { hashes } = catalog.ids;
  const start = after === undefined ? undefined : valuePlaceOf(after);
  const first = new FirstFew(limit + 1, byValue);
  await forEachRank(catalog, order, allowed, (slot, rank) => {
    if (order.from && rank === Infinity) return;
    const place = { slot, rank, words: hashes.pageOf(slot), at: hashes.startOf(slot) };
    if (!start || byValue(place, start) > 0) first.add(place);
  });
  return pageOf(first.sorted(), limit, valueCursorOf);
}

function idPlaceOf(slot: number, bytes: Buffer, start = 0, end = bytes.length): IdPlace {
  let isWholeNumber = bytes[start] !== ZERO || end - start === 1;
  for (let at = start; at < end && isWholeNumber; at++) isWholeNumber = bytes[at] >= ZERO && bytes[at] <= NINE;
  return { slot, isWholeNumber, bytes, start, end };
}

/** Whole numbers come first, by value, and then all other ids by their UTF-8. */
function byId(left: IdPlace, right: IdPlace): number {
  if (left.isWholeNumber !== right.isWholeNumber) return left.isWholeNumber ? -1 : 1;
  const [leftLength, rightLength] = [left.end - left.start, right.end - right.start];
  let difference = left.isWholeNumber ? leftLength - rightLength : 0;
  for (let index = 0; difference === 0 && index < Math.min(leftLength, rightLength); index++) {
    difference = left.bytes[left.start + index] - right.bytes[right.start + index];
  }
  return difference || leftLength - rightLength;
}

export function compareIds(left: string, right: string): number {
  return byId(idPlaceOf(0, Buffer.from(left)), idPlaceOf(0, Buffer.from(right)));
}

export function cursorOfId(id: string): string {
  return `i${Buffer.from(id).toString('hex')}`;
}

async function pageById(catalog: Catalog, { sign, from }: IdOrder, request: PageRequest): Promise<OrderedPage> {
  const { allowed, after, limit } = request;
  const inOrder = (left: IdPlace, right: IdPlace): number => sign * byId(left, right);
  const least = from === undefined ? undefined : idPlaceOf(0, Buffer.from(from));
  const start = after === undefined ? undefined : idPlaceOf(0, Buffer.from(after.slice(1), 'hex'));
  const first = new FirstFew(limit + 1, inOrder);
  await catalog.outlinesFor(`Ordering by ${ID_FIELD}`).visit(allowed, (slot, bytes, outline) => {
    const id = idOf(bytes, outline);
    const place = idPlaceOf(slot, bytes, contentOf(bytes, id), endOf(bytes, id));
    if ((!least || inOrder(place, least) >= 0) && (!start || inOrder(place, start) > 0)) first.add(place);
  });
  return pageOf(first.sorted(), limit, (last) => cursorOfId(last.bytes.toString('utf8', last.start, last.end)));
}

/** The first `limit` allowed slots in the order, after the cursor. */
export function orderedPage(catalog: Catalog, order: Order, request: PageRequest): Promise<OrderedPage> {
  return 'field' in order ? pageByValue(catalog, order, request) : pageById(catalog, order, request);
}
