import { Breather } from '../breather.js';
import { releaseFreedMemory } from '../disk/memory.js';
import { assert } from '../errors.js';
import { bestEffort } from '../promises.js';
import { ClientState, IN_STASH } from './client-state.js';
import { Oram, type TreeOptions } from './onyx-oram.js';
import { stepBlocks } from './partition.js';
import { MAX_BUFFER_BYTES, type TreeShape } from './shape.js';
import { MemoryShuffle, memoryShuffleBytes, type Shuffle } from './shuffle.js';
import { planSpill } from './spill-plan.js';
import { SpillShuffle } from './spill-shuffle.js';
import { TreeFile } from './tree-file.js';
import { planRun, RUN_BUFFERS, TreeWriter } from './tree-writer.js';

export { ShuffleOverflow } from './spill-shuffle.js';

export interface LoadOptions extends TreeOptions {
  spillPath: string;
  /** What the load may use on top of `shape.memoryBytes`. If that is too little, it uses the least that works. */
  workBytes: number;
}

const PROGRESS_REPORTS = 256;

/** The `workBytes` with which a load needs no spill, or Infinity if none will do. */
export function unspilledLoadBytes(shape: TreeShape): number {
  const bytes = memoryShuffleBytes(shape);
  return bytes <= MAX_BUFFER_BYTES
    ? bytes + RUN_BUFFERS * planRun(shape, Number.POSITIVE_INFINITY)
    : Number.POSITIVE_INFINITY;
}

/**
 * Builds a tree from a stream of blocks, under fresh keys and leaves. Its requests depend on the shape and `workBytes`
 * alone. Call one method at a time, and `abort` after any failure.
 */
export class TreeLoader {
  private readonly breather = new Breather();
  private readonly runBytes: number;
  /** All of the large arrays, so that they can be let go at once. */
  private work: { state: ClientState; shuffle: Shuffle } | undefined;
  private spill: TreeFile | undefined;
  private pushed = 0;

  private constructor(
    private readonly options: LoadOptions,
    private readonly tree: TreeFile,
  ) {
    this.runBytes = planRun(options.shape, options.workBytes);
  }

  static async start(options: LoadOptions): Promise<TreeLoader> {
    const loader = new TreeLoader(options, new TreeFile(await options.disk.openBlocks(options.path, 'create')));
    try {
      const state = new ClientState(options.shape, options.random);
      loader.work = { state, shuffle: await loader.startShuffle(state) };
      return loader;
    } catch (error) {
      await loader.abort();
      throw error;
    }
  }

  /** Takes the next `count` blocks in the order of their addresses. Block `i` is at `offset + i * stride`. */
  async push(source: Uint8Array, count: number, offset: number, stride: number): Promise<void> {
    assert(this.work, 'a load is under way');
    const { state, shuffle } = this.work;
    const { blocks, blockBytes } = state.shape;
    assert(this.pushed + count <= blocks, 'a load gets no more blocks than its tree holds');
    assert(count === 0 || offset + (count - 1) * stride + blockBytes <= source.length, 'blocks lie in their source');
    for (let done = 0; done < count; ) {
      const step = Math.min(stepBlocks(blockBytes), count - done);
      drawLeaves(state, this.pushed, this.pushed + step);
      await shuffle.add(this.pushed, step, source, offset + done * stride, stride);
      this.pushed += step;
      done += step;
      await this.breather.breathe();
    }
  }

  /** Writes the tree. Progress is in buckets. */
  async finish(onProgress?: (done: number, total: number) => void): Promise<Oram> {
    assert(this.work, 'a load is under way');
    const { state, shuffle } = this.work;
    const { blocks, leaves, diskBuckets } = state.shape;
    assert(this.pushed === blocks, 'a load gets every block of its tree');
    this.work = undefined;
    const writer = new TreeWriter(state, this.tree, this.runBytes, this.breather);
    const reportLeaves = Math.ceil(leaves / PROGRESS_REPORTS);
    for await (const partition of shuffle.partitions()) {
      for (let leaf = partition.firstLeaf; leaf < partition.endLeaf; leaf++) {
        if (leaf % reportLeaves === 0) onProgress?.(writer.written, diskBuckets);
        await writer.writeLeaf(partition, leaf);
      }
      await writer.release(partition);
    }
    await writer.end();
    releaseFreedMemory();
    await this.spill?.close();
    if (this.spill) await this.options.disk.remove(this.options.spillPath);
    this.spill = undefined;
    onProgress?.(diskBuckets, diskBuckets);
    return new Oram(state, this.tree);
  }

  /** Closes and removes the load's files, the finished tree included, and never fails. */
  async abort(): Promise<void> {
    const { disk, path, spillPath } = this.options;
    this.work = undefined;
    releaseFreedMemory();
    await this.tree.close();
    await bestEffort(disk.remove(path));
    await this.spill?.close();
    if (this.spill) await bestEffort(disk.remove(spillPath));
  }

  private async startShuffle(state: ClientState): Promise<Shuffle> {
    const { disk, spillPath, shape, workBytes } = this.options;
    const budget = workBytes - RUN_BUFFERS * this.runBytes;
    const plan = planSpill(shape, budget);
    const allowed = Math.min(MAX_BUFFER_BYTES, Math.max(budget, plan.memoryBytes));
    if (memoryShuffleBytes(shape) <= allowed) return new MemoryShuffle(state, this.breather);
    this.spill = new TreeFile(await disk.openBlocks(spillPath, 'create'));
    return new SpillShuffle(state, plan, this.spill, this.breather);
  }
}

function drawLeaves(state: ClientState, firstAddress: number, endAddress: number): void {
  for (let address = firstAddress; address < endAddress; address++) state.leaves[address] = state.randomLeaf();
  state.places.fill(IN_STASH, firstAddress, endAddress);
}
