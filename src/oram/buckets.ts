import { BlockCopier, NOWHERE } from '../kernels/block-copier.js';
import { slotCipher } from '../kernels/slot-cipher.js';
import { NO_BLOCK } from './block-store.js';
import type { ClientState } from './client-state.js';
import { ADDRESS_BYTES } from './shape.js';
import { tampered } from './tree-file.js';

/** Blocks that go straight from a load's partition into a bucket. The lender makes the copies that `copier` is given. */
export interface Loan {
  count: number;
  readonly addresses: Uint32Array;
  readonly offsets: Uint32Array;
  readonly copier: BlockCopier;
}

/** Moves whole buckets between the stash and their bytes on disk. A tier and any leaf under it name a bucket. */
export class Buckets {
  private readonly cipher = slotCipher();
  private readonly copier: BlockCopier;
  private readonly chosen: Uint32Array;
  private readonly slotOrder: Uint16Array;
  private readonly noLoan: Loan;

  constructor(private readonly state: ClientState) {
    const { shape, layout } = state;
    this.copier = new BlockCopier(shape.blockBytes, layout.slots);
    this.chosen = new Uint32Array(shape.bucketBlocks);
    this.slotOrder = Uint16Array.from({ length: layout.slots }, (_, slot) => slot);
    this.noLoan = { count: 0, addresses: new Uint32Array(0), offsets: new Uint32Array(0), copier: this.copier };
  }

  /** ReadBucket of Algorithm 3. It leaves `bytes` in the clear. */
  readBucket(tier: number, leaf: number, bytes: Uint8Array): void {
    const { state, copier } = this;
    const { layout, leaves, places } = state;
    const { blocks, blockBytes, slotBytes } = state.shape;
    const key = state.metadata.key(layout.bucketAt(tier, leaf));
    if (!this.cipher.openSlots(key, 0, bytes, layout.slots, ADDRESS_BYTES + blockBytes)) throw tampered();

    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const firstLeaf = layout.firstLeaf(tier, leaf);
    const leafCount = layout.leavesUnder[tier];
    for (let slot = 0; slot < layout.slots; slot++) {
      const address = view.getUint32(slot * slotBytes, true);
      if (address >= blocks || places[address] !== tier * layout.slots + slot) continue;
      if ((leaves[address] - firstLeaf) >>> 0 >= leafCount) continue;
      copier.add(slot * slotBytes + ADDRESS_BYTES, state.moveToStash(address));
    }
    copier.copy(bytes, state.stash.bytes);
  }

  /** WriteBucket of Algorithm 4, but for the request itself. */
  writeBucket(tier: number, leaf: number, bytes: Uint8Array): void {
    const { layout, shape } = this.state;
    const key = this.layOut(tier, leaf, bytes, 0, this.noLoan);
    this.cipher.sealSlots(key, 0, bytes, layout.slots, ADDRESS_BYTES + shape.blockBytes);
  }

  /** Fills the bucket at `start` in the clear, from the loan and then the stash. Returns the key to seal it with. */
  layOut(tier: number, leaf: number, bytes: Uint8Array, start: number, loan: Loan): Uint8Array {
    const { copier, chosen, slotOrder } = this;
    const { layout, stash, places, metadata } = this.state;
    const { blockBytes, slotBytes, bucketBytes } = this.state.shape;
    const bucket = layout.bucketAt(tier, leaf);
    const room = chosen.subarray(loan.count);
    const realCount = loan.count + stash.take(layout.firstLeaf(tier, leaf), layout.leavesUnder[tier], room);
    metadata.renew(bucket);
    this.shuffleSlots();

    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    for (let index = 0; index < layout.slots; index++) {
      const slot = slotOrder[index];
      const at = start + slot * slotBytes;
      if (index >= realCount) {
        view.setUint32(at, NO_BLOCK, true);
        loan.copier.add(NOWHERE, at + ADDRESS_BYTES);
        continue;
      }
      const isLent = index < loan.count;
      const address = isLent ? loan.addresses[index] : stash.addresses[chosen[index]];
      view.setUint32(at, address, true);
      if (isLent) loan.copier.add(loan.offsets[index], at + ADDRESS_BYTES);
      else copier.add(chosen[index] * blockBytes, at + ADDRESS_BYTES);
      places[address] = tier * layout.slots + slot;
      metadata.removeDummy(bucket, slot);
    }
    copier.copy(stash.bytes, bytes);
    // The buffer has held plain blocks, and its end is not encrypted.
    bytes.fill(0, start + layout.slots * slotBytes, start + bucketBytes);
    return metadata.key(bucket);
  }

  /** Fisher-Yates, as far as the Z places that real blocks can take, however many of them there are. */
  private shuffleSlots(): void {
    const { slotOrder } = this;
    const { random, shape } = this.state;
    for (let index = 0; index < shape.bucketBlocks; index++) {
      const other = index + random.below(slotOrder.length - index);
      const slot = slotOrder[other];
      slotOrder[other] = slotOrder[index];
      slotOrder[index] = slot;
    }
  }
}
