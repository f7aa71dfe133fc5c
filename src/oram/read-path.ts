import { allowFor } from '../clock/costs.js';
import { addRequest, blockRequests, roundUp } from '../disk/block-requests.js';
import type { BlockRequests } from '../disk/disk.js';
import { BlockCopier, NOWHERE } from '../kernels/block-copier.js';
import { KEY_BYTES, slotCipher } from '../kernels/slot-cipher.js';
import { NO_BLOCK } from './block-store.js';
import { type ClientState, IN_STASH } from './client-state.js';
import { ADDRESS_BYTES, slotSpanBytes } from './shape.js';
import { tampered } from './tree-file.js';

const KEY_WORDS = KEY_BYTES / 4;

/**
 * ReadPath of Algorithm 2, for one batch of accesses at a time. It makes one request for each access and tier, in that
 * order, whichever of them are real. From `chooseSlots` to `remap` the batch's blocks have stash entries that are in no
 * list, so an eviction in between neither takes them from their old slots nor places them in new ones.
 */
export class PathReader {
  /** The caller fills this, up to `count`. */
  readonly addresses: Uint32Array;
  count = 0;
  /** The path that each access reads. */
  readonly leaves: Uint32Array;
  readonly requests: BlockRequests;
  private readonly cipher = slotCipher();
  private readonly copier: BlockCopier;
  private readonly view: DataView;
  private readonly spanBytes: number;
  /** Where the answers go that are not wanted. */
  private readonly spareOffset: number;
  // For each access: the first with its address, its block's entry in the stash, and the request that brings the block.
  private readonly firsts: Uint32Array;
  private readonly entries: Uint32Array;
  private readonly realRequests: Uint32Array;
  // For each request. Keys are copied, since an eviction may renew the bucket while the request is in flight.
  private readonly buckets: Uint32Array;
  private readonly slots: Uint32Array;
  private readonly slotOffsets: Uint32Array;
  private readonly keys: Uint8Array;
  private readonly keyWords: Int32Array;
  private readonly bucketKeyWords: Int32Array;

  constructor(
    private readonly state: ClientState,
    buffer: Uint8Array,
    private readonly alignmentBytes: number,
  ) {
    const { shape, layout } = state;
    this.spanBytes = slotSpanBytes(shape.slotBytes, alignmentBytes);
    const spans = Math.floor(buffer.length / this.spanBytes) - 1;
    const accesses = Math.min(shape.batchAccesses, Math.floor(spans / layout.tiers));
    const requests = accesses * layout.tiers;
    this.spareOffset = requests * this.spanBytes;
    this.addresses = new Uint32Array(accesses);
    this.leaves = new Uint32Array(accesses);
    this.requests = { ...blockRequests(buffer, requests), isAllowedFor: true };
    this.copier = new BlockCopier(shape.blockBytes, accesses);
    this.view = new DataView(buffer.buffer, buffer.byteOffset, buffer.length);
    this.firsts = new Uint32Array(accesses);
    this.entries = new Uint32Array(accesses);
    this.realRequests = new Uint32Array(accesses);
    this.buckets = new Uint32Array(requests);
    this.slots = new Uint32Array(requests);
    this.slotOffsets = new Uint32Array(requests);
    this.keys = new Uint8Array(requests * KEY_BYTES);
    this.keyWords = new Int32Array(this.keys.buffer);
    this.bucketKeyWords = new Int32Array(state.metadata.keys.buffer);
  }

  /** Padding, and an address that came earlier in the batch, read a random path: the same one twice would show. */
  choosePaths(): void {
    const { state, addresses } = this;
    const { tiers } = state.layout;
    allowFor('treeSlot', this.count * tiers);
    for (let access = 0; access < this.count; access++) {
      this.firsts[access] = addresses.indexOf(addresses[access]);
      const leaf = this.fetchesBlock(access) ? state.leaves[addresses[access]] : state.randomLeaf();
      this.leaves[access] = leaf;
      for (let tier = 0; tier < tiers; tier++) this.buckets[access * tiers + tier] = state.layout.bucketAt(tier, leaf);
    }
  }

  /** A bucket that this batch would take past S reads, if there is one. */
  findExhausted(): { tier: number; leaf: number } | undefined {
    const { metadata, layout, shape } = this.state;
    const { buckets } = this;
    let counted = 0;
    let exhausted = false;
    while (counted < this.count * layout.tiers && !exhausted) {
      exhausted = ++metadata.reads[buckets[counted++]] > shape.dummySlots;
    }
    for (let request = 0; request < counted; request++) metadata.reads[buckets[request]]--;
    if (!exhausted) return undefined;
    return { tier: (counted - 1) % layout.tiers, leaf: this.leaves[Math.floor((counted - 1) / layout.tiers)] };
  }

  /** GetOffset of Algorithm 3: the block's own slot where it is, and an unread dummy everywhere else. */
  chooseSlots(): void {
    const { layout, metadata } = this.state;
    this.requests.count = 0;
    for (let access = 0; access < this.count; access++) {
      const place = this.claimBlock(access);
      this.realRequests[access] = NOWHERE;
      for (let tier = 0; tier < layout.tiers; tier++) {
        const request = this.requests.count;
        const bucket = this.buckets[request];
        const slot = place - tier * layout.slots;
        const isReal = slot >= 0 && slot < layout.slots;
        if (isReal) this.realRequests[access] = request;
        metadata.countRead(bucket);
        this.requestSlot(bucket, isReal ? slot : metadata.takeDummy(bucket));
      }
    }
  }

