import { availableParallelism } from 'node:os';
import { assert } from '../../../errors.js';
import { vectorKernels } from '../../../kernels/vectors.js';
import { Sample } from '../../training/sample.js';
import { WorkerPool } from '../../training/worker-pool.js';
import type { HintRows } from '../hint-codec.js';
import { Quantizers } from '../quantizers.js';
import { type GraphShape, hintRowBytes, quantizerBytes } from '../shape.js';
import { allocateDraft, DEAD, DraftGraph, draftBytes, LINKED, UNLINKED } from './draft-graph.js';
import type { InsertionOrder } from './insertion-order.js';
import { Intake } from './intake.js';
import type { BuildTasks, WorkerSetup } from './tasks.js';
import { ORIGIN_POINTS, sampleSizes, TRAINING_STEPS } from './training.js';

export interface BuildOptions {
  shape: GraphShape;
  /** At least `buildMemoryBytes(shape)`. More allows more threads and a larger training sample. */
  workBytes: number;
  /** Those of the old index, if its dimensions, metric, cells and hint sizes are the same; undefined to train anew. */
  quantizers: Uint8Array | undefined;
  onProgress?(phase: 'training' | 'linking', done: number, total: number): void;
  signal?: AbortSignal;
}

/** A thread takes about as long to start as to link this many nodes. */
const SLOTS_PER_THREAD = 1024;
/** The nodes of a batch cannot see each other, so a batch is at most this share of the insertions (ParlayANN's). */
const LARGEST_BATCH_SHARE = 0.02;
const TASKS_PER_THREAD = 8;

/** A thread's arrays: its marks on slots, and the vectors that it is encoding. */
function threadBytes(shape: GraphShape): number {
  return Math.ceil(1.125 * shape.slots) + 4096 * shape.dimensions + (1 << 18);
}

/** The least `workBytes` for a build. Like a collection's `memory`, it counts arrays and not Node itself. */
export function buildMemoryBytes(shape: GraphShape): number {
  const trainingVectors = sampleSizes(shape).least + 2 * ORIGIN_POINTS + 2 * shape.cells;
  return draftBytes(shape) + 2 * quantizerBytes(shape) + 4 * shape.dimensions * trainingVectors + threadBytes(shape);
}

/**
 * Builds an index, or mends and extends an old one. Give it every live slot and every dead one, call `build`, then take
 * `quantizers` and `edges` and `encode` the vectors. The heavy work runs in threads, which `close` ends.
 */
export class GraphBuilder {
  /** Ready after `build`. */
  readonly quantizers: Uint8Array;
  /** Ready after `build`: `degree` for each slot, padded with `NO_BLOCK`. */
  readonly edges: Uint32Array;
  private readonly options: BuildOptions;
  private readonly sharedQuantizers: Uint8Array;
  private readonly graph: DraftGraph;
  private readonly intake: Intake;
  private readonly pool: WorkerPool<BuildTasks>;
  private sample: Sample | undefined;
  private training = false;
  private linkedCount = 0;
  private deadCount = 0;
  private readonly abort = (): void => void this.pool.stop(this.options.signal?.reason);

  static start(options: BuildOptions): GraphBuilder {
    options.signal?.throwIfAborted();
    return new GraphBuilder(options);
  }

  private constructor(options: BuildOptions) {
    const { shape } = options;
    const { threads, sampleSize } = spendMemory(shape, options.workBytes);
    const draft = allocateDraft(shape);
    for (const memory of [draft.vectors, draft.lists]) vectorKernels().preferLargePages(new Int32Array(memory));
    const quantizers = new SharedArrayBuffer(quantizerBytes(shape));
    this.options = options;
    this.quantizers = new Uint8Array(quantizers.byteLength);
    this.sharedQuantizers = new Uint8Array(quantizers);
    this.graph = new DraftGraph(draft);
    this.edges = this.graph.lists.subarray(0, shape.slots * shape.degree);
    this.intake = new Intake(shape, this.graph.vectors);
    this.pool = new WorkerPool(threads, '#build-worker', { draft, quantizers } satisfies WorkerSetup);
    if (options.quantizers === undefined) {
      this.sample = new Sample(sampleSize, shape.dimensions);
    } else {
      assert(options.quantizers.length === quantizers.byteLength, 'reused quantizers fit the shape');
      this.sharedQuantizers.set(options.quantizers);
    }
    options.signal?.addEventListener('abort', this.abort);
  }

  /** A live slot: already linked if it has `edges`, else to be inserted. Both arrays are copied. */
  add(slot: number, vector: Float32Array, edges: Uint32Array | undefined): void {
    const { states, shape } = this.graph;
    assert(vector.length === shape.dimensions, 'a vector has the dimensions of its index');
    assert(states[slot] === 0 || (states[slot] === DEAD && !edges), 'a slot holds one record and one list of edges');
    states[slot] |= edges ? LINKED : UNLINKED;
    this.intake.add(slot, vector);
    this.sample?.offer(vector);
    if (edges === undefined) return;
    this.graph.importEdges(slot, edges);
    this.linkedCount++;
  }

