import { cellKernels } from '../../kernels/cells.js';
import { lowestOf } from '../heap.js';
import { membersBy } from './members.js';
import { type Model, NO_GROUP } from './model.js';
import type { CellShape } from './shape.js';

/** A record's cell is the nearest among the cells of this many groups, or more if they have few cells. */
const PLACING_GROUPS = 5;
const LEAST_PLACING_CELLS = 64;
/** By how much of a cell's reach its best dot product is expected to beat its centre's. */
const HOPE = 0.15;

/** Finds the cells near a point without measuring them all: first the nearest groups, and then the cells of those. */
export class CellFinder {
  /** What the last call found, nearest first. */
  readonly found: Uint32Array;
  readonly scores: Float64Array;
  private readonly kernels = cellKernels();
  private readonly everyGroup: Uint32Array;
  private readonly nearGroups: Uint32Array;
  private readonly listed: Uint32Array;
  private cellsByGroup: Uint32Array[] | undefined;

  constructor(private readonly model: Model) {
    const { groups, cells } = model.shape;
    this.found = new Uint32Array(cells);
    this.scores = new Float64Array(cells);
    this.everyGroup = Uint32Array.from({ length: groups }, (_, group) => group);
    this.nearGroups = new Uint32Array(groups);
    this.listed = new Uint32Array(cells);
  }

  static bytesFor({ groups, cells }: CellShape): number {
    return 8 * groups + 20 * cells;
  }

  /** Call it when a cell has been founded. */
  forgetGroups(): void {
    this.cellsByGroup = undefined;
  }

  /** The group nearest to a point, as the model numbers them. */
  groupFor(point: Float32Array): number {
    this.rankGroups(0, point, 1);
    return this.nearGroups[0] + 1;
  }

  /** Finds up to `keep` cells for a record, with their squared distances, and returns their number. */
  nearest(point: Float32Array, keep: number): number {
    const count = this.listNear(point, 2 * PLACING_GROUPS) || this.listNear(point, this.nearGroups.length);
    return this.rankCells(0, point, count, keep);
  }

  /**
   * Yields every cell that has rows, in batches that are each in order. A batch is the cells of the next nearest groups,
   * which hold `batchRows` rows or more.
   */
  *batches(dot: number, point: Float32Array, sizes: Uint32Array, batchRows: number): Generator<Uint32Array, void> {
    const { nearGroups, listed } = this;
    this.rankGroups(dot, point, nearGroups.length);
    for (let rank = 0; rank < nearGroups.length; ) {
      let count = 0;
      for (let rows = 0; rows < batchRows && rank < nearGroups.length; rank++) {
        for (const cell of this.cellsOf(nearGroups[rank])) {
          rows += sizes[cell];
          if (sizes[cell] > 0) listed[count++] = cell;
        }
      }
      if (count === 0) continue;
      const cells = this.found.subarray(0, this.rankCells(dot, point, count, count));
      yield dot ? this.favouringWide(cells) : cells;
    }
  }

  /** The best dot product in a cell beats that of its centre by more, the wider the cell is. Queries have length 1. */
  private favouringWide(cells: Uint32Array): Uint32Array {
    const { reach } = this.model;
    const hopes = this.scores.subarray(0, cells.length).map((score, rank) => score - HOPE * reach[cells[rank]]);
    return lowestOf(hopes, cells.length, cells.length).items.map((rank) => cells[rank]);
  }

  private listNear(point: Float32Array, mostGroups: number): number {
    const ranked = this.rankGroups(0, point, Math.min(mostGroups, this.nearGroups.length));
    let count = 0;
    for (let rank = 0; rank < ranked && (rank < PLACING_GROUPS || count < LEAST_PLACING_CELLS); rank++) {
      const cells = this.cellsOf(this.nearGroups[rank]);
      this.listed.set(cells, count);
      count += cells.length;
    }
    return count;
  }

  private cellsOf(group: number): Uint32Array {
    this.cellsByGroup ??= membersBy(this.model.groupOf, this.everyGroup.length + 1).slice(NO_GROUP + 1);
    return this.cellsByGroup[group];
  }

  private rankGroups(dot: number, point: Float32Array, keep: number): number {
    const { model, everyGroup: all } = this;
    return this.kernels.nearestCentres(
      dot,
      point,
      model.groupCentres,
      all,
      all.length,
      keep,
      this.nearGroups,
      this.scores,
    );
  }

  private rankCells(dot: number, point: Float32Array, count: number, keep: number): number {
    return this.kernels.nearestCentres(
      dot,
      point,
      this.model.centres,
      this.listed,
      count,
      keep,
      this.found,
      this.scores,
    );
  }
}
