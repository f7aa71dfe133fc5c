import { assert } from '../errors.js';
import { nativeAddon } from './addon.js';
import { LEAST_THREAD_BYTES } from './group-cipher.js';

/** As a source it gives zeros, and as a target it takes nothing. */
export const NOWHERE = 0xffffffff;

interface CopyKernel {
  /** Copies `count` blocks, in order, from `source` at `from[i]` to `target` at `to[i]`. */
  copyBlocks(
    source: Uint8Array,
    from: Uint32Array,
    target: Uint8Array,
    to: Uint32Array,
    count: number,
    blockBytes: number,
  ): void;
  /** The same on one of libuv's threads, with its own copy of the lists. False if a block is out of bounds. */
  copyBlocksOnThread(...batch: Parameters<CopyKernel['copyBlocks']>): Promise<boolean>;
}

export const portableCopyKernel: CopyKernel = {
  copyBlocks(source, from, target, to, count, blockBytes) {
    for (let index = 0; index < count; index++) {
      if (to[index] === NOWHERE) continue;
      const readable = from[index] === NOWHERE || from[index] + blockBytes <= source.length;
      if (!(readable && to[index] + blockBytes <= target.length)) throw new RangeError('a block is out of bounds');
      if (from[index] === NOWHERE) target.fill(0, to[index], to[index] + blockBytes);
      else target.set(source.subarray(from[index], from[index] + blockBytes), to[index]);
    }
  },

  async copyBlocksOnThread(...batch) {
    try {
      portableCopyKernel.copyBlocks(...batch);
      return true;
    } catch {
      return false;
    }
  },
};

/** Gathers copies between two arrays and makes them in one call, since JavaScript needs a new view for each. */
export class BlockCopier {
  private readonly kernel = nativeAddon<CopyKernel>() ?? portableCopyKernel;
  private readonly from: Uint32Array;
  private readonly to: Uint32Array;
  private count = 0;

  constructor(
    private readonly blockBytes: number,
    capacity: number,
  ) {
    this.from = new Uint32Array(capacity);
    this.to = new Uint32Array(capacity);
  }

  get empty(): boolean {
    return this.count === 0;
  }

  get full(): boolean {
    return this.count === this.from.length;
  }

  add(sourceOffset: number, targetOffset: number): void {
    this.from[this.count] = sourceOffset;
    this.to[this.count++] = targetOffset;
  }

  copy(source: Uint8Array, target: Uint8Array): void {
    const count = this.count;
    this.count = 0;
    this.kernel.copyBlocks(source, this.from, target, this.to, count, this.blockBytes);
  }

  /** The next copies may be added at once. Leave the blocks of these alone until it settles. */
  async copyOnThread(source: Uint8Array, target: Uint8Array): Promise<void> {
    const { count, blockBytes } = this;
    if (count * blockBytes < LEAST_THREAD_BYTES) return this.copy(source, target);
    this.count = 0;
    const inside = await this.kernel.copyBlocksOnThread(source, this.from, target, this.to, count, blockBytes);
    assert(inside, 'blocks lie in their arrays');
  }
}
