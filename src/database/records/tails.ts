// What a packed record has beyond one page is its tail. Tails stay in memory, so that every fetch reads one page.
//
// The vault and the seal hold them as a list: a slot, a length, and that many bytes, again and again, and then zeros.
import type { ByteSink, ByteSource } from '../../crypto/byte-stream.js';
import { assert } from '../../errors.js';
import { type Changes, malformedFrame } from '../../vault/log/changes.js';
import { limits } from '../api/limits.js';
import { covers, deletedBy } from '../schema/entries.js';
import type { Layout } from '../schema/layout.js';
import { bufferOf } from '../schema/record-body.js';
import { tailsIn } from '../schema/tally.js';

export const TAIL_HEADER_BYTES = 8;
const BATCH_BYTES = 2 ** 20;

/** All that the host learns of the tails' total size: a power of two. */
export function totalRung(bytes: number): number {
  let rung = 16_384;
  while (rung < bytes) rung *= 2;
  return rung;
}

/** And of the longest one's: 256, 384, 512, 768 and so on. Every logged record is padded to it, so the steps are finer. */
export function longestRung(bytes: number): number {
  let rung = 256;
  while (1.5 * rung < bytes) rung *= 2;
  return rung < bytes ? 1.5 * rung : rung;
}

export class Tails {
  /** The size of their list. */
  bytes = 0;
  /** A string of Latin-1 takes one byte a character, and far less overhead than an array. */
  private readonly bySlot = new Map<number, string>();

  get(slot: number): Buffer {
    return Buffer.from(this.bySlot.get(slot) ?? '', 'latin1');
  }

  set(slot: number, tail: Uint8Array): void {
    this.delete(slot);
    this.bySlot.set(slot, bufferOf(tail).toString('latin1'));
    this.bytes += TAIL_HEADER_BYTES + tail.length;
  }

  /** A tail goes when its record is deleted or replaced. */
  apply(layout: Layout, changes: Changes): void {
    if (!layout.pages) return;
    for (const slot of deletedBy(layout, changes)) this.delete(slot);
    for (const group of changes.groups) {
      if (covers(group, layout.record)) for (const slot of group.slots) this.delete(slot);
    }
    this.takeList(bufferOf(tailsIn(changes.note)));
  }

  /** Their list, padded to `paddedBytes`. */
  encode(paddedBytes: number): Buffer {
    const list = Buffer.alloc(paddedBytes);
    let filled = 0;
    for (const item of this.items()) filled += item.copy(list, filled);
    assert(filled === this.bytes, 'the tails fit their padding');
    return list;
  }

  /** It writes in batches of one size, so that not even its progress shows where the padding begins. */
  async write(sink: ByteSink, paddedBytes: number): Promise<void> {
    const items = this.items();
    let rest: Buffer | undefined = items.next().value;
    for (let done = 0; done < paddedBytes; done += BATCH_BYTES) {
      const batch = Buffer.alloc(Math.min(BATCH_BYTES, paddedBytes - done));
      for (let filled = 0; rest && filled < batch.length; ) {
        const copied = rest.copy(batch, filled);
        filled += copied;
        rest = copied < rest.length ? rest.subarray(copied) : items.next().value;
      }
      await sink.write(batch);
    }
    assert(rest === undefined, 'the tails fit their rung');
  }

  /** It reads the padding too: stopping early would show where that begins. */
  async read(source: ByteSource, paddedBytes: number): Promise<void> {
    let rest: Buffer = Buffer.alloc(0);
    for (let done = 0; done < paddedBytes; done += BATCH_BYTES) {
      const batch = Buffer.concat([rest], rest.length + Math.min(BATCH_BYTES, paddedBytes - done));
      await source.read(batch.subarray(rest.length));
      rest = this.takeList(batch);
    }
  }

  private delete(slot: number): void {
    const old = this.bySlot.get(slot);
    if (old !== undefined) this.bytes -= TAIL_HEADER_BYTES + old.length;
    this.bySlot.delete(slot);
  }

  /** Returns the start of a tail that the bytes do not hold whole. */
  private takeList(list: Buffer): Buffer {
    let start = 0;
    while (start + TAIL_HEADER_BYTES <= list.length) {
      const length = list.readUInt32LE(start + 4);
      if (length === 0) return Buffer.alloc(0);
      if (length > 2 * limits.maxRecordBytes) throw malformedFrame();
      const end = start + TAIL_HEADER_BYTES + length;
      if (end > list.length) break;
      this.set(list.readUInt32LE(start), list.subarray(end - length, end));
      start = end;
    }
    return list.subarray(start);
  }

  private *items(): Generator<Buffer, undefined> {
    for (const [slot, tail] of this.bySlot) {
      const item = Buffer.allocUnsafe(TAIL_HEADER_BYTES + tail.length);
      item.writeUInt32LE(slot, 0);
      item.writeUInt32LE(tail.length, 4);
      item.write(tail, TAIL_HEADER_BYTES, 'latin1');
      yield item;
    }
  }
}
