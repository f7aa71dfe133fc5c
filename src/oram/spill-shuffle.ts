import type { Breather } from '../breather.js';
import { addRequest, blockRequests } from '../disk/block-requests.js';
import type { BlockRequests } from '../disk/disk.js';
import { discard } from '../disk/memory.js';
import { BlockCopier } from '../kernels/block-copier.js';
import { GroupCipher, type SlotGroups } from '../kernels/group-cipher.js';
import { KEY_BYTES, TAG_BYTES } from '../kernels/slot-cipher.js';
import { inBackground } from '../promises.js';
import { BlockPool } from './block-pool.js';
import { NO_BLOCK } from './block-store.js';
import type { ClientState } from './client-state.js';
import { Partition, stepBlocks } from './partition.js';
import { ADDRESS_BYTES } from './shape.js';
import type { Shuffle } from './shuffle.js';
import type { SpillPlan } from './spill-plan.js';
import { type TreeFile, tampered } from './tree-file.js';

/** Too many blocks drew leaves in the same partitions. It depends on the draw alone, so start the load again. */
export class ShuffleOverflow extends Error {
  override readonly name = 'ShuffleOverflow';

  constructor() {
    super('The shuffle of a load overflowed.');
  }
}

interface ChunkBuffer {
  readonly requests: BlockRequests;
  readonly words: Uint32Array;
  transfer: Promise<void> | undefined;
}

/**
 * An oblivious shuffle in bounded memory. Each round takes a fixed number of blocks and appends one padded chunk for
 * every partition: unpadded writes would tell the host which part of the input went where. A block that finds its chunk
 * full waits in memory for a later round, or, after the last, for its partition's turn.
 * A chunk is its addresses, its blocks and a tag, sealed under its number and a key that never leaves memory.
 * Other threads copy and cipher. No request waits on them alone: each is made at a fixed point of the input.
 */
export class SpillShuffle implements Shuffle {
  private readonly cipher = new GroupCipher();
  private readonly key: Uint8Array;
  private readonly buffers: ChunkBuffer[];
  private readonly surplus: BlockPool;
  private readonly taken: Uint32Array;
  private readonly filled: Uint32Array;
  private readonly toChunks: BlockCopier;
  private readonly toPool: BlockCopier;
  private round = 0;
  /** The round before, until it is written. */
  private sealing: Promise<ChunkBuffer> | undefined;

  constructor(
    private readonly state: ClientState,
    private readonly plan: SpillPlan,
    private readonly file: TreeFile,
    private readonly breather: Breather,
  ) {
    const { blockBytes, leaves } = state.shape;
    this.key = state.random.bytes(KEY_BYTES);
    this.buffers = Array.from({ length: 2 }, () => {
      const bytes = file.allocate(plan.bufferBytes);
      const words = new Uint32Array(bytes.buffer, bytes.byteOffset, bytes.length / ADDRESS_BYTES);
      return { requests: blockRequests(bytes, Math.max(1, plan.rounds)), words, transfer: undefined };
    });
    this.surplus = new BlockPool(blockBytes, plan.surplusBlocks, leaves, plan.partitionLeaves);
    this.taken = new Uint32Array(plan.chunkBlocks);
    this.filled = new Uint32Array(plan.partitions);
    const copies = Math.max(plan.chunkBlocks, stepBlocks(blockBytes));
    this.toChunks = new BlockCopier(blockBytes, copies);
    this.toPool = new BlockCopier(blockBytes, copies);
  }

  async add(firstAddress: number, count: number, source: Uint8Array, offset: number, stride: number): Promise<void> {
    const { roundBlocks } = this.plan;
    const end = firstAddress + count;
    for (let address = firstAddress; address < end; ) {
      if (address % roundBlocks === 0) await this.startRound();
      const roundEnd = Math.min((this.round + 1) * roundBlocks, this.state.shape.blocks);
      const stop = Math.min(end, roundEnd);
      await this.scatter(address, stop, source, offset + (address - firstAddress) * stride, stride);
      // A round is sealed during the first half of the next, and written during the second.
      if (roundEnd - stop <= roundBlocks / 2) await this.appendSealed();
      if (stop === roundEnd) this.sealing = inBackground(this.sealRound());
      if (stop === this.state.shape.blocks) await this.appendSealed();
      address = stop;
    }
  }

  async *partitions(): AsyncGenerator<Partition> {
    const { partitions, partitionLeaves, rounds, chunkBlocks } = this.plan;
    const partition = new Partition(this.state, partitionLeaves, rounds * chunkBlocks);
    await this.file.settle();
    this.fetchPartition(0);
    for (let index = 0; index < partitions; index++) {
      const buffer = this.buffers[index % 2];
      await buffer.transfer;
      if (index + 1 < partitions) this.fetchPartition(index + 1);
      partition.reset(index * partitionLeaves, buffer.requests.buffer);
      for (let round = 0; round < rounds; round++) {
        this.listChunk(buffer, round, partition);
        await this.breather.breathe();
      }
      this.stashSurplus(index);
      yield partition;
    }
    this.key.fill(0);
    discard(this.surplus.bytes, ...this.buffers.map(({ words }) => words));
  }

