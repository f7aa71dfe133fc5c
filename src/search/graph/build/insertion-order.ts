import { NO_BLOCK } from '../../../oram/block-store.js';
import { seededRandom, shuffle } from '../../training/seeded-random.js';
import { DEAD, type DraftGraph, LINKED, UNLINKED } from './draft-graph.js';

/** How many nodes stand for the data when the medoid is sought. */
const MEDOID_SAMPLE = 64;
const MEDOID_CANDIDATES = 4096;
/** A batch is cut into this many groups of near nodes, and each group into as many again. */
const PIVOTS = 32;

export interface InsertionOrder {
  /** The node that every search starts from, or `NO_BLOCK` if the graph is empty. */
  start: number;
  /** How many nodes wait at the front of `graph.order`. */
  count: number;
}

/** Clears away the dead, once the repair has used them, then picks the start node and shuffles the unlinked ones. */
export function planInsertions(graph: DraftGraph): InsertionOrder {
  const { states, lists, stride, order } = graph;
  for (let slot = 0; slot < states.length; slot++) {
    states[slot] &= ~DEAD;
    if (states[slot] !== LINKED) lists[slot * stride] = 0;
  }
  const collect = (wanted: (slot: number) => boolean): Uint32Array => {
    let count = 0;
    for (let slot = 0; slot < states.length; slot++) if (wanted(slot)) order[count++] = slot;
    shuffle(order.subarray(0, count), seededRandom(3));
    return order.subarray(0, count);
  };
  let start = findMedoid(
    graph,
    collect((slot) => lists[slot * stride] > 0),
  );
  if (start === NO_BLOCK) {
    // No edge exists, so there is no graph to add to.
    const live = collect((slot) => states[slot] !== 0);
    for (const slot of live) states[slot] = UNLINKED;
    start = findMedoid(graph, live);
  }
  return { start, count: collect((slot) => states[slot] === UNLINKED && slot !== start).length };
}

/** Among some of the shuffled `nodes`, the one with the least median distance to a sample of them. */
function findMedoid(graph: DraftGraph, nodes: Uint32Array): number {
  const distances = new Float64Array(Math.min(nodes.length, MEDOID_SAMPLE));
  let medoid = NO_BLOCK;
  let least = Infinity;
  for (const node of nodes.subarray(-MEDOID_CANDIDATES)) {
    graph.vectors.distances(node, nodes, distances.length, distances);
    const median = distances.sort()[distances.length >> 1];
    if (median < least) [medoid, least] = [node, median];
  }
  return medoid;
}

/**
 * Puts near nodes of a shuffled batch side by side. Order within a batch does not affect the edges that its nodes find,
 * but searches that follow one another then find much of what they read in the processor's cache.
 */
export function groupByNearness(graph: DraftGraph, batch: Uint32Array, levels = 3): void {
  if (levels === 0 || batch.length < 2 * PIVOTS) return;
  const pivots = batch.slice(0, PIVOTS);
  const groups = Array.from(pivots, (): number[] => []);
  const distances = new Float64Array(PIVOTS);
  for (const node of batch) {
    graph.vectors.distances(node, pivots, PIVOTS, distances);
    let nearest = 0;
    for (let pivot = 1; pivot < PIVOTS; pivot++) if (distances[pivot] < distances[nearest]) nearest = pivot;
    groups[nearest].push(node);
  }
  let at = 0;
  for (const group of groups) {
    batch.set(group, at);
    groupByNearness(graph, batch.subarray(at, at + group.length), levels - 1);
    at += group.length;
  }
}
