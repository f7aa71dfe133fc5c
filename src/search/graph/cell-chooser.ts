// Which cell an inserted vector joins, and when it founds a spare one. Both rules look at projections: how far another
// residual of the same cell reaches along this vector's residual, which counts as 1. In a cell that suits its members,
// nearly all projections are close to 0.
//
// - A crowd has projections close to 1: a tight topic far from the centre. The vector itself becomes a centre.
// - Companions lean its way: the centre is off to one side of them. Their mean becomes a centre. Only vectors that
//   training did not foresee count, so that ordinary inserts leave the spare cells alone.
//
// Both ask for more as the spare cells run out, which keeps the last ones for the topics that need them most.
import { biasOf, decodeHints } from './hint-codec.js';
import type { HintTable } from './hint-table.js';
import type { Quantizers } from './quantizers.js';
import { CODEWORDS, centreCount, hintRowBytes, listCount, SCAN_CHUNK } from './shape.js';

const CROWD = { least: 2, most: 16, tolerance: 0.25 };
const COMPANIONS = { least: 6, most: 128, projection: Number(process.env.CP ?? 0.2) };
/** A vector is compared with this many of its batch on either side. */
const BATCH_REACH = 1024;

export interface Home {
  cell: number;
  centre: Float32Array;
  isSpare: boolean;
  /** Whether the vector is to found this cell, with a centre close to `centre`. */
  isNew: boolean;
}

/** Some members of one list: slots of the index, and places in the batch. */
interface Members {
  slots: number[];
  places: number[];
}

/** Serves one batch, in order. The cells that it founds exist only here until the batch commits. */
export class CellChooser {
  private readonly newCentres: Float32Array[] = [];
  /** The places in the batch that have been coded, by their lists. */
  private readonly filed = new Map<number, number[]>();
  private readonly table: Float32Array;
  private readonly spareDistances: Float64Array;
  private readonly zeroScores: Float64Array;
  private readonly score = new Float64Array(1);

  /** `placed` is the whole batch, in the hint space. */
  constructor(
    private readonly quantizers: Quantizers,
    private readonly hints: HintTable,
    private readonly placed: Float32Array,
  ) {
    const { shape } = quantizers;
    this.table = new Float32Array(CODEWORDS * shape.hintBytes);
    this.spareDistances = new Float64Array(shape.spareCells ?? 0);
    this.zeroScores = new Float64Array(listCount(shape));
  }

  /** The home of the vector at `place` in the batch, given its nearest trained cell. A new one needs `addCentre` next. */
  choose(place: number, trainedCell: number, mayFound: boolean): Home {
    const { cells, spareCells } = this.quantizers.shape;
    const nearest = this.nearest(this.vectorAt(place), trainedCell);
    if (!spareCells) return nearest;
    const used = this.quantizers.founded + this.newCentres.length;
    // It is worked out even where it cannot be used, so that padding takes about as long as a real insert.
    const centre = this.betterCentre(place, nearest, 1 - used / spareCells);
    return centre && mayFound && used < spareCells
      ? { cell: cells + used, centre, isSpare: true, isNew: true }
      : nearest;
  }

  addCentre(centre: Float32Array): void {
    this.newCentres.push(centre);
  }

  file(place: number, list: number): void {
    const places = this.filed.get(list) ?? [];
    places.push(place);
    this.filed.set(list, places);
  }

  private vectorAt(place: number): Float32Array {
    const { dimensions } = this.quantizers.shape;
    return this.placed.subarray(place * dimensions, (place + 1) * dimensions);
  }

  private squaredDistance(left: Float32Array, right: Float32Array): number {
    this.quantizers.kernels.scoreVectors(0, left, right, 1, this.score);
    return this.score[0];
  }

  private nearest(vector: Float32Array, trainedCell: number): Home {
    const { quantizers, spareDistances, newCentres } = this;
    const { kernels, shape, founded } = quantizers;
    kernels.scoreVectors(0, vector, quantizers.spareCentres, spareDistances.length, spareDistances);
    for (const [rank, centre] of newCentres.entries())
      spareDistances[founded + rank] = this.squaredDistance(vector, centre);
    let least = this.squaredDistance(vector, quantizers.centreOf(trainedCell));
    let best = -1;
    for (let spare = 0; spare < founded + newCentres.length; spare++) {
      if (spareDistances[spare] < least) [best, least] = [spare, spareDistances[spare]];
    }
    const cell = best < 0 ? trainedCell : shape.cells + best;
    const centre = best < founded ? quantizers.centreOf(cell) : newCentres[best - founded];
    return { cell, centre, isSpare: best >= 0, isNew: false };
  }

