// A build trains on a bounded sample, and then codes every slot. All the heavy work runs in threads.
//
// 1. K-means on a small part of the sample finds the groups.
// 2. Each group gets cells in proportion to its share of the sample, and a k-means of its own finds them.
// 3. Every vector of the sample goes to its nearest cell, in whichever group, and the cells move to their means.
import { availableParallelism } from 'node:os';
import { ioKernels } from '../../../kernels/ring.js';
import { codecFor } from '../../codecs/vector-types.js';
import type { BuildOptions, IndexBuild } from '../../index-kind.js';
import { seededRandom } from '../../training/seeded-random.js';
import { WorkerPool } from '../../training/worker-pool.js';
import { membersBy, orderBy } from '../members.js';
import { Model } from '../model.js';
import { type CellShape, encodeMicroseconds, partBytes } from '../shape.js';
import type { CellTasks, WorkerSetup } from './tasks.js';

/** Vectors of the sample for each trained cell. */
const SAMPLE_PER_CELL = { least: 8, most: 48 };
const MOST_SAMPLE_BYTES = 2 ** 30;
/** One k-means holds no more points than this for each group that there is. */
const POINTS_PER_GROUP = 48;
/** A thread takes about as long to start as to code this many values. */
const VALUES_PER_THREAD = 2 ** 21;
const THREAD_HEAP_BYTES = 2 ** 23;
/** Vectors go to a thread in pieces of at most this size, since each is copied on the way. */
const PIECE_BYTES = 2 ** 20;
const TASKS_PER_THREAD = 4;

function sampleSize(shape: CellShape, perCell: number): number {
  const most = Math.floor(MOST_SAMPLE_BYTES / codecFor(shape).bytes);
  return Math.min(shape.records, most, Math.max(256, perCell * (shape.cells - shape.spares)));
}

/** A vector of the sample, its label, and its place in two lists of members. */
function sampledBytes(shape: CellShape): number {
  return codecFor(shape).bytes + 12;
}

function threadBytes({ groups, width }: CellShape): number {
  return THREAD_HEAP_BYTES + 3 * PIECE_BYTES + 5 * POINTS_PER_GROUP * groups * width;
}

/** The first thread's own heap counts as Node's, not as `workMemory`. */
export function leastBuildBytes(shape: CellShape): number {
  const sampleBytes = sampleSize(shape, SAMPLE_PER_CELL.least) * sampledBytes(shape);
  return Model.bytesFor(shape) + sampleBytes + 5 * POINTS_PER_GROUP * shape.groups * shape.width;
}

/** What paced timing allows for training. A vector of the sample costs as much as coding a few. */
export function trainingMicroseconds(shape: CellShape): number {
  return 2 * sampleSize(shape, SAMPLE_PER_CELL.most) * encodeMicroseconds(shape);
}

/** Gives up to half of the memory beyond the least to further threads, and the rest to the sample. */
function spendMemory(shape: CellShape, workBytes: number): { threads: number; room: number } {
  const spareBytes = Math.max(0, workBytes - leastBuildBytes(shape));
  const worthwhile = Math.ceil((shape.records * shape.width) / VALUES_PER_THREAD);
  const threads = Math.min(availableParallelism(), worthwhile, 1 + Math.floor(spareBytes / 2 / threadBytes(shape)));
  const further = Math.floor((spareBytes - (threads - 1) * threadBytes(shape)) / sampledBytes(shape));
  const room = Math.min(sampleSize(shape, SAMPLE_PER_CELL.most), sampleSize(shape, SAMPLE_PER_CELL.least) + further);
  return { threads, room };
}

export class CellsBuild implements IndexBuild {
  readonly wantsRecords = true;
  readonly model: Uint8Array;
  private readonly setup: WorkerSetup;
  private readonly pool: WorkerPool<CellTasks>;
  private readonly vectorBytes: number;
  private readonly random = seededRandom(2);
  private seen = 0;
  private readonly abort = (): void => void this.pool.stop(this.options.signal?.reason);

  constructor(
    private readonly shape: CellShape,
    private readonly options: BuildOptions,
  ) {
    options.signal?.throwIfAborted();
    const { threads, room } = spendMemory(shape, options.workBytes);
    this.vectorBytes = codecFor(shape).bytes;
    this.model = new Uint8Array(new SharedArrayBuffer(Model.bytesFor(shape)));
    const sample = new Uint8Array(new SharedArrayBuffer(room * this.vectorBytes));
    this.setup = { shape, model: this.model, sample, labels: new Uint32Array(new SharedArrayBuffer(4 * room)) };
    this.pool = new WorkerPool(threads, '#cells-worker', this.setup);
    options.signal?.addEventListener('abort', this.abort);
  }

