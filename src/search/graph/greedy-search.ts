// Algorithm 1 of the paper: traverse and prune. Its last phase, which every index shares, is in ../refine.ts.
// Each phase reads a number of blocks that the effort alone fixes. One that runs out of nodes pads its reads, because
// stopping early would show how many records match.

import { allowFor } from '../../clock/costs.js';
import { type BlockStore, NO_BLOCK } from '../../oram/block-store.js';
import type { Bitset } from '../../slots/bitset.js';
import { Heap, Shortlist } from '../heap.js';
import type { HintScorer } from './hint-scorer.js';
import { scanCells } from './scan.js';

/** One query's way through the graph. Every traversal block that it reads must start with the node's edges. */
export class Walk {
  /** The nodes read so far, in order. */
  readonly visited: number[] = [];
  private readonly scorer: HintScorer;
  private readonly allowed: Bitset;
  /** The paper's candidate list. A node that is not among the best L when it is met can never get its turn. */
  private readonly best: Shortlist;
  private readonly unvisited: Heap;
  private readonly listed = new Set<number>();
  private readonly neighbours: Uint32Array;
  private readonly scores: Float64Array;
  private nextStray = 0;

  constructor(scorer: HintScorer, allowed: Bitset, candidates: number) {
    const { shape, startSlot } = scorer.quantizers;
    this.scorer = scorer;
    this.allowed = allowed;
    this.best = new Shortlist(candidates);
    this.unvisited = new Heap(2 * candidates);
    this.neighbours = new Uint32Array(shape.degree);
    this.scores = new Float64Array(shape.degree);
    if (shape.cells > 0) {
      const { items, scores } = scanCells(scorer, allowed, candidates);
      for (let rank = 0; rank < items.length; rank++) this.meet(items[rank], scores[rank]);
      // The scan leaves a walk short of nodes only when there are no more.
      this.nextStray = allowed.size;
    } else if (allowed.has(startSlot)) {
      this.meetAlone(startSlot);
    }
  }

  /** The best node not yet read, or `NO_BLOCK`. */
  takeNext(): number {
    this.restartIfStranded();
    if (this.unvisited.size === 0) return NO_BLOCK;
    const slot = this.unvisited.pop();
    this.visited.push(slot);
    return slot;
  }

  /** Scores the neighbours in the block at `offset` by their traversal hints. */
  expand(blocks: DataView, offset: number): void {
    const { allowed, neighbours, scores } = this;
    let count = 0;
    for (let edge = 0; edge < neighbours.length; edge++) {
      const slot = blocks.getUint32(offset + 4 * edge, true);
      if (allowed.has(slot)) neighbours[count++] = slot;
    }
    this.scorer.score(neighbours, count, scores);
    for (let index = 0; index < count; index++) this.meet(neighbours[index], scores[index]);
  }

  private meet(slot: number, score: number): void {
    if (!this.best.accepts(slot, score) || this.listed.has(slot)) return;
    this.listed.add(slot);
    this.best.offer(slot, score);
    this.unvisited.push(slot, score);
  }

  private meetAlone(slot: number): void {
    this.neighbours[0] = slot;
    this.scorer.score(this.neighbours, 1, this.scores);
    this.meet(slot, this.scores[0]);
  }

  /** With no scan a walk can run out of nodes. It then reads any allowed one, so that it still gets `k` hits. */
  private restartIfStranded(): void {
    for (; this.unvisited.size === 0 && this.nextStray < this.allowed.size; this.nextStray++) {
      if (this.allowed.has(this.nextStray)) this.meetAlone(this.nextStray);
    }
  }
}

/** The nodes that a walk read, and their blocks in the same order. */
export interface Visited {
  slots: Uint32Array;
  blocks: Uint8Array;
}

/** Phase 1: exactly `candidates` reads for each walk, `beam` of them a round. The walks share their rounds. */
export async function traverse(store: BlockStore, walks: Walk[], candidates: number, beam: number): Promise<Visited[]> {
  const { blockBytes } = store;
  const kept = walks.map(() => new Uint8Array(candidates * blockBytes));
  for (let done = 0; done < candidates; done += beam) {
    const width = Math.min(beam, candidates - done);
    const starts = walks.map((walk) => walk.visited.length * blockBytes);
    // Padding comes last in a round, so the next round's blocks take its place.
    await Promise.all(
      walks.map((walk, index) => {
        const addresses = new Uint32Array(width);
        for (let at = 0; at < width; at++) addresses[at] = walk.takeNext();
        return store.read(addresses, kept[index].subarray(starts[index]));
      }),
    );
    const isLast = done + width === candidates;
    // After the last round, all that was read is pruned.
    allowFor('walkedByte', walks.length * (isLast ? candidates : width) * blockBytes);
    if (isLast) break;
    walks.forEach((walk, index) => {
      const view = new DataView(kept[index].buffer);
      for (let at = starts[index]; at < walk.visited.length * blockBytes; at += blockBytes) walk.expand(view, at);
    });
  }
  return walks.map((walk, index) => ({ slots: Uint32Array.from(walk.visited), blocks: kept[index] }));
}

/**
 * Phase 2: the best `rerank` visited nodes by their pruning hints, which came with their edges. No reads.
 *
 * The first few vectors of a tight topic arrive before it has a cell, so their hints are too coarse to compete with those
 * of the rest. Such nodes get up to half of the places beyond `k`.
 */
export function prune(scorer: HintScorer, visited: Visited, { k, rerank }: { k: number; rerank: number }): Uint32Array {
  const scores = scorer.scoreFinely(visited.slots, visited.blocks);
  const blurred = new Shortlist(Math.floor((rerank - k) / 2));
  for (const [index, slot] of visited.slots.entries()) {
    if (scorer.isBlurred(slot, scores[index])) blurred.offer(index, scores[index]);
  }
  for (const index of blurred.drain().items) scores[index] = -Infinity;
  const best = new Shortlist(rerank);
  for (const [index, slot] of visited.slots.entries()) best.offer(slot, scores[index]);
  return best.drain().items;
}