  private betterCentre(place: number, home: Home, shareLeft: number): Float32Array | undefined {
    const vector = this.vectorAt(place);
    const squares = this.squaredDistance(vector, home.centre);
    const plenty = Math.min(1, 2 * shareLeft);
    const tolerance = CROWD.tolerance * plenty;
    // Two residuals of one length, with a projection of 1 - t, are 2t of its square apart.
    let crowd = this.countInBatch(place, 2 * tolerance * squares);
    const companions: Members = { slots: [], places: [] };
    for (let book = 0; book < this.quantizers.books.length; book++) {
      const list = book * centreCount(this.quantizers.shape) + home.cell;
      const isUnforeseen = home.isSpare || book > 0;
      this.forEachProduct(list, book, vector, home.centre, (slot, product) => {
        crowd += Number(Math.abs(product - squares) < tolerance * squares);
        if (isUnforeseen && product > COMPANIONS.projection * squares) companions.slots.push(slot);
      });
      for (const other of this.filed.get(list)?.slice(-BATCH_REACH) ?? []) {
        const member = this.vectorAt(other);
        const product =
          (squares + this.squaredDistance(member, home.centre) - this.squaredDistance(member, vector)) / 2;
        if (isUnforeseen && product > COMPANIONS.projection * squares) companions.places.push(other);
      }
    }
    if (squares === 0) return undefined;
    if (crowd >= Math.min(CROWD.most, CROWD.least / plenty)) return vector;
    const count = companions.slots.length + companions.places.length;
    return count >= COMPANIONS.least / shareLeft ** 2 ? this.meanOf(companions) : undefined;
  }

  /** Later vectors count too, so that the first of a topic founds its cell. */
  private countInBatch(place: number, within: number): number {
    const { kernels, shape } = this.quantizers;
    const first = Math.max(0, place - BATCH_REACH);
    const others = this.placed.subarray(first * shape.dimensions, (place + BATCH_REACH) * shape.dimensions);
    const distances = new Float64Array(others.length / shape.dimensions);
    kernels.scoreVectors(0, this.vectorAt(place), others, distances.length, distances);
    distances[place - first] = Infinity;
    return distances.reduce((count, distance) => count + Number(distance < within), 0);
  }

  /** The dot product of a vector's residual with each hint of a list. A huge list is only sampled. */
  private forEachProduct(
    list: number,
    book: number,
    vector: Float32Array,
    centre: Float32Array,
    visit: (slot: number, product: number) => void,
  ): void {
    const { kernels, shape, books } = this.quantizers;
    const { rows } = this.hints;
    const members = this.hints.membersOf(list);
    const stride = Math.max(1, members.length / SCAN_CHUNK);
    const slots = members.subarray(0, SCAN_CHUNK).map((_, rank) => members[Math.floor(rank * stride)]);
    const scores = new Float64Array(slots.length);
    const residual = vector.map((value, axis) => value - centre[axis]);
    kernels.fillTable(residual, books[book].traversal, shape.hintBytes, 1, this.table);
    kernels.scoreHints(rows, this.table, this.zeroScores, slots, slots.length, scores);
    const headers = new DataView(rows.buffer);
    for (let rank = 0; rank < slots.length; rank++) {
      visit(slots[rank], scores[rank] - biasOf(headers, slots[rank] * hintRowBytes(shape)));
    }
  }

  private meanOf({ slots, places }: Members): Float32Array {
    const { dimensions } = this.quantizers.shape;
    const older = Uint32Array.from(slots.slice(-COMPANIONS.most));
    const newer = places.slice(-COMPANIONS.most);
    const count = older.length + newer.length;
    const vectors = new Float32Array(count * dimensions);
    decodeHints(
      this.quantizers,
      this.hints.gather(older),
      older.length,
      vectors.subarray(0, older.length * dimensions),
    );
    for (const [rank, place] of newer.entries()) vectors.set(this.vectorAt(place), (older.length + rank) * dimensions);
    const sums = new Float64Array(dimensions);
    for (let at = 0; at < vectors.length; at++) sums[at % dimensions] += vectors[at];
    return Float32Array.from(sums, (sum) => sum / count);
  }
}
