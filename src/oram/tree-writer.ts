import { addRequest, blockRequests } from '../disk/block-requests.js';
import type { BlockRequests } from '../disk/disk.js';
import { discard } from '../disk/memory.js';
import type { Pacer } from '../pacer.js';
import { Buckets } from './buckets.js';
import type { ClientState } from './client-state.js';
import type { TreeShape } from './shape.js';
import type { TreeFile } from './tree-file.js';

const LONGEST_RUN_BYTES = 2 ** 22;

/** The bytes to append at a time. The writer has two buffers of this size. */
export function planRun({ bucketBytes, diskBuckets }: TreeShape, workBytes: number): number {
  const buckets = Math.floor(Math.min(LONGEST_RUN_BYTES, workBytes / 16) / bucketBytes);
  return Math.max(1, Math.min(buckets, diskBuckets)) * bucketBytes;
}

/** Writes a new tree from the stash, front to back, sealing one run of buckets while the one before is written. */
export class TreeWriter {
  written = 0;
  private readonly buckets: Buckets;
  private filling: BlockRequests;
  private writing: BlockRequests;
  private filledBytes = 0;

  constructor(
    private readonly state: ClientState,
    private readonly file: TreeFile,
    private readonly runBytes: number,
    private readonly pacer: Pacer,
  ) {
    this.buckets = new Buckets(state);
    this.filling = blockRequests(file.allocate(runBytes), 1);
    this.writing = blockRequests(file.allocate(runBytes), 1);
  }

  /** Writes the next leaf, then each ancestor whose last leaf it is, which takes the overflow from below. */
  async writeLeaf(leaf: number): Promise<void> {
    const { layout, shape } = this.state;
    for (let tier = layout.tiers - 1; tier >= 0 && (leaf + 1) % layout.leavesUnder[tier] === 0; tier--) {
      this.buckets.writeBucket(tier, leaf, this.filling.buffer.subarray(this.filledBytes));
      this.filledBytes += shape.bucketBytes;
      this.written++;
      if (this.filledBytes === this.runBytes || this.written === shape.diskBuckets) await this.append();
      await this.pacer.breathe();
    }
  }

  /** Waits for the last write, and gives the buffers back. */
  async end(): Promise<void> {
    await this.file.settle();
    discard(this.filling.buffer, this.writing.buffer);
  }

  private async append(): Promise<void> {
    await this.file.settle();
    [this.filling, this.writing] = [this.writing, this.filling];
    this.writing.count = 0;
    addRequest(this.writing, this.written * this.state.shape.bucketBytes - this.filledBytes, 0, this.filledBytes);
    this.filledBytes = 0;
    void this.file.write(this.writing);
  }
}
