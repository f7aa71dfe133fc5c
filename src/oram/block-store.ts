/** The address of a padding access, and of an unused edge. A store treats it, to the eye, like any other. */
export const NO_BLOCK = 0xffffffff;

/**
 * Numbered blocks of one size: all that the search knows of storage. Calls take effect in the order in which they are
 * made, an address may be repeated, and the caller leaves the arrays alone until the call settles.
 */
export interface BlockStore {
  readonly blockBytes: number;
  /** Fills `into` with one block for each address. `NO_BLOCK` gives zeros. */
  read(addresses: Uint32Array, into: Uint8Array): Promise<void>;
  /** Stores one block for each address. `NO_BLOCK` stores nothing. */
  write(addresses: Uint32Array, blocks: Uint8Array): Promise<void>;
  /**
   * A read and a write in one access, where that saves anything. It reads each block into `blocks`, lets `change` alter
   * it there, and stores it. No address but `NO_BLOCK` may be repeated.
   */
  edit?(addresses: Uint32Array, blocks: Uint8Array, change: (index: number) => void): Promise<void>;
}

/** Blocks in plain memory, where the host sees nothing. */
export class MemoryStore implements BlockStore {
  readonly blockBytes: number;
  readonly bytes: Uint8Array;

  constructor(blocks: number, blockBytes: number) {
    this.blockBytes = blockBytes;
    this.bytes = new Uint8Array(blocks * blockBytes);
  }

  async read(addresses: Uint32Array, into: Uint8Array): Promise<void> {
    const size = this.blockBytes;
    addresses.forEach((address, index) => {
      if (address === NO_BLOCK) into.fill(0, index * size, (index + 1) * size);
      else into.set(this.bytes.subarray(address * size, (address + 1) * size), index * size);
    });
  }

  async write(addresses: Uint32Array, blocks: Uint8Array): Promise<void> {
    const size = this.blockBytes;
    addresses.forEach((address, index) => {
      if (address !== NO_BLOCK) this.bytes.set(blocks.subarray(index * size, (index + 1) * size), address * size);
    });
  }
}
