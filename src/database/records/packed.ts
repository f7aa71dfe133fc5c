// Records that are compressed one by one and lie side by side in pages. Memory holds each slot's page, and the tails.

import { Breather } from '../../breather.js';
import { type BlockStore, NO_BLOCK } from '../../oram/block-store.js';
import { Bitset } from '../../slots/bitset.js';
import { PagedArray } from '../../slots/paged-array.js';
import type { RowGroup } from '../../vault/log/changes.js';
import type { PartialRecord } from '../api/types.js';
import { covers, holdsRecord } from '../schema/entries.js';
import { type Layout, LOCATOR_BYTES, PAGES, type Pages } from '../schema/layout.js';
import { bufferOf, malformed, type RecordBody } from '../schema/record-body.js';
import { PackedBody, packBodies } from './packed-body.js';
import {
  dropPieces,
  forEachPiece,
  PIECE_HEADER_BYTES,
  pieceBytesOf,
  tailOf,
  writeLocator,
  writePiece,
} from './page.js';
import { PageSpace } from './page-space.js';
import { inSmallCalls, mapBlocks } from './read-blocks.js';
import type { Arrivals, BodyVisitor, Placement, RecordKeeper, StoreRows } from './record-keeper.js';
import { Tails } from './tails.js';

const NO_BODY: RecordBody = { id: '-', text: undefined, metadataJson: undefined };
const SLOTS_PER_BREATH = 16_384;

/** Arrivals, with each one's packed bytes and page. */
interface Placed extends Arrivals {
  records: Uint8Array[];
  pages: Uint32Array;
}

export class PackedRecords implements RecordKeeper {
  readonly array = PAGES;
  private readonly pageOf: PagedArray<Uint32Array>;
  /** How much of its page each record takes. 0 for a slot with no record. */
  private readonly pieceBytes: PagedArray<Uint16Array>;
  /** The slots whose entries have come, but not yet their pages. */
  private readonly awaited: Bitset;
  private awaitedCount = 0;
  /** Only writes need it, so the first one makes it. */
  private space: PageSpace | undefined;

  constructor(
    private readonly layout: Layout,
    private readonly pages: Pages,
    private readonly tails: Tails,
  ) {
    this.pageOf = new PagedArray(Uint32Array, layout.slots);
    this.pieceBytes = new PagedArray(Uint16Array, layout.slots);
    this.awaited = new Bitset(layout.slots);
  }

  static bytesFor(slots: number, { count, plannedTailBytes }: Pages): number {
    return 6 * slots + Bitset.bytesFor(slots) + PageSpace.bytesFor(count) + plannedTailBytes;
  }

  take(group: RowGroup, visit: BodyVisitor): void {
    if (covers(group, this.layout.record)) this.takeLocators(group);
    else if (covers(group, { offset: 0, bytes: this.pages.bytes }, PAGES)) this.takePages(group, visit);
  }

  checkComplete(): void {
    if (this.awaitedCount > 0) throw malformed();
  }

  rewind(): void {
    for (let slot = 0; slot < this.layout.slots; slot++) if (this.pieceBytes.get(slot) > 0) this.expect(slot);
  }

  remove(slot: number): void {
    this.count(slot, -1);
    this.pieceBytes.set(slot, 0);
  }

  read(blocks: BlockStore, slots: Uint32Array): Promise<(PartialRecord | undefined)[]> {
    const pages = slots.map((slot) => (slot === NO_BLOCK ? NO_BLOCK : this.pageOf.get(slot)));
    return mapBlocks(blocks, pages, (index, bytes, start) => {
      if (slots[index] === NO_BLOCK) return undefined;
      let record: PartialRecord | undefined;
      forEachPiece(bytes, start, this.pages.bytes, (slot, from, to) => {
        if (slot === slots[index]) record = this.bodyOf(slot, bytes.subarray(from, to)).decode();
      });
      if (!record) throw malformed();
      return record;
    });
  }

  async place(arrivals: Arrivals): Promise<Placement> {
    const { slots, bodies, vacated } = arrivals;
    const pageBytes = this.pages.bytes;
    const records = await packBodies(bodies.map((body) => body ?? NO_BODY));
    const space = this.space ?? (await this.measureSpace());
    const sizes = records.map(({ length }) => pieceBytesOf(length, pageBytes));
    for (const slot of vacated) this.count(slot, -1);
    const pages = slots.map((slot, row) => (slot === NO_BLOCK ? NO_BLOCK : space.take(sizes[row])));
    const fits = slots.every((slot, row) => slot === NO_BLOCK || pages[row] !== NO_BLOCK);
    const usedPages = fits ? space.used : Number.POSITIVE_INFINITY;
    // Nothing may change before the commit, whose rows then take the same room again.
    for (const [row, page] of pages.entries()) if (page !== NO_BLOCK) space.add(page, -sizes[row]);
    for (const slot of vacated) this.count(slot, 1);

    const cells = Buffer.alloc(slots.length * LOCATOR_BYTES);
    const tails = new Tails();
    let longestTail = 0;
    pages.forEach((page, row) => {
      if (page === NO_BLOCK) return;
      writeLocator(cells, row * LOCATOR_BYTES, page, records[row].length);
      const tail = tailOf(records[row], pageBytes);
      if (tail) tails.set(slots[row], tail);
      longestTail = Math.max(longestTail, tail?.length ?? 0);
    });
    return {
      cells,
      usedPages,
      tails,
      longestTail,
      otherRows: (blocks, early) => this.pageRows(blocks, early, { ...arrivals, pages, records }),
    };
  }

