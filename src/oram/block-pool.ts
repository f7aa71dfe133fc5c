import { allocatePages } from '../disk/memory.js';
import { assert } from '../errors.js';

const END = -1;

/**
 * Blocks in memory, each an entry in the list for its range of leaves. As the stash it holds the cached levels too,
 * with one list for each subtree on disk: an eviction then looks only at the blocks that it could place.
 */
export class BlockPool {
  /** Growth replaces these three, so read them again after `allocate`. */
  bytes: Uint8Array;
  addresses: Uint32Array;
  leaves: Uint32Array;
  size = 0;
  private next: Int32Array;
  private readonly heads: Int32Array;
  private firstFree = END;
  private everUsed = 0;

  constructor(
    private readonly blockBytes: number,
    capacity: number,
    leaves: number,
    private readonly leavesPerList: number,
  ) {
    this.bytes = allocatePages(capacity * blockBytes);
    this.addresses = new Uint32Array(capacity);
    this.leaves = new Uint32Array(capacity);
    this.next = new Int32Array(capacity);
    this.heads = new Int32Array(Math.ceil(leaves / leavesPerList)).fill(END);
  }

  /** An entry that is in no list yet. */
  allocate(address: number): number {
    let entry = this.firstFree;
    if (entry === END) {
      if (this.everUsed === this.next.length) this.grow();
      entry = this.everUsed++;
    } else {
      this.firstFree = this.next[entry];
    }
    this.addresses[entry] = address;
    this.size++;
    return entry;
  }

  link(entry: number, leaf: number): void {
    const list = this.listOf(leaf);
    this.leaves[entry] = leaf;
    this.next[entry] = this.heads[list];
    this.heads[list] = entry;
  }

  /** Adds a block, and returns the offset in `bytes` for the caller to fill. */
  add(address: number, leaf: number): number {
    const entry = this.allocate(address);
    this.link(entry, leaf);
    return entry * this.blockBytes;
  }

  /** Takes a block out of its list, and leaves it its entry. */
  unlink(address: number, leaf: number): number {
    const list = this.listOf(leaf);
    let previous = END;
    let entry = this.heads[list];
    while (entry !== END && this.addresses[entry] !== address) {
      previous = entry;
      entry = this.next[entry];
    }
    assert(entry !== END, 'a block that is not on disk is in the stash');
    this.bridge(list, previous, this.next[entry]);
    return entry;
  }

  /**
   * Removes the newest blocks whose leaves are in a range within one list, as many as `entries` can name, and returns
   * their number. They can be read until the next block is added.
   */
  take(firstLeaf: number, leafCount: number, entries: Uint32Array): number {
    const { next, leaves } = this;
    const list = this.listOf(firstLeaf);
    let count = 0;
    let previous = END;
    for (let entry = this.heads[list]; entry !== END && count < entries.length; ) {
      const following = next[entry];
      if ((leaves[entry] - firstLeaf) >>> 0 < leafCount) {
        this.bridge(list, previous, following);
        next[entry] = this.firstFree;
        this.firstFree = entry;
        entries[count++] = entry;
      } else {
        previous = entry;
      }
      entry = following;
    }
    this.size -= count;
    return count;
  }

  *entries(): Generator<number, undefined> {
    for (const head of this.heads) {
      for (let entry = head; entry !== END; entry = this.next[entry]) yield entry;
    }
  }

  private listOf(leaf: number): number {
    return (leaf / this.leavesPerList) | 0;
  }

  private bridge(list: number, previous: number, following: number): void {
    if (previous === END) this.heads[list] = following;
    else this.next[previous] = following;
  }

  /** Dropping a block would lose data, and an extra eviction would tell the host that the stash was full. */
  private grow(): void {
    const capacity = this.next.length + (this.next.length >> 3) + 16;
    this.bytes = extended(this.bytes, allocatePages(capacity * this.blockBytes));
    this.addresses = extended(this.addresses, new Uint32Array(capacity));
    this.leaves = extended(this.leaves, new Uint32Array(capacity));
    this.next = extended(this.next, new Int32Array(capacity));
  }
}

function extended<Values extends Uint8Array | Uint32Array | Int32Array>(old: Values, longer: Values): Values {
  longer.set(old);
  return longer;
}
