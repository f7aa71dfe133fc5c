import { NO_BLOCK } from '../../oram/block-store.js';
import type { Bitset } from '../../slots/bitset.js';
import { lowestOf } from '../heap.js';
import type { Visited } from './greedy-search.js';
import { decodeHints } from './hint-codec.js';
import type { HintTable } from './hint-table.js';
import { type InsertBatch, InsertEncoder } from './insert-encoder.js';
import { PackedVectors } from './packed-vectors.js';
import type { Quantizers } from './quantizers.js';
import { RobustPrune } from './robust-prune.js';
import { type GraphShape, hintRowBytes, insertAccesses, traversalBlockBytes } from './shape.js';

export interface InsertPlan {
  /** For each vector of the batch. A padding insert's row is zeros. */
  hintRows: Uint8Array;
  blocks: Uint8Array;
  /** The older nodes that gain an edge, each once, padded with `NO_BLOCK` to `degree` for each vector. */
  changedSlots: Uint32Array;
  changedBlocks: Uint8Array;
}

/** About how much memory holds decoded older nodes, which the prunes of one insert share. */
const DECODED_BYTES = 1 << 19;

/**
 * Appendix C's insert, for a batch, as a plan: nothing in the index or its store changes. A new node's edges are chosen
 * among the nodes that its walk read and the earlier nodes of its batch, so every block that gains a reverse edge is
 * already at hand and no further read is needed.
 */
export class InsertPlanner {
  readonly plan: InsertPlan;
  private readonly shape: GraphShape;
  private readonly quantizers: Quantizers;
  private readonly hints: HintTable;
  private readonly encoder: InsertEncoder;
  private readonly live: Bitset;
  private readonly slots: Uint32Array;
  /** A row for each vector of the batch, then rows for older nodes as their hints describe them. */
  private readonly packed: PackedVectors;
  private readonly slotOfRow: Uint32Array;
  private readonly newRows = new Map<number, number>();
  private readonly olderRows = new Map<number, number>();
  private readonly linkedRows: Uint32Array;
  private readonly decoded: Float32Array;
  private readonly pruner: RobustPrune;
  /** The blocks within the plan, as they stand so far. */
  private readonly planned = new Map<number, DataView>();
  private changedCount = 0;

  constructor(quantizers: Quantizers, hints: HintTable, batch: InsertBatch, live: Bitset) {
    const { slots } = batch;
    const { shape } = quantizers;
    const accesses = insertAccesses(shape);
    const count = slots.length;
    this.shape = shape;
    this.quantizers = quantizers;
    this.hints = hints;
    this.encoder = new InsertEncoder(quantizers, hints, batch);
    this.live = live;
    this.slots = slots;
    const rows = count + Math.max(accesses, Math.min(1024, Math.floor(DECODED_BYTES / PackedVectors.bytes(shape, 1))));
    this.packed = new PackedVectors(shape, new ArrayBuffer(PackedVectors.bytes(shape, rows)));
    this.slotOfRow = new Uint32Array(rows);
    this.slotOfRow.set(slots);
    this.linkedRows = new Uint32Array(count);
    this.decoded = new Float32Array(accesses * shape.dimensions);
    this.pruner = new RobustPrune(this.packed, shape.degree, 2 * accesses);
    this.plan = {
      hintRows: new Uint8Array(count * hintRowBytes(shape)),
      blocks: new Uint8Array(count * traversalBlockBytes(shape)),
      changedSlots: new Uint32Array(count * shape.degree).fill(NO_BLOCK),
      changedBlocks: new Uint8Array(count * shape.degree * traversalBlockBytes(shape)),
    };
  }

  /** Gives `count` vectors of the batch from `first` on their hints. It comes before they are linked. */
  encode(first: number, count: number): void {
    const { shape, plan } = this;
    const [rowBytes, pruningBytes] = [hintRowBytes(shape), shape.pruningHintBytes];
    const { hintRows, pruningRows } = this.encoder.encode(first, count);
    for (let index = 0; index < count; index++) {
      if (this.slots[first + index] === NO_BLOCK) continue;
      plan.hintRows.set(hintRows.subarray(index * rowBytes, (index + 1) * rowBytes), (first + index) * rowBytes);
      const pruningRow = pruningRows.subarray(index * pruningBytes, (index + 1) * pruningBytes);
      plan.blocks.set(pruningRow, (first + index) * traversalBlockBytes(shape) + 4 * shape.degree);
    }
    this.packed.pack(this.encoder.placed.subarray(first * shape.dimensions), count, first);
  }