  state(): ArrayBufferView[] {
    return [...this.pageOf.pages, ...this.pieceBytes.pages];
  }

  /** One row for each record. A page that gets several records is in the first one's row, and the others are padding. */
  private async pageRows(
    blocks: BlockStore,
    early: boolean,
    { slots, vacated, pages, records }: Placed,
  ): Promise<StoreRows[]> {
    const width = this.pages.bytes;
    const rowsOf = new Map<number, number[]>();
    for (const [row, page] of pages.entries()) rowsOf.get(page)?.push(row) ?? rowsOf.set(page, [row]);
    const numbers = pages.map((page, row) => (rowsOf.get(page)?.[0] === row ? page : NO_BLOCK));
    const rows = Buffer.alloc(pages.length * width);
    const gone = new Set(vacated);
    const refill = (row: number): void => {
      if (numbers[row] === NO_BLOCK) return;
      let end = dropPieces(rows, row * width, width, (slot) => this.holds(numbers[row], slot) && !gone.has(slot));
      for (const own of rowsOf.get(numbers[row]) ?? []) end += writePiece(rows, end, width, slots[own], records[own]);
    };
    const edit = early ? blocks.edit?.bind(blocks) : undefined;
    await inSmallCalls(numbers, rows, width, async (part, into, first) => {
      if (edit) return edit(part, into, (index) => refill(first + index));
      await blocks.read(part, into);
      for (let index = 0; index < part.length; index++) refill(first + index);
    });
    return [{ array: PAGES, offset: 0, width, slots: numbers, rows, isStored: edit !== undefined }];
  }

  private holds(page: number, slot: number): boolean {
    return slot < this.layout.slots && this.pieceBytes.get(slot) > 0 && this.pageOf.get(slot) === page;
  }

  private takeLocators(group: RowGroup): void {
    const rows = bufferOf(group.rows);
    const first = this.layout.record.offset - group.offset;
    // One record of an update may move into the room that a later one leaves.
    for (const slot of this.space ? group.slots : []) if (slot !== NO_BLOCK) this.remove(slot);
    group.slots.forEach((slot, row) => {
      if (!holdsRecord(this.layout, group, row)) return;
      const page = rows.readUInt32LE(row * group.width + first);
      if (page >= this.pages.count) throw malformed();
      this.pageOf.set(slot, page);
      this.pieceBytes.set(slot, pieceBytesOf(rows.readUInt32LE(row * group.width + first + 4), this.pages.bytes));
      this.count(slot, 1);
      this.expect(slot);
    });
  }

  private takePages({ slots: pages, rows, width }: RowGroup, visit: BodyVisitor): void {
    const bytes = bufferOf(rows);
    pages.forEach((page, row) => {
      forEachPiece(bytes, row * width, width, (slot, from, to) => {
        if (!this.awaited.has(slot) || !this.holds(page, slot)) return;
        if (PIECE_HEADER_BYTES + to - from !== this.pieceBytes.get(slot)) throw malformed();
        this.awaited.delete(slot);
        this.awaitedCount--;
        visit(slot, this.bodyOf(slot, bytes.subarray(from, to)));
      });
    });
  }

  private bodyOf(slot: number, piece: Buffer): PackedBody {
    const mayGoOn = PIECE_HEADER_BYTES + piece.length === this.pages.bytes;
    return new PackedBody(mayGoOn ? Buffer.concat([piece, this.tails.get(slot)]) : piece);
  }

  private expect(slot: number): void {
    if (!this.awaited.has(slot)) this.awaitedCount++;
    this.awaited.add(slot);
  }

  /** Counts a slot's piece into its page's fill, or out of it. */
  private count(slot: number, sign: 1 | -1, space: PageSpace | undefined = this.space): void {
    const bytes = this.pieceBytes.get(slot);
    if (bytes > 0) space?.add(this.pageOf.get(slot), sign * bytes);
  }

  private async measureSpace(): Promise<PageSpace> {
    const space = new PageSpace(this.pages.count, this.pages.bytes);
    const breather = new Breather();
    for (let slot = 0; slot < this.layout.slots; slot++) {
      this.count(slot, 1, space);
      if (slot % SLOTS_PER_BREATH === 0) await breather.breathe();
    }
    this.space = space;
    return space;
  }
}
