import { NO_BLOCK } from '../../../oram/block-store.js';
import { PackedVectors } from '../packed-vectors.js';
import { RobustPrune } from '../robust-prune.js';
import type { GraphShape } from '../shape.js';

/** The bits of a slot's state. A slot can be `DEAD` for its old record and `UNLINKED` for its new one. */
export const LINKED = 1;
export const UNLINKED = 2;
export const DEAD = 4;

/** The length of a build's candidate list (L). */
export const BUILD_LIST = 128;

/** The memory that the threads of a build share. */
export interface DraftMemory {
  shape: GraphShape;
  vectors: SharedArrayBuffer;
  lists: SharedArrayBuffer;
  states: SharedArrayBuffer;
  /** The unlinked slots, in the order in which they are inserted. */
  order: SharedArrayBuffer;
}

/** A list may run a quarter past the degree before it is pruned, which saves most of the prunes for reverse edges. */
function listWords(shape: GraphShape): number {
  return 1 + shape.degree + Math.ceil(shape.degree / 4);
}

export function draftBytes(shape: GraphShape): number {
  return PackedVectors.bytes(shape, shape.slots) + shape.slots * (4 * listWords(shape) + 1 + 4);
}

/** On Node 20 a typed array has at most 2^32 elements, and these two have elements of 4 bytes. */
export function draftFitsItsArrays(shape: GraphShape): boolean {
  return Math.max(PackedVectors.bytes(shape, shape.slots) / 4, shape.slots * listWords(shape)) < 2 ** 32;
}

export function allocateDraft(shape: GraphShape): DraftMemory {
  return {
    shape,
    vectors: new SharedArrayBuffer(PackedVectors.bytes(shape, shape.slots)),
    lists: new SharedArrayBuffer(4 * shape.slots * listWords(shape)),
    states: new SharedArrayBuffer(shape.slots),
    order: new SharedArrayBuffer(4 * shape.slots),
  };
}

/** One thread's view of a graph under construction. There are no locks: a step gives each list to one thread. */
export class DraftGraph {
  readonly shape: GraphShape;
  readonly vectors: PackedVectors;
  /** For each slot, `stride` words: the number of its edges, then the edges. */
  readonly lists: Uint32Array;
  readonly stride: number;
  readonly states: Uint8Array;
  readonly order: Uint32Array;
  readonly pruner: RobustPrune;

  constructor(memory: DraftMemory) {
    const { shape } = memory;
    this.shape = shape;
    this.vectors = new PackedVectors(shape, memory.vectors);
    this.lists = new Uint32Array(memory.lists);
    this.stride = listWords(shape);
    this.states = new Uint8Array(memory.states);
    this.order = new Uint32Array(memory.order);
    this.pruner = new RobustPrune(this.vectors, shape.degree, 2 * Math.max(BUILD_LIST, shape.degree));
  }

  edgesOf(slot: number): Uint32Array {
    const at = slot * this.stride;
    return this.lists.subarray(at + 1, at + 1 + this.lists[at]);
  }

  setEdges(slot: number, edges: Uint32Array, count: number): void {
    const at = slot * this.stride;
    this.lists[at] = count;
    for (let edge = 0; edge < count; edge++) this.lists[at + 1 + edge] = edges[edge];
  }

  /** Takes edges from outside, but no padding, no edge to the node itself and none to a slot that does not exist. */
  importEdges(slot: number, edges: Uint32Array): void {
    const { lists, shape } = this;
    const at = slot * this.stride;
    let count = 0;
    for (let edge = 0; edge < edges.length && count < shape.degree; edge++) {
      if (edges[edge] < shape.slots && edges[edge] !== slot) lists[at + ++count] = edges[edge];
    }
    lists[at] = count;
  }

  addEdge(from: number, to: number): void {
    const at = from * this.stride;
    const count = ++this.lists[at];
    this.lists[at + count] = to;
    if (count === this.stride - 1) this.trim(from);
  }

  /** Brings a list back within the degree. */
  trim(slot: number): void {
    const count = this.lists[slot * this.stride];
    if (count <= this.shape.degree) return;
    this.pruner.offerAll(slot, this.edgesOf(slot), count);
    this.chooseEdges(slot);
  }

  /** Gives a node the edges that RobustPrune chooses among those offered to `pruner`. */
  chooseEdges(slot: number): void {
    this.setEdges(slot, this.pruner.chosen, this.pruner.choose());
  }

  /** Rewrites the trimmed lists, where they lie, as `degree` edges a slot, padded. That ends the draft. */
  flatten(): void {
    const { lists, stride } = this;
    const { slots, degree } = this.shape;
    for (let slot = 0; slot < slots; slot++) {
      const count = lists[slot * stride];
      for (let edge = 0; edge < degree; edge++) {
        lists[slot * degree + edge] = edge < count ? lists[slot * stride + 1 + edge] : NO_BLOCK;
      }
    }
  }
}
