import { allowFor } from '../clock/costs.js';
import { addRequest, blockRequests } from '../disk/block-requests.js';
import type { BlockRequests } from '../disk/disk.js';
import { assert } from '../errors.js';
import { Buckets } from './buckets.js';
import type { ClientState } from './client-state.js';
import type { PathReader } from './read-path.js';
import type { TreeFile } from './tree-file.js';

interface PathBuffer {
  readonly requests: BlockRequests;
  /** The part of the buffer for each tier. */
  readonly buckets: Uint8Array[];
  leaf: number;
  transfer: Promise<void> | undefined;
  /** Whether it holds rebuilt buckets that the disk may not have yet. */
  isWriting: boolean;
}

/**
 * EvictPath and EarlyReshuffle of Algorithms 2 and 4. An eviction has three steps (fetch, rebuild, write), so that its
 * I/O can overlap with accesses. Eviction `n` uses buffer `n` modulo their number, and no two of the paths in the
 * buffers share a bucket. Requests follow the access count alone: a slow disk delays them, and never reorders them.
 *
 * Slot reads and writes never wait for each other. Where they could meet in a bucket, the slot is taken from the
 * path's buffer, and the disk's answer is ignored. That choice follows from the bucket, which the host sees anyway.
 */
export class Evictor {
  earlyReshuffles = 0;
  private readonly buckets: Buckets;
  private readonly paths: PathBuffer[];
  private readonly reshuffleRequests: BlockRequests;
  /** Evictions whose fetch has begun. `state.evictions` counts those whose write has. */
  private fetched: number;

  constructor(
    private readonly state: ClientState,
    private readonly file: TreeFile,
    reshuffleBuffer: Uint8Array,
  ) {
    const { bucketBytes, pathBuffers } = state.shape;
    const { tiers } = state.layout;
    this.buckets = new Buckets(state);
    this.paths = Array.from({ length: pathBuffers }, () => {
      const buffer = file.allocate(tiers * bucketBytes);
      const bucketAt = (_: unknown, tier: number): Uint8Array =>
        buffer.subarray(tier * bucketBytes, (tier + 1) * bucketBytes);
      const buckets = Array.from({ length: tiers }, bucketAt);
      const requests = { ...blockRequests(buffer, tiers), isAllowedFor: true };
      return { requests, buckets, leaf: 0, transfer: undefined, isWriting: false };
    });
    this.reshuffleRequests = blockRequests(reshuffleBuffer, 1);
    this.fetched = state.evictions;
  }

  get buffers(): Uint8Array[] {
    return this.paths.map(({ requests }) => requests.buffer);
  }

  /** Call it between a batch's choice of slots and its requests, and `evictDue` after those. */
  shield(batch: PathReader): void {
    for (const { isWriting, leaf, buckets } of this.paths) {
      if (!isWriting) continue;
      batch.ignoreAnswers(leaf);
      batch.copySlots(leaf, buckets);
    }
    for (let eviction = this.state.evictions; eviction < this.due; eviction++) {
      batch.ignoreAnswers(this.state.layout.evictionLeaf(eviction));
    }
  }

  /** Rebuilds the paths whose evictions are due, and starts their writes. A batch in flight gets the old buckets' slots. */
  async evictDue(batch?: PathReader): Promise<void> {
    const { state, due } = this;
    assert(due <= state.evictions + this.paths.length, 'a batch makes no more evictions due than there are buffers');
    await this.fetchUntil(due);
    for (; state.evictions < due; state.evictions++) {
      const path = this.pathOf(state.evictions);
      await path.transfer;
      batch?.copySlots(path.leaf, path.buckets);
      this.rebuild(path);
      path.transfer = this.file.write(path.requests);
      path.isWriting = true;
    }
  }

  /**
   * Starts the fetches of the evictions that will be near after `accesses` more. Each buffer gives half of its cycle to
   * its write and half to its fetch. Call it before `evictDue`, so that it never waits for a write that has just begun.
   */
  fetchAhead(accesses: number): Promise<void> {
    const { state, paths } = this;
    const near = Math.floor((state.accesses + accesses) / state.shape.evictionPeriod + paths.length / 2);
    return this.fetchUntil(Math.min(near, state.evictions + paths.length));
  }

  /** Gives a bucket fresh dummies. This is rare, so it overlaps with nothing. */
  async reshuffle(tier: number, leaf: number): Promise<void> {
    const { layout, shape } = this.state;
    const requests = this.reshuffleRequests;
    const bytes = requests.buffer.subarray(0, shape.bucketBytes);
    const bucket = layout.bucketAt(tier, leaf);
    for (const path of this.paths) {
      if (!path.isWriting || layout.bucketAt(tier, path.leaf) !== bucket) continue;
      await path.transfer;
      path.isWriting = false;
    }
    requests.count = 0;
    addRequest(requests, bucket * shape.bucketBytes, 0, shape.bucketBytes);
    await this.file.read(requests);
    this.buckets.readBucket(tier, leaf, bytes);
    this.buckets.writeBucket(tier, leaf, bytes);
    // An eviction may have fetched the old version.
    for (let eviction = this.state.evictions; eviction < this.fetched; eviction++) {
      const path = this.pathOf(eviction);
      if (layout.bucketAt(tier, path.leaf) !== bucket) continue;
      await path.transfer;
      path.buckets[tier].set(bytes);
    }
    await this.file.write(requests);
    this.earlyReshuffles++;
  }

  private get due(): number {
    return Math.floor(this.state.accesses / this.state.shape.evictionPeriod);
  }

  private async fetchUntil(evictions: number): Promise<void> {
    const { layout, shape } = this.state;
    for (; this.fetched < evictions; this.fetched++) {
      const path = this.pathOf(this.fetched);
      await path.transfer;
      path.isWriting = false;
      path.leaf = layout.evictionLeaf(this.fetched);
      path.requests.count = 0;
      for (let tier = 0; tier < layout.tiers; tier++) {
        const fileOffset = layout.bucketAt(tier, path.leaf) * shape.bucketBytes;
        addRequest(path.requests, fileOffset, tier * shape.bucketBytes, shape.bucketBytes);
      }
      path.transfer = this.file.read(path.requests);
    }
  }

  private rebuild({ leaf, buckets }: PathBuffer): void {
    const { bucketBytes, bucketBlocks, dummySlots } = this.state.shape;
    allowFor('evictedSlot', buckets.length * (bucketBlocks + dummySlots));
    allowFor('evictedByte', buckets.length * bucketBytes);
    for (let tier = 0; tier < buckets.length; tier++) this.buckets.readBucket(tier, leaf, buckets[tier]);
    for (let tier = buckets.length - 1; tier >= 0; tier--) this.buckets.writeBucket(tier, leaf, buckets[tier]);
  }

  private pathOf(eviction: number): PathBuffer {
    return this.paths[eviction % this.paths.length];
  }
}