  /** A deleted node, whose edges serve the repair. Its slot may also be added, without edges, for a new record. */
  addDead(slot: number, edges: Uint32Array): void {
    const { states } = this.graph;
    assert(states[slot] === 0 || states[slot] === UNLINKED, 'a slot holds one list of edges');
    states[slot] |= DEAD;
    this.graph.importEdges(slot, edges);
    this.deadCount++;
  }

  async build(): Promise<void> {
    this.intake.flush();
    // The graph does not depend on the quantizers, so one thread trains while the others begin to link.
    const [, { start, count }] = await Promise.all([this.train(), this.link()]);
    this.options.onProgress?.('linking', count, count);
    new Quantizers(this.graph.shape, this.sharedQuantizers).startSlot = start;
    this.quantizers.set(this.sharedQuantizers);
  }

  /** Both hints of each of the first `count` vectors. */
  async encode(vectors: Float32Array, count: number): Promise<HintRows> {
    const { shape } = this.graph;
    const hintRows = new Uint8Array(count * hintRowBytes(shape));
    const pruningRows = new Uint8Array(count * shape.pruningHintBytes);
    await this.share(0, count, 1, async (first, end) => {
      const rows = await this.pool.run('encode', vectors.slice(first * shape.dimensions, end * shape.dimensions));
      hintRows.set(rows.hintRows, first * hintRowBytes(shape));
      pruningRows.set(rows.pruningRows, first * shape.pruningHintBytes);
    });
    return { hintRows, pruningRows };
  }

  async close(): Promise<void> {
    this.options.signal?.removeEventListener('abort', this.abort);
    await this.pool.stop();
  }

  private async train(): Promise<void> {
    const { sample, options } = this;
    if (sample === undefined) return;
    this.sample = undefined;
    this.training = true;
    let steps = 0;
    options.onProgress?.('training', steps, TRAINING_STEPS);
    this.pool.onStep = (): void => options.onProgress?.('training', ++steps, TRAINING_STEPS);
    await this.pool.run('train', sample.vectors, sample.count);
    if (steps < TRAINING_STEPS) options.onProgress?.('training', TRAINING_STEPS, TRAINING_STEPS);
    this.training = false;
  }

  private async link(): Promise<InsertionOrder> {
    const { pool } = this;
    const { slots } = this.graph.shape;
    await this.repair();
    const { start, count } = await pool.run('planInsertions');
    const largestBatch = Math.ceil(LARGEST_BATCH_SHARE * count);
    for (let done = 0; done < count; ) {
      const end = Math.min(count, done + Math.min(done + 1, largestBatch));
      await this.insertBatch(done, end, start);
      done = end;
      if (!this.training && done < count) this.options.onProgress?.('linking', done, count);
    }
    await this.share(0, slots, TASKS_PER_THREAD, (first, end) => pool.run('trim', first, end));
    await pool.run('flatten');
    return { start, count };
  }

  /** A repair looks only one dead node deep, so a graph that is mostly dead would fall apart. That one is made anew. */
  private async repair(): Promise<void> {
    const { states } = this.graph;
    if (this.deadCount > this.linkedCount) {
      for (let slot = 0; slot < states.length; slot++) if (states[slot] === LINKED) states[slot] = UNLINKED;
    } else if (this.linkedCount > 0) {
      await this.share(0, states.length, TASKS_PER_THREAD, (first, end) => this.pool.run('repair', first, end));
    }
  }

  private async insertBatch(first: number, end: number, start: number): Promise<void> {
    const { pool } = this;
    if (end - first >= SLOTS_PER_THREAD) await pool.run('groupByNearness', first, end);
    await this.share(first, end, TASKS_PER_THREAD, (from, to) => pool.run('link', from, to, start));
    await Promise.all(
      Array.from({ length: pool.size }, (_, part) => pool.run('addReverseEdges', first, end, part, pool.size)),
    );
  }

  /** Cuts a range into tasks that are worth their messages. */
  private async share(
    first: number,
    end: number,
    tasksPerThread: number,
    task: (first: number, end: number) => Promise<void>,
  ): Promise<void> {
    const step = Math.max(32, Math.ceil((end - first) / (tasksPerThread * this.pool.size)));
    const tasks: Promise<void>[] = [];
    for (let from = first; from < end; from += step) tasks.push(task(from, Math.min(end, from + step)));
    await Promise.all(tasks);
  }
}

/** Gives up to half of the memory beyond the least to further threads, and the rest to the training sample. */
function spendMemory(shape: GraphShape, workBytes: number): { threads: number; sampleSize: number } {
  const spareBytes = Math.max(0, workBytes - buildMemoryBytes(shape));
  const affordable = 1 + Math.floor(spareBytes / 2 / threadBytes(shape));
  const threads = Math.max(1, Math.min(availableParallelism(), Math.floor(shape.slots / SLOTS_PER_THREAD), affordable));
  const { least, most } = sampleSizes(shape);
  const further = Math.floor((spareBytes - (threads - 1) * threadBytes(shape)) / (4 * shape.dimensions));
  return { threads, sampleSize: Math.min(most, least + further) };
}
