// Chooses the cell of each new record, and decides when the records have drifted so far that one founds a cell.
//
// A hint's error grows with the record's distance from its centre. So a new topic needs a centre of its own, soon, and
// at its middle. Four things found one:
// - A record lies beyond the reach of its nearest cell. It becomes a centre itself.
// - So does one that is much nearer to other recent records than to its cell, as when many small topics come mixed.
// - The last records of a cell lie to one side of it. Their mean becomes a centre. The first such mean is of a handful
//   of records, and the same rule then replaces it with a better one.
// - A cell is crowded. The mean of its last records, which is a little off its centre, splits it.
// The fewer spare cells are left, the more it takes.
import type { CellFinder } from './cell-finder.js';
import type { Coder } from './coder.js';
import { type Cell, cellOf, conclude, fingerprintOf, LESSON_KINDS, Lesson } from './lessons.js';
import { type Model, NO_GROUP } from './model.js';
import type { RecentPoints } from './recent-points.js';
import { partBytes } from './shape.js';
import { Tally } from './tally.js';

/** What `Tally.add` must return to show a drift. It takes this many records at the least. */
const CONVINCING = 4.9;
/** A tally of this many records starts again unless they agree, so that it stays quick to notice a new topic. */
const TRIAL_RECORDS = 12;
const MOST_TALLY_RECORDS = 96;
/** The mean cosine between residuals that counts as agreement, with all spares left and with none. */
const AGREEMENT = { least: 0.07, most: 0.9 };
/** The shares of the spares that may be gone before far records, and crowds, no longer found cells. */
const FAR_SHARE = 0.2;
const CROWD_SHARE = 0.75;
/** A crowded cell has this many times the rows of an average one, and no fewer than the least. */
const CROWDED = { times: 3, leastRows: 512 };
/** The same, while more cells are empty than were meant to be spare, as when training had few records to go on. */
const CROWDED_WITH_ROOM = { times: 1, leastRows: 64 };
/** A crowded cell is split by the mean of this many records. */
const SPLITTING_RECORDS = 40;
/** A record's companions are nearer to it than this share of the way to its centre. It needs more as the spares go. */
const COMPANIONS = { nearness: 0.65, least: 2, most: 12 };
/** The nearest cell may have been moved by this very draft, so a few more are found. */
const CHOICES = 4;

/** A batch of inserts, each of which sees what those before it will teach the model. It changes only its own copies. */
export class InsertDraft {
  private readonly touched = new Map<number, Cell>();
  private readonly addedRows = new Map<number, number>();
  private readonly founded: number[] = [];
  private foundedCentres = new Float32Array(0);
  private foundedPlaces = new Uint32Array(0);
  private emptyCells = 0;

  constructor(
    private readonly model: Model,
    private readonly coder: Coder,
    private readonly finder: CellFinder,
    /** The rows of each cell. */
    private readonly sizes: Uint32Array,
    /** A copy, to which it adds. */
    private readonly recent: RecentPoints,
  ) {
    for (let cell = 0; cell < sizes.length; cell++) this.emptyCells += Number(sizes[cell] === 0);
  }

  /** Writes the part of a vector at `offset`. Padding costs about the same work, but leaves no trace. */
  insert(vector: Uint8Array, isPadding: boolean, parts: Uint8Array, offset: number): void {
    const point = this.coder.pointAt(vector, 0);
    const fingerprint = fingerprintOf(vector);
    const { parent, distance } = this.nearest(point);
    const companions = this.recent.countWithin(this.coder.kernels, point, COMPANIONS.nearness * distance);
    if (isPadding) {
      const { centre, tally } = this.copyOf(parent);
      tally.add(point, centre);
      this.coder.writePart(point, centre, parent, Lesson.none, new Uint8Array(partBytes(this.model.shape)), 0);
      return;
    }
    this.addRows(parent, 1);
    // Copies of one vector stay in one cell, where they have the same hint, and so keep the order of their slots.
    const isCopy = this.cell(parent).tally.fingerprint === fingerprint;
    const kind = isCopy ? Lesson.none : this.judge(parent, point, distance, companions);
    if (!isCopy) this.recent.add(point);
    const founded = conclude(kind, this.cell(parent), point);
    const cell = founded ? this.found(founded, parent) : parent;
    const { centre, tally } = this.cell(cell);
    tally.fingerprint = fingerprint;
    this.coder.writePart(point, centre, cell, kind + LESSON_KINDS * parent, parts, offset);
  }

