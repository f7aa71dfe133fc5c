import { type Ranking, Shortlist } from '../heap.js';
import type { PackedVectors } from './packed-vectors.js';

/** DiskANN's slack, which it applies to squared distances, as here. */
const ALPHA = 1.2;

/**
 * RobustPrune (Appendix C): chooses a node's edges among candidates, nearest first, and drops p' when some chosen p has
 * α·d(p, p') <= d(node, p'). As in DiskANN, a first pass with α = 1 comes before the pass with slack, so that near
 * candidates cannot crowd out the long edges.
 */
export class RobustPrune {
  /** The result of `choose`, at the front. */
  readonly chosen: Uint32Array;
  private readonly vectors: PackedVectors;
  private readonly offered: Shortlist;
  private readonly sorted: Ranking;
  /** For each sorted candidate, the distance to the nearest chosen node that comes before it; 0 once it is chosen. */
  private readonly cover: Float64Array;
  /** The rows of the candidates that are still in the running, and their ranks. */
  private readonly openRows: Uint32Array;
  private readonly openRanks: Uint32Array;
  private readonly distances: Float64Array;
  private open = 0;

  /** Of more than `mostCandidates`, the farthest are ignored. */
  constructor(vectors: PackedVectors, degree: number, mostCandidates: number) {
    this.vectors = vectors;
    this.chosen = new Uint32Array(degree);
    this.offered = new Shortlist(mostCandidates);
    this.sorted = { items: new Uint32Array(mostCandidates), scores: new Float64Array(mostCandidates) };
    this.cover = new Float64Array(mostCandidates);
    this.openRows = new Uint32Array(mostCandidates);
    this.openRanks = new Uint32Array(mostCandidates);
    this.distances = new Float64Array(mostCandidates);
  }

  offer(row: number, distance: number): void {
    this.offered.offer(row, distance);
  }

  /** Measures and offers candidates for the edges of `node`. */
  offerAll(node: number, rows: Uint32Array, count: number): void {
    const { distances } = this;
    for (let first = 0; first < count; first += distances.length) {
      const taken = Math.min(distances.length, count - first);
      this.vectors.distances(node, first === 0 ? rows : rows.subarray(first), taken, distances);
      for (let index = 0; index < taken; index++) this.offered.offer(rows[first + index], distances[index]);
    }
  }

  /** Chooses among the candidates offered since the last call, and returns how many it chose. */
  choose(): number {
    const count = this.offered.drainInto(this.sorted);
    this.cover.fill(Infinity, 0, count);
    return this.pass(ALPHA, count, this.pass(1, count, 0));
  }

  private pass(alpha: number, count: number, chosenBefore: number): number {
    const { chosen, cover, openRows, openRanks } = this;
    const { items, scores } = this.sorted;
    // Farthest first, so that the candidates after the one at hand are always the front of the arrays.
    this.open = 0;
    for (let rank = count - 1; rank >= 0; rank--) {
      openRows[this.open] = items[rank];
      openRanks[this.open] = rank;
      this.open += +(ALPHA * cover[rank] > scores[rank]);
    }
    let chosenCount = chosenBefore;
    while (this.open > 0 && chosenCount < chosen.length) {
      const rank = openRanks[--this.open];
      if (alpha * cover[rank] <= scores[rank]) continue;
      cover[rank] = 0;
      chosen[chosenCount++] = items[rank];
      if (this.open > 0 && chosenCount < chosen.length) this.dropCovered(items[rank]);
    }
    return chosenCount;
  }

  private dropCovered(row: number): void {
    const { cover, openRows, openRanks, distances, open } = this;
    const { scores } = this.sorted;
    this.vectors.distances(row, openRows, open, distances);
    let kept = 0;
    for (let index = 0; index < open; index++) {
      const rank = openRanks[index];
      const nearest = Math.min(cover[rank], distances[index]);
      cover[rank] = nearest;
      openRows[kept] = openRows[index];
      openRanks[kept] = rank;
      kept += +(ALPHA * nearest > scores[rank]);
    }
    this.open = kept;
  }
}
