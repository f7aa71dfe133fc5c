// Keeps one node of any size for each slot.
//
// Neighbouring slots share a shelf, which is one buffer. A new node goes on its end. A shelf that is full, or mostly
// dead, is copied into one that fits. So memory follows what is stored, however long records come and go, and no step
// moves more than one shelf.
import type { ByteSink, ByteSource } from '../../../crypto/byte-stream.js';
import { OnyxError } from '../../../errors.js';
import { PagedArray } from '../../../slots/paged-array.js';
import { endOf, Kind, NO_NODE, SHORT_HEADER_BYTES } from './nodes.js';

const SHELF_SLOTS = 64;
/** A shelf is made this much larger than what is on it, and is made again once it is `MOST_SLACK` times as large. */
const NEW_SLACK = 1.25;
const MOST_SLACK = 1.5;
const LENGTH_BYTES = 4;
const EMPTY: Buffer = Buffer.alloc(0);

function damaged(): OnyxError {
  return new OnyxError('CORRUPT', 'The seal holds outlines that are not valid.');
}

export class Shelves {
  /** The size of all the nodes. It is a secret. */
  nodeBytes = 0;
  private readonly slots: number;
  /** Where each slot's node begins on its shelf, plus one; or 0. */
  private readonly starts: PagedArray<Uint32Array>;
  private readonly buffers: Buffer[];
  /** For each shelf, where its last node ends, and the size of the live ones. */
  private readonly filled: Uint32Array;
  private readonly alive: Uint32Array;

  constructor(slots: number) {
    const shelves = Math.ceil(slots / SHELF_SLOTS);
    this.slots = slots;
    this.starts = new PagedArray(Uint32Array, slots);
    this.buffers = new Array<Buffer>(shelves).fill(EMPTY);
    this.filled = new Uint32Array(shelves);
    this.alive = new Uint32Array(shelves);
  }

  /** The most that `write` adds to `nodeBytes`. */
  static framingBytes(slots: number): number {
    return LENGTH_BYTES * Math.ceil(slots / SHELF_SLOTS) + SHORT_HEADER_BYTES * slots;
  }

  /** The size of the buffers, with the room that is spare or dead. */
  get heldBytes(): number {
    return this.buffers.reduce((total, { length }) => total + length, 0);
  }

  bytesOf(slot: number): Buffer {
    return this.buffers[Math.floor(slot / SHELF_SLOTS)];
  }

  /** Where the slot's node begins in `bytesOf(slot)`, or `NO_NODE`. */
  startOf(slot: number): number {
    return this.starts.get(slot) - 1;
  }

  /** Copies the node that begins `source`. */
  set(slot: number, source: Buffer): void {
    const shelf = Math.floor(slot / SHELF_SLOTS);
    const length = endOf(source, 0);
    this.delete(slot);
    if (this.filled[shelf] + length > this.buffers[shelf].length) this.refit(shelf, length);
    source.copy(this.buffers[shelf], this.filled[shelf], 0, length);
    this.place(slot, this.filled[shelf], length);
  }

  delete(slot: number): void {
    const start = this.startOf(slot);
    if (start === NO_NODE) return;
    const shelf = Math.floor(slot / SHELF_SLOTS);
    const length = endOf(this.buffers[shelf], start) - start;
    this.starts.set(slot, 0);
    this.alive[shelf] -= length;
    this.nodeBytes -= length;
    if (this.buffers[shelf].length > MOST_SLACK * this.alive[shelf]) this.refit(shelf, 0);
  }

  /** Each shelf as its length and then a node for each slot, a null if it has none. Returns how much that took. */
  async write(sink: ByteSink): Promise<number> {
    let written = 0;
    for (let shelf = 0; shelf < this.buffers.length; shelf++) {
      const block = Buffer.alloc(LENGTH_BYTES + this.alive[shelf] + SHORT_HEADER_BYTES * SHELF_SLOTS);
      let end = LENGTH_BYTES;
      for (let slot = shelf * SHELF_SLOTS; slot < this.slotAfter(shelf); slot++) {
        end += this.startOf(slot) === NO_NODE ? SHORT_HEADER_BYTES : this.copyOut(slot, block, end);
      }
      block.writeUInt32LE(end - LENGTH_BYTES);
      await sink.write(block.subarray(0, end));
      written += end;
    }
    return written;
  }

  /** The reverse of `write`, on empty shelves. */
  async read(source: ByteSource, mostBytes: number): Promise<number> {
    const length = Buffer.alloc(LENGTH_BYTES);
    let done = 0;
    for (let shelf = 0; shelf < this.buffers.length; shelf++) {
      await source.read(length);
      done += LENGTH_BYTES + length.readUInt32LE();
      if (done > mostBytes) throw damaged();
      const bytes = Buffer.alloc(length.readUInt32LE());
      await source.read(bytes);
      let at = 0;
      for (let slot = shelf * SHELF_SLOTS; slot < this.slotAfter(shelf); slot++, at = endOf(bytes, at)) {
        if (bytes[at] !== Kind.null) this.place(slot, at, endOf(bytes, at) - at);
      }
      if (at !== bytes.length) throw damaged();
      this.buffers[shelf] = this.alive[shelf] > 0 ? bytes : EMPTY;
    }
    return done;
  }

  private slotAfter(shelf: number): number {
    return Math.min(this.slots, (shelf + 1) * SHELF_SLOTS);
  }

  private place(slot: number, start: number, length: number): void {
    const shelf = Math.floor(slot / SHELF_SLOTS);
    this.starts.set(slot, start + 1);
    this.filled[shelf] = start + length;
    this.alive[shelf] += length;
    this.nodeBytes += length;
  }

  private copyOut(slot: number, into: Buffer, at: number): number {
    const [bytes, start] = [this.bytesOf(slot), this.startOf(slot)];
    return bytes.copy(into, at, start, endOf(bytes, start));
  }

  private refit(shelf: number, moreBytes: number): void {
    const size = Math.ceil(NEW_SLACK * (this.alive[shelf] + moreBytes));
    const fitting = size > 0 ? Buffer.alloc(size) : EMPTY;
    if (this.filled[shelf] === this.alive[shelf]) {
      // Nothing is dead, as all through a load, so every node can keep its place.
      this.buffers[shelf].copy(fitting, 0, 0, this.filled[shelf]);
    } else {
      this.filled[shelf] = 0;
      for (let slot = shelf * SHELF_SLOTS; slot < this.slotAfter(shelf); slot++) {
        if (this.startOf(slot) === NO_NODE) continue;
        const start = this.filled[shelf];
        this.filled[shelf] += this.copyOut(slot, fitting, start);
        this.starts.set(slot, start + 1);
      }
    }
    this.buffers[shelf] = fitting;
  }
}
