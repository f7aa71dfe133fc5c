import type { PathReader } from './read-path.js';

export interface Call {
  readonly addresses: Uint32Array;
  readonly blocks: Uint8Array;
  readonly isWrite: boolean;
  /** Set on a read whose blocks are then changed and stored. */
  readonly change?: (index: number) => void;
  resolve(): void;
  reject(error: unknown): void;
}

/** Callers' reads and writes, in order. A batch may span several calls, and a call several batches. */
export class CallQueue {
  private readonly calls: Call[] = [];
  /** How many calls, and how many accesses of the call after them, have been served. */
  private servedCalls = 0;
  private servedAccesses = 0;

  constructor(private readonly blockBytes: number) {}

  get empty(): boolean {
    return this.calls.length === 0;
  }

  add(call: Call): void {
    this.calls.push(call);
  }

  /** Makes the next batch from the oldest accesses. */
  fill(batch: PathReader): void {
    batch.count = 0;
    let next = this.servedAccesses;
    for (const { addresses } of this.calls) {
      while (next < addresses.length && batch.count < batch.addresses.length) {
        batch.addresses[batch.count++] = addresses[next++];
      }
      if (next < addresses.length) return;
      next = 0;
    }
  }

  /** Copies the blocks of the batch that `fill` made, out of the stash or into it. */
  serve(batch: PathReader): void {
    for (let access = 0; access < batch.count; ) {
      const { addresses, blocks, isWrite, change } = this.calls[this.servedCalls];
      const count = Math.min(addresses.length - this.servedAccesses, batch.count - access);
      const part = blocks.subarray(this.servedAccesses * this.blockBytes);
      batch.exchange(access, count, part, isWrite);
      if (change) {
        for (let index = 0; index < count; index++) change(this.servedAccesses + index);
        batch.exchange(access, count, part, true);
      }
      access += count;
      this.servedAccesses += count;
      if (this.servedAccesses < addresses.length) return;
      this.servedCalls++;
      this.servedAccesses = 0;
    }
  }

  resolveServed(): void {
    for (const call of this.calls.splice(0, this.servedCalls)) call.resolve();
    this.servedCalls = 0;
  }

  rejectAll(error: unknown): void {
    for (const call of this.calls.splice(0)) call.reject(error);
  }
}