  /** Gives the blocks that are waiting the first places. */
  private async startRound(): Promise<void> {
    const { surplus, taken, toChunks } = this;
    const buffer = this.buffers[this.round % 2];
    await buffer.transfer;
    this.filled.fill(0);
    for (let partition = 0; partition < this.plan.partitions && surplus.size > 0; partition++) {
      const count = this.takeSurplus(partition);
      for (let index = 0; index < count; index++) {
        const offset = this.place(buffer, partition, surplus.addresses[taken[index]]);
        toChunks.add(taken[index] * this.state.shape.blockBytes, offset);
      }
      toChunks.copy(surplus.bytes, buffer.requests.buffer);
    }
  }

  private scatter(first: number, end: number, source: Uint8Array, offset: number, stride: number): Promise<void> {
    const { plan, surplus, toChunks, toPool } = this;
    const buffer = this.buffers[this.round % 2];
    for (let address = first, from = offset; address < end; address++, from += stride) {
      const leaf = this.state.leaves[address];
      const partition = (leaf / plan.partitionLeaves) | 0;
      if (this.filled[partition] < plan.chunkBlocks) toChunks.add(from, this.place(buffer, partition, address));
      else if (surplus.size < plan.surplusBlocks) toPool.add(from, surplus.add(address, leaf));
      else throw new ShuffleOverflow();
    }
    toPool.copy(source, surplus.bytes);
    return toChunks.copyOnThread(source, buffer.requests.buffer);
  }

  /** Enters an address in a partition's chunk, and returns the offset for its block. */
  private place(buffer: ChunkBuffer, partition: number, address: number): number {
    const index = this.filled[partition]++;
    buffer.words[(partition * this.plan.chunkBytes) / ADDRESS_BYTES + index] = address;
    return this.blockOffset(partition, index);
  }

  private blockOffset(chunk: number, index: number): number {
    const { chunkBytes, chunkBlocks } = this.plan;
    return chunk * chunkBytes + chunkBlocks * ADDRESS_BYTES + index * this.state.shape.blockBytes;
  }

  private async sealRound(): Promise<ChunkBuffer> {
    const { partitions, chunkBytes, chunkBlocks } = this.plan;
    const round = this.round++;
    const buffer = this.buffers[round % 2];
    for (let partition = 0; partition < partitions; partition++) {
      const firstWord = (partition * chunkBytes) / ADDRESS_BYTES;
      buffer.words.fill(NO_BLOCK, firstWord + this.filled[partition], firstWord + chunkBlocks);
    }
    buffer.requests.count = 0;
    addRequest(buffer.requests, round * partitions * chunkBytes, 0, partitions * chunkBytes);
    await this.cipher.seal(this.chunksOf(buffer, partitions, (partition) => round * partitions + partition));
    return buffer;
  }

  private async appendSealed(): Promise<void> {
    const buffer = await this.sealing;
    if (!buffer) return;
    this.sealing = undefined;
    // Appends go one at a time, since a write beyond the end leaves a hole that is slow to fill.
    await this.file.settle();
    buffer.transfer = this.file.write(buffer.requests);
  }

  private chunksOf({ requests }: ChunkBuffer, count: number, numberOf: (chunk: number) => number): SlotGroups {
    const { chunkBytes } = this.plan;
    const firstNonces = Uint32Array.from({ length: count }, (_, chunk) => numberOf(chunk));
    const slots = { groupBytes: chunkBytes, groupSlots: 1, plainBytes: chunkBytes - TAG_BYTES };
    return { keys: this.key, firstNonces, bytes: requests.buffer, ...slots };
  }

  private fetchPartition(partition: number): void {
    const { partitions, rounds, chunkBytes } = this.plan;
    const buffer = this.buffers[partition % 2];
    buffer.requests.count = 0;
    for (let round = 0; round < rounds; round++) {
      addRequest(buffer.requests, (round * partitions + partition) * chunkBytes, round * chunkBytes, chunkBytes);
    }
    const chunks = this.chunksOf(buffer, rounds, (round) => round * partitions + partition);
    const opening = this.file.read(buffer.requests).then(async () => {
      if (!(await this.cipher.open(chunks))) throw tampered();
    });
    buffer.transfer = inBackground(opening);
  }

  private listChunk(buffer: ChunkBuffer, round: number, into: Partition): void {
    const { chunkBytes, chunkBlocks } = this.plan;
    const firstWord = (round * chunkBytes) / ADDRESS_BYTES;
    for (let index = 0; index < chunkBlocks && buffer.words[firstWord + index] !== NO_BLOCK; index++) {
      into.add(buffer.words[firstWord + index], this.blockOffset(round, index));
    }
  }

  private stashSurplus(partition: number): void {
    const { state, surplus, taken, toPool } = this;
    for (let count = this.takeSurplus(partition); count > 0; count = this.takeSurplus(partition)) {
      for (let index = 0; index < count; index++) {
        toPool.add(taken[index] * state.shape.blockBytes, state.moveToStash(surplus.addresses[taken[index]]));
      }
      toPool.copy(surplus.bytes, state.stash.bytes);
    }
  }

  private takeSurplus(partition: number): number {
    const { partitionLeaves } = this.plan;
    return this.surplus.take(partition * partitionLeaves, partitionLeaves, this.taken);
  }
}
