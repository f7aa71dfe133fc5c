// Vamana, in ParlayANN's batches. First every node of a batch finds its edges in the graph as it was before the batch,
// which no one changes meanwhile. Then the reverse edges are added, each target by one thread. Neither needs a lock.
import { BUILD_LIST, type DraftGraph } from './draft-graph.js';

/** Nodes expanded for one call of the distance kernel. */
const EXPANDED_AT_ONCE = 4;
/** Marks a node of the list whose edges have been followed. Slots stay below it. */
const EXPANDED = 1 << 31;

/** Finds the edges of new nodes, by a greedy search and RobustPrune. */
export class Linker {
  private readonly graph: DraftGraph;
  /** The best nodes so far, nearest first. */
  private readonly listSlots: Int32Array;
  private readonly listDistances: Float64Array;
  private listSize = 0;
  /** No node before this place in the list is left to expand. */
  private cursor = 0;
  /** One bit a slot, and the words of it that the search at hand may have set. */
  private readonly seen: Int32Array;
  private touched = new Int32Array(1 << 14);
  private touchedCount = 0;
  private readonly expanding = new Uint32Array(EXPANDED_AT_ONCE);
  private readonly edgeCounts = new Uint32Array(EXPANDED_AT_ONCE);
  private readonly met: Uint32Array;
  private readonly metDistances: Float64Array;

  constructor(graph: DraftGraph) {
    const listLength = Math.max(BUILD_LIST, graph.shape.degree);
    this.graph = graph;
    this.listSlots = new Int32Array(listLength);
    this.listDistances = new Float64Array(listLength);
    this.seen = new Int32Array(Math.ceil(graph.shape.slots / 32));
    this.met = new Uint32Array(EXPANDED_AT_ONCE * graph.stride);
    this.metDistances = new Float64Array(this.met.length);
  }

  link(node: number, start: number): void {
    this.listSize = 0;
    this.met[0] = start;
    this.seen[start >>> 5] |= 1 << start;
    this.measure(node, 1);
    // Far from the node, only the best candidate is worth following.
    for (let width = 1, taken = this.takeBest(width); taken > 0; taken = this.takeBest(width)) {
      this.measure(node, this.meetNeighbours(taken));
      if (this.cursor > 0) width = EXPANDED_AT_ONCE;
    }
    for (let index = 0; index < this.touchedCount; index++) this.seen[this.touched[index]] = 0;
    this.touchedCount = 0;
    this.graph.chooseEdges(node);
  }

  /** Takes the best nodes not yet expanded, each of which is a candidate for an edge. */
  private takeBest(most: number): number {
    const { listSlots, listSize } = this;
    let taken = 0;
    let at = this.cursor;
    for (; at < listSize && taken < most; at++) {
      if (listSlots[at] & EXPANDED) continue;
      this.expanding[taken++] = listSlots[at];
      this.graph.pruner.offer(listSlots[at], this.listDistances[at]);
      listSlots[at] |= EXPANDED;
    }
    this.cursor = at;
    return taken;
  }

  private meetNeighbours(taken: number): number {
    const { lists, stride } = this.graph;
    const { seen, met, expanding, edgeCounts } = this;
    // Reading all the counts first lets the cache misses of the lists overlap.
    for (let index = 0; index < taken; index++) edgeCounts[index] = lists[expanding[index] * stride];
    let count = 0;
    for (let index = 0; index < taken; index++) {
      const first = expanding[index] * stride + 1;
      for (let at = first, end = first + edgeCounts[index]; at < end; at++) {
        // No branch, since whether a node was seen cannot be predicted.
        const slot = lists[at];
        const word = seen[slot >>> 5];
        met[count] = slot;
        count += (~word >>> slot) & 1;
        seen[slot >>> 5] = word | (1 << slot);
      }
    }
    return count;
  }

  private measure(node: number, count: number): void {
    const { met, metDistances, listDistances } = this;
    this.graph.vectors.distances(node, met, count, metDistances);
    if (this.touchedCount + count > this.touched.length) this.growTouched();
    const { touched, touchedCount } = this;
    const last = listDistances.length - 1;
    const bound = this.listSize > last ? listDistances[last] : Infinity;
    let near = 0;
    for (let index = 0; index < count; index++) {
      const slot = met[index];
      const distance = metDistances[index];
      touched[touchedCount + index] = slot >>> 5;
      met[near] = slot;
      metDistances[near] = distance;
      near += +(distance < bound);
    }
    this.touchedCount += count;
    sortByDistance(met, metDistances, near);
    this.merge(near);
  }

  /** Merges the sorted nodes just met into the list, from the back, so that each entry moves once. */
  private merge(count: number): void {
    const { met, metDistances, listSlots, listDistances } = this;
    const capacity = listSlots.length;
    let from = this.listSize - 1;
    for (let index = count - 1; index >= 0; index--) {
      const distance = metDistances[index];
      for (; from >= 0 && listDistances[from] > distance; from--) {
        if (from + index + 1 >= capacity) continue;
        listSlots[from + index + 1] = listSlots[from];
        listDistances[from + index + 1] = listDistances[from];
      }
      if (from + index + 1 >= capacity) continue;
      listSlots[from + index + 1] = met[index];
      listDistances[from + index + 1] = distance;
    }
    this.listSize = Math.min(capacity, this.listSize + count);
    this.cursor = Math.min(this.cursor, from + 1);
  }

  private growTouched(): void {
    const longer = new Int32Array(2 * this.touched.length);
    longer.set(this.touched);
    this.touched = longer;
  }
}

/** An insertion sort: there are seldom more than a few. */
function sortByDistance(slots: Uint32Array, distances: Float64Array, count: number): void {
  for (let next = 1; next < count; next++) {
    const slot = slots[next];
    const distance = distances[next];
    let at = next;
    for (; at > 0 && distances[at - 1] > distance; at--) {
      slots[at] = slots[at - 1];
      distances[at] = distances[at - 1];
    }
    slots[at] = slot;
    distances[at] = distance;
  }
}

/** Adds the reverse of each edge of `batch` whose target falls to this `part` of the threads. */
export function addReverseEdges(graph: DraftGraph, batch: Uint32Array, part: number, parts: number): void {
  const { lists, stride } = graph;
  for (const node of batch) {
    const first = node * stride + 1;
    for (let at = first, end = first + lists[first - 1]; at < end; at++) {
      // Runs of slots, so that two threads seldom write to one cache line.
      if ((lists[at] >>> 4) % parts === part) graph.addEdge(lists[at], node);
    }
  }
}
