import type { Breather } from '../../breather.js';
import { type ByteSink, type ByteSource, bytesOf } from '../../crypto/byte-stream.js';
import { OnyxError } from '../../errors.js';
import { PagedArray } from '../../slots/paged-array.js';
import { sum } from '../../sum.js';
import { dueForMerge, Merge } from './merge.js';
import { DEAD, Segment } from './segment.js';
import { SegmentBuilder } from './segment-builder.js';

/** In a seal, a segment begins with its numbers of terms, bytes and documents. No documents means no more segments. */
const HEADER_WORDS = 3;
const HEADER_BYTES = 4 * HEADER_WORDS;

/**
 * For each term, the records that hold it. Words and a caller's sparse vectors differ only in their weights.
 *
 * New documents gather in a builder, and can be found once `flush` has made a segment of them. A removal counts at once.
 * The owner runs one `flush` at a time, adds nothing during it, and runs one `tidy` at a time.
 */
export class InvertedIndex {
  /** By a number from 1, which is used again once it is free. */
  private readonly numbered = new Map<number, Segment>();
  /** For each slot, the number of its record's segment, or 0, and its document there. */
  private readonly places: PagedArray<Uint32Array>;
  private open: SegmentBuilder | undefined;

  constructor(slots: number) {
    this.places = new PagedArray(Uint32Array, slots, 2);
  }

  /** What it takes even when it is empty. */
  static fixedBytesFor(slots: number): number {
    return 8 * slots;
  }

  get segments(): Segment[] {
    return [...this.numbered.values()];
  }

  /** The size of its segments, and of what `save` writes. It is a secret. */
  get bytes(): number {
    return HEADER_BYTES + sum(this.segments.map(({ bytes }) => HEADER_BYTES + bytes));
  }

  get builder(): SegmentBuilder {
    this.open ??= new SegmentBuilder();
    return this.open;
  }

  remove(slot: number): void {
    this.open?.remove(slot);
    const [page, start] = [this.places.pageOf(slot), this.places.startOf(slot)];
    this.numbered.get(page[start])?.kill(page[start + 1]);
    page[start] = 0;
  }

  async flush(breather: Breather): Promise<void> {
    const { open } = this;
    if (!open) return;
    this.adopt(open.segmentOf(await open.lists(breather)));
    this.open = undefined;
  }

  /** Merges until nothing is due. Removals, flushes and queries may go on meanwhile. */
  async tidy(breather: Breather): Promise<void> {
    for (let inputs = dueForMerge(this.segments); inputs.length > 0; inputs = dueForMerge(this.segments)) {
      const merge = new Merge(inputs);
      const lists = await merge.lists(breather);
      await breather.breathe();
      for (const [number, segment] of this.numbered) if (inputs.includes(segment)) this.numbered.delete(number);
      this.adopt(merge.segmentOf(lists));
    }
  }

  async save(sink: ByteSink): Promise<void> {
    for (const { lists, slots, arrays } of this.segments) {
      await sink.write(bytesOf(Uint32Array.of(lists.keys.length, lists.bytes.length, slots.length)));
      for (const array of arrays) await sink.write(bytesOf(array));
    }
    await sink.write(new Uint8Array(HEADER_BYTES));
  }

  /** Returns how many bytes it read, which are at most `mostBytes`. */
  async restore(source: ByteSource, mostBytes: number): Promise<number> {
    const header = new Uint32Array(HEADER_WORDS);
    for (let done = HEADER_BYTES; ; done += HEADER_BYTES) {
      await source.read(bytesOf(header));
      const [terms, bytes, documents] = header;
      if (documents === 0) return done;
      done += 12 * terms + bytes + 8 * documents;
      if (done > mostBytes) throw new OnyxError('CORRUPT', 'A seal holds postings that are not valid.');
      const lists = { keys: new Float64Array(terms), starts: new Uint32Array(terms), bytes: new Uint8Array(bytes) };
      const [slots, lengths] = [new Uint32Array(documents), new Uint32Array(documents)];
      for (const array of [lists.keys, lists.starts, lists.bytes, slots, lengths]) await source.read(bytesOf(array));
      this.adopt(new Segment(lists, slots, lengths));
    }
  }

  private adopt(segment: Segment): void {
    if (segment.liveCount === 0) return;
    let number = 1;
    while (this.numbered.has(number)) number++;
    this.numbered.set(number, segment);
    segment.slots.forEach((slot, document) => {
      if (slot === DEAD) return;
      const [page, start] = [this.places.pageOf(slot), this.places.startOf(slot)];
      page[start] = number;
      page[start + 1] = document;
    });
  }
}
