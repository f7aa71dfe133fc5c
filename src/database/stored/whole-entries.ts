// Entries with their records beside them. A padded record lies in its entry. A packed one lies in a page, and reading
// that page when its entry comes by would show the host which it is. So each range of slots takes one whole pass over
// the pages instead, and the ranges follow from public sizes. One range is enough if the pages fit in `workMemory`.
import { PackedBody, packedBytesOf } from '../records/packed-body.js';
import type { Entries } from '../schema/entries.js';
import type { Pages } from '../schema/layout.js';
import { PaddedBody, type StoredBody } from '../schema/record-body.js';
import type { Scanner } from './scanner.js';

const JOIN_MEMORY_SHARE = 1 / 2;
const ARENA_PIECE_BYTES = 4 * 2 ** 20;
const PLACE_BYTES = 12;

/** A batch of entries, and the record of each live row. */
export interface WholeEntries {
  entries: Entries;
  body(row: number): StoredBody;
}

/** Copies of the packed records of a range of slots. */
class Gathered {
  private readonly arena: Buffer[] = [];
  /** For each slot: the arena's piece, and where in it the record begins and ends. */
  private readonly places: Uint32Array;
  private filled = ARENA_PIECE_BYTES;

  constructor(
    private readonly firstSlot: number,
    readonly endSlot: number,
  ) {
    this.places = new Uint32Array(3 * (endSlot - firstSlot));
  }

  add(slot: number, body: StoredBody): void {
    if (slot < this.firstSlot || slot >= this.endSlot) return;
    const record = packedBytesOf(body);
    if (this.filled + record.length > ARENA_PIECE_BYTES) {
      this.arena.push(Buffer.allocUnsafeSlow(ARENA_PIECE_BYTES));
      this.filled = 0;
    }
    this.arena[this.arena.length - 1].set(record, this.filled);
    this.places.set([this.arena.length - 1, this.filled, this.filled + record.length], 3 * (slot - this.firstSlot));
    this.filled += record.length;
  }

  get(slot: number): StoredBody {
    const [piece, start, end] = this.places.subarray(3 * (slot - this.firstSlot));
    return new PackedBody(this.arena[piece].subarray(start, end));
  }
}

function slotsPerRange({ layout, options }: Scanner, pages: Pages): number {
  const budgetBytes = JOIN_MEMORY_SHARE * options.workBytes;
  if (pages.count * pages.bytes + layout.slots * PLACE_BYTES <= budgetBytes) return layout.slots;
  return Math.floor(budgetBytes / (pages.bytes + PLACE_BYTES));
}

/** Every slot's entry, used or not, in order. Each batch is valid until the next is asked for. */
export async function* wholeEntries(
  scanner: Scanner,
  mostRows?: number,
): AsyncGenerator<WholeEntries, void, undefined> {
  const { pages, record, slots } = scanner.layout;
  let gathered = new Gathered(0, 0);
  for await (const entries of scanner.entries(mostRows)) {
    if (!pages) {
      yield { entries, body: (row) => new PaddedBody(entries.rows, row * entries.width + record.offset, record.bytes) };
      continue;
    }
    const [first, count] = [entries.slots[0], entries.slots.length];
    if (first + count > gathered.endSlot) {
      gathered = new Gathered(first, Math.min(slots, first + Math.max(count, slotsPerRange(scanner, pages))));
      await scanner.forEachBody((slot, body) => gathered.add(slot, body));
    }
    yield { entries, body: (row) => gathered.get(entries.slots[row]) };
  }
}