  /** Links the vector at `index` of the batch, given what its walk read. */
  link(index: number, visited: Visited): void {
    const slot = this.slots[index];
    if (slot === NO_BLOCK) return;
    this.olderRows.clear();
    this.decode(visited.slots, visited.blocks);
    this.pruner.offerAll(index, this.rowsOf(visited.slots), visited.slots.length);
    this.offerEarlierOfBatch(index);
    const neighbours = this.choose();
    const block = this.blockAt(this.plan.blocks, index);
    this.writeEdges(block, neighbours);
    this.planned.set(slot, block);
    this.linkedRows[this.newRows.size] = index;
    this.newRows.set(slot, index);
    for (const neighbour of neighbours) this.addReverseEdge(neighbour, slot, visited);
  }

  private offerEarlierOfBatch(index: number): void {
    const distances = new Float64Array(this.newRows.size);
    this.packed.distances(index, this.linkedRows, distances.length, distances);
    const { items, scores } = lowestOf(distances, distances.length, insertAccesses(this.shape));
    for (let rank = 0; rank < items.length; rank++) this.pruner.offer(this.linkedRows[items[rank]], scores[rank]);
  }

  /** Edges to dead nodes stay while there is room, since the repair at the next compaction follows them. */
  private addReverseEdge(from: number, to: number, visited: Visited): void {
    const { degree } = this.shape;
    const block = this.planned.get(from) ?? this.startChanging(from, visited);
    const edges: number[] = [];
    for (let edge = 0; edge < degree; edge++) edges.push(block.getUint32(4 * edge, true));
    if (edges.includes(to)) return;
    let free = edges.indexOf(NO_BLOCK);
    if (free < 0) free = edges.findIndex((slot) => !(this.live.has(slot) || this.newRows.has(slot)));
    if (free >= 0) {
      block.setUint32(4 * free, to, true);
      return;
    }
    const rows = this.rowsOf(Uint32Array.from([...edges, to, from]));
    this.pruner.offerAll(rows[degree + 1], rows, degree + 1);
    this.writeEdges(block, this.choose());
  }

  private startChanging(slot: number, visited: Visited): DataView {
    const size = traversalBlockBytes(this.shape);
    const offset = visited.slots.indexOf(slot) * size;
    this.plan.changedSlots[this.changedCount] = slot;
    this.plan.changedBlocks.set(visited.blocks.subarray(offset, offset + size), this.changedCount * size);
    const block = this.blockAt(this.plan.changedBlocks, this.changedCount++);
    this.planned.set(slot, block);
    return block;
  }

  private choose(): Uint32Array {
    return this.pruner.chosen.subarray(0, this.pruner.choose()).map((row) => this.slotOfRow[row]);
  }

  private rowsOf(slots: Uint32Array): Uint32Array {
    const findMissing = (): Uint32Array => slots.filter((slot) => !this.olderRows.has(slot) && !this.newRows.has(slot));
    let missing = findMissing();
    if (this.slots.length + this.olderRows.size + missing.length > this.slotOfRow.length) {
      this.olderRows.clear();
      missing = findMissing();
    }
    this.decode(missing);
    return slots.map((slot) => this.olderRows.get(slot) ?? (this.newRows.get(slot) as number));
  }

  /** Gives older nodes the next rows. Their blocks, where they were read, make the rows more exact. */
  private decode(slots: Uint32Array, blocks?: Uint8Array): void {
    const { shape } = this;
    const firstRow = this.slots.length + this.olderRows.size;
    const pruning = blocks && { rows: blocks.subarray(4 * shape.degree), stride: traversalBlockBytes(shape) };
    decodeHints(this.quantizers, this.hints.gather(slots), slots.length, this.decoded, pruning);
    this.packed.pack(this.decoded, slots.length, firstRow);
    this.slotOfRow.set(slots, firstRow);
    for (let index = 0; index < slots.length; index++) this.olderRows.set(slots[index], firstRow + index);
  }

  private blockAt(blocks: Uint8Array, index: number): DataView {
    const size = traversalBlockBytes(this.shape);
    return new DataView(blocks.buffer, index * size, size);
  }

  private writeEdges(block: DataView, edges: Uint32Array): void {
    for (let edge = 0; edge < this.shape.degree; edge++) {
      block.setUint32(4 * edge, edge < edges.length ? edges[edge] : NO_BLOCK, true);
    }
  }
}