  keep(slot: number, vector: Uint8Array): void {
    this.add(slot, vector);
  }

  forget(): void {
    // Nothing points at a deleted record.
  }

  /** One step of a shuffle of all the records, of which the sample keeps the first places. */
  add(_slot: number, vector: Uint8Array): void {
    const { sample, labels } = this.setup;
    const bytes = this.vectorBytes;
    const last = this.seen++;
    const place = Math.floor(this.random() * this.seen);
    if (place >= labels.length) return;
    if (last < labels.length) sample.copyWithin(last * bytes, place * bytes, (place + 1) * bytes);
    sample.set(vector, place * bytes);
  }

  async finish(): Promise<void> {
    const { pool, shape } = this;
    const { sample, labels } = this.setup;
    const steps = [
      () => pool.run('fillSample', this.seen),
      () => pool.run('trainGroups', Math.min(labels.length, POINTS_PER_GROUP * shape.groups)),
      () => this.share(labels.length, (first, end) => pool.run('labelByGroup', first, end)),
      () => this.trainCells(labels),
      () => this.share(labels.length, (first, end) => pool.run('labelByCell', first, end)),
      () => this.settleCells(labels),
    ];
    for (const [done, step] of steps.entries()) {
      this.options.onProgress?.('training', done, steps.length);
      await step();
    }
    this.options.onProgress?.('training', steps.length, steps.length);
    // The threads keep the sample from the collector until the last slot is coded.
    ioKernels()?.discardPages(sample);
  }

  async encode(_firstSlot: number, count: number, vectors: Uint8Array): Promise<Uint8Array> {
    const { vectorBytes, pool } = this;
    const bytes = partBytes(this.shape);
    const parts = new Uint8Array(count * bytes);
    const piece = Math.max(1, Math.min(Math.ceil(count / pool.size), Math.floor(PIECE_BYTES / vectorBytes)));
    let next = 0;
    const feedOneThread = async (): Promise<void> => {
      while (next < count) {
        const first = next;
        const end = Math.min(count, first + piece);
        next = end;
        const copy = new Uint8Array(vectors.subarray(first * vectorBytes, end * vectorBytes));
        parts.set(await pool.run('encode', copy, end - first), first * bytes);
      }
    };
    await Promise.all(Array.from({ length: pool.size }, feedOneThread));
    return parts;
  }

  async close(): Promise<void> {
    this.options.signal?.removeEventListener('abort', this.abort);
    await this.pool.stop();
  }

  private trainCells(labels: Uint32Array): Promise<unknown> {
    const { groups, cells, spares } = this.shape;
    // Centres that were learnt from a record or two serve later records badly, and are better left as spares.
    const distinct = Math.max(1, Math.min(this.seen, labels.length));
    const trained = Math.min(cells - spares, Math.ceil(distinct / SAMPLE_PER_CELL.least));
    const mostPoints = POINTS_PER_GROUP * groups;
    const tasks: Promise<void>[] = [];
    let counted = 0;
    let first = 0;
    membersBy(labels, groups + 1).forEach((members, group) => {
      counted += members.length;
      const due = Math.round((trained * counted) / labels.length);
      const end = Math.min(due, first + Math.ceil(mostPoints / SAMPLE_PER_CELL.least));
      if (members.length === 0 || end === first) return;
      tasks.push(this.pool.run('trainCells', group, members.slice(0, mostPoints), first, end));
      first = end;
    });
    return Promise.all(tasks);
  }

  private settleCells(labels: Uint32Array): Promise<unknown> {
    const { order, ends } = orderBy(labels, this.shape.cells);
    return this.share(this.shape.cells, (first, end) => {
      const start = ends[first - 1] ?? 0;
      const ownEnds = ends.slice(first, end).map((each) => each - start);
      return this.pool.run('settleCells', first, order.slice(start, ends[end - 1]), ownEnds);
    });
  }

  /** Splits the numbers below `count` among the threads. */
  private share(count: number, run: (first: number, end: number) => Promise<void>): Promise<unknown> {
    const step = Math.ceil(count / (TASKS_PER_THREAD * this.pool.size));
    const starts = Array.from({ length: Math.ceil(count / step) }, (_, task) => task * step);
    return Promise.all(starts.map((first) => run(first, Math.min(count, first + step))));
  }
}
