import { DEAD, type DraftGraph, LINKED } from './draft-graph.js';

/**
 * Appendix C's repair, for the linked nodes from `first` to `end`: a node with dead neighbours chooses anew among its
 * live neighbours and those of the dead ones. Afterwards each of its edges leads to a linked node, once.
 */
export function repair(graph: DraftGraph, first: number, end: number): void {
  const { states, shape } = graph;
  const candidates = new Uint32Array(shape.degree * (shape.degree + 1));
  /** For each slot, whether it is among the candidates. */
  const taken = new Uint8Array(shape.slots);
  let count = 0;
  const takeLinked = (edges: Uint32Array, node: number): void => {
    for (let edge = 0; edge < edges.length; edge++) {
      const slot = edges[edge];
      if (!(states[slot] & LINKED) || taken[slot] || slot === node) continue;
      taken[slot] = 1;
      candidates[count++] = slot;
    }
  };
  for (let node = first; node < end; node++) {
    if (!(states[node] & LINKED)) continue;
    const edges = graph.edgesOf(node);
    count = 0;
    takeLinked(edges, node);
    for (let edge = 0; edge < edges.length; edge++) {
      if (states[edges[edge]] & DEAD) takeLinked(graph.edgesOf(edges[edge]), node);
    }
    for (let index = 0; index < count; index++) taken[candidates[index]] = 0;
    if (count <= shape.degree) {
      graph.setEdges(node, candidates, count);
    } else {
      graph.pruner.offerAll(node, candidates, count);
      graph.chooseEdges(node);
    }
  }
}
