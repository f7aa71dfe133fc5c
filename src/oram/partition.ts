import { BlockCopier } from '../kernels/block-copier.js';
import type { Loan } from './buckets.js';
import type { ClientState } from './client-state.js';

const STEP_BYTES = 2 ** 20;
const MOST_STEP_BLOCKS = 2048;

/** How many blocks a load handles between two turns of the event loop. */
export function stepBlocks(blockBytes: number): number {
  return Math.min(MOST_STEP_BLOCKS, Math.ceil(STEP_BYTES / blockBytes));
}

const END = -1;

/** What a partition needs for each block, beside the block. */
export const INDEX_BYTES = 12;

/** The blocks of a range of leaves, wherever they lie in one buffer, listed by leaf. */
export class Partition {
  bytes: Uint8Array = new Uint8Array(0);
  firstLeaf = 0;
  endLeaf = 0;
  private count = 0;
  private readonly heads: Int32Array;
  private readonly next: Int32Array;
  private readonly addresses: Uint32Array;
  private readonly offsets: Uint32Array;
  private readonly copier: BlockCopier;

  constructor(
    private readonly state: ClientState,
    leaves: number,
    capacity: number,
  ) {
    this.heads = new Int32Array(leaves);
    this.next = new Int32Array(capacity);
    this.addresses = new Uint32Array(capacity);
    this.offsets = new Uint32Array(capacity);
    this.copier = new BlockCopier(state.shape.blockBytes, stepBlocks(state.shape.blockBytes));
  }

  reset(firstLeaf: number, bytes: Uint8Array): void {
    this.bytes = bytes;
    this.firstLeaf = firstLeaf;
    this.endLeaf = Math.min(firstLeaf + this.heads.length, this.state.shape.leaves);
    this.count = 0;
    this.heads.fill(END);
  }

  add(address: number, offset: number): void {
    const entry = this.count++;
    const list = this.state.leaves[address] - this.firstLeaf;
    this.addresses[entry] = address;
    this.offsets[entry] = offset;
    this.next[entry] = this.heads[list];
    this.heads[list] = entry;
  }

  /** Lends as many of a leaf's blocks as a bucket holds, and moves the rest to the stash. */
  lend(leaf: number, loan: Loan): void {
    const { state, copier } = this;
    let entry = this.heads[leaf - this.firstLeaf];
    for (loan.count = 0; entry !== END && loan.count < loan.addresses.length; entry = this.next[entry]) {
      loan.addresses[loan.count] = this.addresses[entry];
      loan.offsets[loan.count++] = this.offsets[entry];
    }
    for (; entry !== END; entry = this.next[entry]) {
      // The place is left for the bucket's write to set, which saves a cache miss for each block.
      copier.add(this.offsets[entry], state.stash.add(this.addresses[entry], leaf));
      if (copier.full) copier.copy(this.bytes, state.stash.bytes);
    }
    copier.copy(this.bytes, state.stash.bytes);
  }
}
