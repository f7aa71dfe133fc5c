// Writes a new tree front to back, in runs of buckets. This thread only decides which block goes where. Other threads
// copy and seal each run, while the next is laid out and an earlier one is written.
//
// Every request is made from `writeLeaf` or `end`, never when a thread finishes, so their order owes nothing to timing.

import type { Breather } from '../breather.js';
import { addRequest, blockRequests } from '../disk/block-requests.js';
import type { BlockRequests } from '../disk/disk.js';
import { discard } from '../disk/memory.js';
import { BlockCopier } from '../kernels/block-copier.js';
import { GroupCipher } from '../kernels/group-cipher.js';
import { KEY_BYTES } from '../kernels/slot-cipher.js';
import { inBackground } from '../promises.js';
import { Buckets, type Loan } from './buckets.js';
import type { ClientState } from './client-state.js';
import type { Partition } from './partition.js';
import { ADDRESS_BYTES, type TreeShape } from './shape.js';
import type { TreeFile } from './tree-file.js';

const LONGEST_RUN_BYTES = 2 ** 22;
const RUNS_BEING_SEALED = 2;
/** One more is being laid out, and one written. */
export const RUN_BUFFERS = RUNS_BEING_SEALED + 2;

/** The bytes to append at a time. The writer has `RUN_BUFFERS` buffers of this size. */
export function planRun({ bucketBytes, diskBuckets }: TreeShape, workBytes: number): number {
  const buckets = Math.floor(Math.min(LONGEST_RUN_BYTES, workBytes / (8 * RUN_BUFFERS)) / bucketBytes);
  return Math.max(1, Math.min(buckets, diskBuckets)) * bucketBytes;
}

export class TreeWriter {
  /** In buckets. */
  written = 0;
  private readonly cipher = new GroupCipher();
  private readonly buckets: Buckets;
  private readonly loan: Loan;
  private readonly runBuckets: number;
  private readonly keys: Uint8Array;
  private readonly runs: BlockRequests[] = [];
  private readonly sealing: Promise<BlockRequests>[] = [];
  /** The copies out of the current partition. */
  private copying: Promise<unknown> | undefined;

  constructor(
    private readonly state: ClientState,
    private readonly file: TreeFile,
    private readonly runBytes: number,
    private readonly breather: Breather,
  ) {
    const { bucketBytes, bucketBlocks, blockBytes } = state.shape;
    this.buckets = new Buckets(state);
    this.runBuckets = runBytes / bucketBytes;
    this.keys = new Uint8Array(this.runBuckets * KEY_BYTES);
    const copier = new BlockCopier(blockBytes, this.runBuckets * state.layout.slots);
    this.loan = { count: 0, addresses: new Uint32Array(bucketBlocks), offsets: new Uint32Array(bucketBlocks), copier };
  }

  /** Writes the next leaf, then each ancestor whose last leaf it is, which takes the overflow from below. */
  async writeLeaf(partition: Partition, leaf: number): Promise<void> {
    const { layout, shape } = this.state;
    partition.lend(leaf, this.loan);
    for (let tier = layout.tiers - 1; tier >= 0 && (leaf + 1) % layout.leavesUnder[tier] === 0; tier--) {
      const index = this.written % this.runBuckets;
      const key = this.buckets.layOut(tier, leaf, this.filling.buffer, index * shape.bucketBytes, this.loan);
      this.keys.set(key, index * KEY_BYTES);
      this.loan.count = 0;
      if (index + 1 === this.runBuckets || this.written + 1 === shape.diskBuckets) {
        this.sealing.push(inBackground(this.sealRun(partition, index + 1)));
      }
      this.written++;
      if (this.sealing.length > RUNS_BEING_SEALED) await this.append();
      await this.breather.breathe();
    }
  }

  /** Waits until nothing more will be read from the partition. */
  async release(partition: Partition): Promise<void> {
    if (!this.loan.copier.empty) this.copyLent(partition);
    await this.copying;
  }

  /** Waits for the last write, and gives the buffers back. */
  async end(): Promise<void> {
    while (this.sealing.length > 0) await this.append();
    await this.file.settle();
    this.keys.fill(0);
    discard(...this.runs.map(({ buffer }) => buffer));
  }

  private get filling(): BlockRequests {
    const index = Math.floor(this.written / this.runBuckets) % RUN_BUFFERS;
    this.runs[index] ??= blockRequests(this.file.allocate(this.runBytes), 1);
    return this.runs[index];
  }

  /** Settles once the earlier copies have too: some of them may be for the same run. */
  private copyLent(partition: Partition): Promise<unknown> {
    const copied = this.loan.copier.copyOnThread(partition.bytes, this.filling.buffer);
    this.copying = inBackground(Promise.all([this.copying, copied]).then(() => undefined));
    return this.copying;
  }

  /** The bucket that `written` numbers is the last of the run. */
  private async sealRun(partition: Partition, count: number): Promise<BlockRequests> {
    const { bucketBytes, blockBytes } = this.state.shape;
    const run = this.filling;
    const keys = this.keys.slice(0, count * KEY_BYTES);
    run.count = 0;
    addRequest(run, (this.written + 1 - count) * bucketBytes, 0, count * bucketBytes);
    await this.copyLent(partition);
    const slots = { groupSlots: this.state.layout.slots, plainBytes: ADDRESS_BYTES + blockBytes };
    const firstNonces = new Uint32Array(count);
    await this.cipher.seal({ keys, firstNonces, bytes: run.buffer, groupBytes: bucketBytes, ...slots });
    keys.fill(0);
    return run;
  }

  /** Appends go one at a time, since a write beyond the end leaves a hole that is slow to fill. */
  private async append(): Promise<void> {
    const run = await this.sealing.shift();
    await this.file.settle();
    if (run) void this.file.write(run);
  }
}
