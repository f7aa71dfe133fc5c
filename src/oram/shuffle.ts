import type { Breather } from '../breather.js';
import { allocatePages, discard } from '../disk/memory.js';
import { BlockCopier } from '../kernels/block-copier.js';
import type { ClientState } from './client-state.js';
import { INDEX_BYTES, Partition, stepBlocks } from './partition.js';
import type { TreeShape } from './shape.js';

/** The system takes about a millisecond to free this much. */
const DISCARD_BYTES = 2 ** 24;

/** Takes blocks in the order of their addresses, and gives them back in the order of their leaves. */
export interface Shuffle {
  /** Takes at most `stepBlocks` blocks, whose leaves have been drawn. */
  add(firstAddress: number, count: number, source: Uint8Array, offset: number, stride: number): Promise<void>;
  /** Each is valid until the next is asked for. A few of its blocks may have been put straight in the stash. */
  partitions(): AsyncIterable<Partition>;
}

export function memoryShuffleBytes({ blocks, blockBytes, leaves }: TreeShape): number {
  return blocks * (blockBytes + INDEX_BYTES) + leaves * 4;
}

/** The shuffle for when everything fits: one partition, and no I/O. */
export class MemoryShuffle implements Shuffle {
  private readonly partition: Partition;
  private readonly copier: BlockCopier;
  private readonly blockBytes: number;

  constructor(
    state: ClientState,
    private readonly breather: Breather,
  ) {
    const { blocks, blockBytes, leaves } = state.shape;
    this.blockBytes = blockBytes;
    this.copier = new BlockCopier(blockBytes, stepBlocks(blockBytes));
    this.partition = new Partition(state, leaves, blocks);
    this.partition.reset(0, allocatePages(blocks * blockBytes));
  }

  async add(firstAddress: number, count: number, source: Uint8Array, offset: number, stride: number): Promise<void> {
    for (let index = 0; index < count; index++) {
      const address = firstAddress + index;
      this.partition.add(address, address * this.blockBytes);
      this.copier.add(offset + index * stride, address * this.blockBytes);
    }
    await this.copier.copyOnThread(source, this.partition.bytes);
  }

  async *partitions(): AsyncGenerator<Partition> {
    yield this.partition;
    const { bytes } = this.partition;
    for (let at = 0; at < bytes.length; at += DISCARD_BYTES) {
      discard(bytes.subarray(at, at + DISCARD_BYTES));
      await this.breather.breathe();
    }
  }
}