  /** Adds the point to its parent's tally, unless it founds a cell alone, and says what follows. */
  private judge(parent: number, point: Float32Array, distance: number, companions: number): number {
    const { centre, reach, tally } = this.cell(parent);
    const spent = Math.max(0, 1 - this.emptyCells / this.model.shape.spares);
    if (distance > reach && spent < FAR_SHARE) return Lesson.foundAtRecord;
    const enough = COMPANIONS.least + Math.floor((COMPANIONS.most - COMPANIONS.least) * spent ** 3);
    if (companions >= enough && spent < 1) return Lesson.foundAtRecord;
    const evidence = tally.add(point, centre);
    const needed = AGREEMENT.least + (AGREEMENT.most - AGREEMENT.least) * spent ** 2;
    const agree = evidence - 1 >= needed * (tally.count - 1);
    if (agree && evidence >= CONVINCING && spent < 1) return Lesson.foundAtMean;
    if (evidence > 0 && spent < CROWD_SHARE && this.isCrowded(parent)) {
      return tally.count < SPLITTING_RECORDS ? Lesson.join : Lesson.foundAtMean;
    }
    return tally.count < (agree ? MOST_TALLY_RECORDS : TRIAL_RECORDS) ? Lesson.join : Lesson.restart;
  }

  private isCrowded(cell: number): boolean {
    const { records, cells, spares } = this.model.shape;
    const { times, leastRows } = this.emptyCells > spares ? CROWDED_WITH_ROOM : CROWDED;
    const crowd = Math.max(leastRows, (times * records) / (cells - spares));
    return this.rowsOf(cell) >= crowd && this.cell(cell).tally.arrivals >= crowd / CROWDED.times;
  }

  private nearest(point: Float32Array): { parent: number; distance: number } {
    const { finder, founded } = this;
    const { found, scores } = finder;
    const count = finder.nearest(point, Math.min(CHOICES, found.length));
    let rank = 0;
    while (rank < count && founded.includes(found[rank])) rank++;
    const old = { parent: found[rank], distance: rank < count ? Math.sqrt(scores[rank]) : Infinity };
    if (founded.length === 0) return old;
    this.coder.kernels.nearestCentres(
      0,
      point,
      this.foundedCentres,
      this.foundedPlaces,
      founded.length,
      1,
      found,
      scores,
    );
    const distance = Math.sqrt(scores[0]);
    return distance < old.distance ? { parent: founded[found[0]], distance } : old;
  }

  /** Takes a spare cell for the record that `parent` was to have. */
  private found({ centre, reach }: Omit<Cell, 'tally'>, parent: number): number {
    const cell = this.spareCell();
    this.addRows(parent, -1);
    this.addRows(cell, 1);
    this.touched.set(cell, { centre, reach, tally: new Tally(new Uint8Array(Tally.bytesFor(centre.length))) });
    const place = this.founded.push(cell) - 1;
    if (place === this.foundedPlaces.length) {
      const earlier = this.foundedCentres;
      this.foundedPlaces = Uint32Array.from({ length: 2 * place + 1 }, (_, index) => index);
      this.foundedCentres = new Float32Array(this.foundedPlaces.length * centre.length);
      this.foundedCentres.set(earlier);
    }
    this.foundedCentres.set(centre, place * centre.length);
    return cell;
  }

  /** A cell that never had a centre, or else one whose records have all gone. */
  private spareCell(): number {
    const { groupOf } = this.model;
    const unused = groupOf.findIndex((group, cell) => group === NO_GROUP && this.rowsOf(cell) === 0);
    return unused >= 0 ? unused : this.sizes.findIndex((size, cell) => size === 0 && this.rowsOf(cell) === 0);
  }

  private rowsOf(cell: number): number {
    return this.sizes[cell] + (this.addedRows.get(cell) ?? 0);
  }

  private addRows(cell: number, rows: number): void {
    const before = this.rowsOf(cell);
    this.addedRows.set(cell, before + rows - this.sizes[cell]);
    this.emptyCells += Number(before + rows === 0) - Number(before === 0);
  }

  private cell(cell: number): Cell {
    const copy = this.touched.get(cell) ?? this.copyOf(cell);
    this.touched.set(cell, copy);
    return copy;
  }

  private copyOf(cell: number): Cell {
    const stored = cellOf(this.model, cell);
    return { ...stored, tally: new Tally(stored.tally.bytes.slice()) };
  }
}