  /**
   * Sets aside the disk's answers from the buckets on the path to `leaf`, because a write may overlap them. The requests
   * are still made, so the host sees no difference. Call it before they are, and `copySlots` before `openSlots`.
   */
  ignoreAnswers(leaf: number): void {
    this.forRequestsOn(leaf, (request) => {
      this.requests.bufferOffsets[request] = this.spareOffset;
    });
  }

  /** Takes the slots that lie on the path to `leaf` from a sealed copy of its buckets, real and dummy alike. */
  copySlots(leaf: number, buckets: Uint8Array[]): void {
    const { slotBytes } = this.state.shape;
    this.forRequestsOn(leaf, (request, tier) => {
      const start = this.slots[request] * slotBytes;
      this.requests.buffer.set(buckets[tier].subarray(start, start + slotBytes), this.slotOffsets[request]);
    });
  }

  /** Verifies every slot, dummies too, and only then moves the real ones to the stash. */
  openSlots(): void {
    const { blockBytes } = this.state.shape;
    const { buffer, count } = this.requests;
    const plainBytes = ADDRESS_BYTES + blockBytes;
    allowFor('treeBatch');
    allowFor('treeSlot', count);
    allowFor('treeByte', count * plainBytes);
    if (!this.cipher.openScatteredSlots(this.keys, this.slots, buffer, this.slotOffsets, count, plainBytes)) {
      throw tampered();
    }
    for (let access = 0; access < this.count; access++) {
      if (this.realRequests[access] === NOWHERE) continue;
      const offset = this.slotOffsets[this.realRequests[access]];
      if (this.view.getUint32(offset, true) !== this.addresses[access]) throw tampered();
      this.copier.add(offset + ADDRESS_BYTES, this.stashOffset(access));
    }
    this.copier.copy(buffer, this.state.stash.bytes);
  }

  /** Serves consecutive accesses from the stash, or writes to it. */
  exchange(firstAccess: number, count: number, blocks: Uint8Array, isWrite: boolean): void {
    const { stash, shape } = this.state;
    for (let index = 0; index < count; index++) {
      if (isWrite) this.copier.add(index * shape.blockBytes, this.stashOffset(firstAccess + index));
      else this.copier.add(this.stashOffset(firstAccess + index), index * shape.blockBytes);
    }
    if (isWrite) this.copier.copy(blocks, stash.bytes);
    else this.copier.copy(stash.bytes, blocks);
  }

  /** Gives each of the batch's blocks a new leaf, and lets evictions have it. */
  remap(): void {
    const { state } = this;
    for (let access = 0; access < this.count; access++) {
      if (!this.fetchesBlock(access)) continue;
      const leaf = this.nextLeaf(access);
      state.leaves[this.addresses[access]] = leaf;
      state.stash.link(this.entries[access], leaf);
    }
  }

  /** The host has just seen this access's path, so the next must owe nothing to it. */
  nextLeaf(_access: number): number {
    return this.state.randomLeaf();
  }

  private forRequestsOn(leaf: number, visit: (request: number, tier: number) => void): void {
    const { layout } = this.state;
    for (let tier = 0; tier < layout.tiers; tier++) {
      const bucket = layout.bucketAt(tier, leaf);
      for (let request = tier; request < this.requests.count; request += layout.tiers) {
        if (this.buckets[request] === bucket) visit(request, tier);
      }
    }
  }

  private fetchesBlock(access: number): boolean {
    return this.firsts[access] === access && this.addresses[access] !== NO_BLOCK;
  }

  private stashOffset(access: number): number {
    if (this.addresses[access] === NO_BLOCK) return NOWHERE;
    return this.entries[this.firsts[access]] * this.state.shape.blockBytes;
  }

  /** Sets an entry aside for the access's block, and returns the place to read it from. */
  private claimBlock(access: number): number {
    if (!this.fetchesBlock(access)) return IN_STASH;
    const { stash, places, leaves } = this.state;
    const address = this.addresses[access];
    const place = places[address];
    this.entries[access] = place === IN_STASH ? stash.unlink(address, leaves[address]) : stash.allocate(address);
    places[address] = IN_STASH;
    return place;
  }

  private requestSlot(bucket: number, slot: number): void {
    const { slotBytes, bucketBytes } = this.state.shape;
    const request = this.requests.count;
    const start = slot * slotBytes;
    const lead = start % this.alignmentBytes;
    const bufferOffset = request * this.spanBytes;
    const length = roundUp(lead + slotBytes, this.alignmentBytes);
    addRequest(this.requests, bucket * bucketBytes + start - lead, bufferOffset, length);
    this.slots[request] = slot;
    this.slotOffsets[request] = bufferOffset + lead;
    for (let word = 0; word < KEY_WORDS; word++) {
      this.keyWords[request * KEY_WORDS + word] = this.bucketKeyWords[bucket * KEY_WORDS + word];
    }
  }
}
