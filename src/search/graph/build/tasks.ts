import { encodeHints, type HintRows } from '../hint-codec.js';
import { Quantizers } from '../quantizers.js';
import { hintRowBytes } from '../shape.js';
import { DraftGraph, type DraftMemory } from './draft-graph.js';
import { groupByNearness, type InsertionOrder, planInsertions } from './insertion-order.js';
import { repair } from './repair.js';
import { train } from './training.js';
import { addReverseEdges, Linker } from './vamana.js';

/** What a worker is given when it starts. */
export interface WorkerSetup {
  draft: DraftMemory;
  quantizers: SharedArrayBuffer;
}

/** Vectors encoded at once: few enough to stay in the cache through all the parts of their codes. */
const ENCODED_AT_ONCE = 256;

/** The steps of a build, as a worker runs them. `first` and `end` bound slots, or places in the insertion order. */
export class BuildTasks {
  private readonly graph: DraftGraph;
  private readonly linker: Linker;
  private readonly quantizers: Quantizers;
  private readonly onStep: () => void;

  constructor(setup: WorkerSetup, onStep: () => void) {
    this.graph = new DraftGraph(setup.draft);
    this.linker = new Linker(this.graph);
    this.quantizers = new Quantizers(setup.draft.shape, new Uint8Array(setup.quantizers));
    this.onStep = onStep;
  }

  train(sample: Float32Array, count: number): void {
    train(this.quantizers, sample, count, this.onStep);
  }

  repair(first: number, end: number): void {
    repair(this.graph, first, end);
  }

  planInsertions(): InsertionOrder {
    return planInsertions(this.graph);
  }

  groupByNearness(first: number, end: number): void {
    groupByNearness(this.graph, this.graph.order.subarray(first, end));
  }

  link(first: number, end: number, start: number): void {
    for (const node of this.graph.order.subarray(first, end)) this.linker.link(node, start);
  }

  addReverseEdges(first: number, end: number, part: number, parts: number): void {
    addReverseEdges(this.graph, this.graph.order.subarray(first, end), part, parts);
  }

  trim(first: number, end: number): void {
    for (let slot = first; slot < end; slot++) this.graph.trim(slot);
  }

  flatten(): void {
    this.graph.flatten();
  }

  encode(vectors: Float32Array): HintRows {
    const { shape } = this.quantizers;
    const count = vectors.length / shape.dimensions;
    const hintRows = new Uint8Array(count * hintRowBytes(shape));
    const pruningRows = new Uint8Array(count * shape.pruningHintBytes);
    for (let first = 0; first < count; first += ENCODED_AT_ONCE) {
      const rest = vectors.subarray(first * shape.dimensions);
      const rows = encodeHints(this.quantizers, rest, Math.min(ENCODED_AT_ONCE, count - first));
      hintRows.set(rows.hintRows, first * hintRowBytes(shape));
      pruningRows.set(rows.pruningRows, first * shape.pruningHintBytes);
    }
    return { hintRows, pruningRows };
  }
}
