import { Breather } from '../../breather.js';
import { allowFor } from '../../clock/costs.js';
import { assert, OnyxError } from '../../errors.js';
import { NO_BLOCK } from '../../oram/block-store.js';
import type { Bitset } from '../../slots/bitset.js';
import { type Effort, type Hits, type Index, type Inserts, type Stores, VECTOR_STORE } from '../index-kind.js';
import { refine } from '../refine.js';
import { CellFinder } from './cell-finder.js';
import { Coder, isZero, readWord } from './coder.js';
import { effortFor } from './effort.js';
import { HintRows, preferLargePages } from './hint-rows.js';
import { InsertDraft } from './insert-draft.js';
import { corruptPart, learn } from './lessons.js';
import { Model, NO_GROUP } from './model.js';
import { RecentPoints } from './recent-points.js';
import { Scan } from './scan.js';
import { type CellShape, encodeMicroseconds, HINT_OFFSET, partBytes } from './shape.js';

function firstOf(allowed: Bitset, most: number): Uint32Array {
  const slots: number[] = [];
  for (const slot of allowed) if (slots.push(slot) === most) break;
  return Uint32Array.from(slots);
}

/** A filter may send a scan to every cell, so each is allowed for that. */
function allowForScan({ cells, width, rowBytes }: CellShape, hints: number): void {
  allowFor('ranking');
  allowFor('centreValue', cells * width);
  allowFor('hint', hints);
  allowFor('hintByte', hints * rowBytes);
}

/** The model and the hints in memory. A ranking scans hints, and then reads whole vectors in one round. */
export class CellsIndex implements Index {
  readonly model: Uint8Array;
  private readonly view: Model;
  private readonly coder: Coder;
  private readonly finder: CellFinder;
  private readonly rows: HintRows;
  private readonly scan: Scan;
  private readonly recent = new RecentPoints();
  private readonly recentInDraft = new RecentPoints();

  constructor(private readonly shape: CellShape) {
    this.model = new Uint8Array(Model.bytesFor(shape));
    preferLargePages(this.model);
    this.view = new Model(shape, this.model);
    this.coder = new Coder(this.view);
    this.finder = new CellFinder(this.view);
    this.rows = new HintRows(shape);
    this.scan = new Scan(this.view, this.coder, this.finder, this.rows);
  }

  static stateBytes(shape: CellShape): number {
    return Model.bytesFor(shape) + HintRows.bytesFor(shape);
  }

  static servingBytes(shape: CellShape): number {
    const scratchBytes = CellFinder.bytesFor(shape) + Scan.bytesFor(shape) + 16 * shape.width;
    return CellsIndex.stateBytes(shape) + scratchBytes + 2 * RecentPoints.bytesFor(shape.width);
  }

  put(slot: number, parts: Uint8Array, offset: number): void {
    const { shape } = this;
    assert(slot < shape.slots && offset + partBytes(shape) <= parts.length, 'a part is whole, and its slot exists');
    const cell = readWord(parts, offset);
    const isNumber = (at: number): boolean => ((readWord(parts, offset + HINT_OFFSET + at) >>> 23) & 0xff) !== 0xff;
    if (cell >= shape.cells || !isNumber(0) || !isNumber(4)) throw corruptPart();
    this.rows.put(slot, cell, parts, offset + HINT_OFFSET);
  }

  remove(slot: number): void {
    this.rows.remove(slot);
  }

  /** Only now is the model sure to know every cell that the log has founded. */
  async prepare(): Promise<void> {
    const { view: model, rows, finder } = this;
    if (
      model.groupOf.some((group, cell) => group > this.shape.groups || (group === NO_GROUP && rows.sizes[cell] > 0))
    ) {
      throw new OnyxError('CORRUPT', 'The stored cells of a collection do not fit its hints.');
    }
    finder.forgetGroups();
    await rows.arrange();
  }

  state(): ArrayBufferView[] {
    return [this.model, ...this.rows.state()];
  }

  rank(stores: Stores, query: Float32Array, allowed: Bitset, effort: Effort & { k: number }): Promise<Hits> {
    const { coder } = this;
    const { metric } = this.shape;
    const budget = effort.scan ?? effortFor(this.shape, effort.k, undefined, effort).scan;
    allowForScan(this.shape, budget);
    const best = this.scan.best(coder.queryPoint(query), allowed, budget, effort.rerank);
    // Everything is equally near to a query with no direction, and ties go to the lower slot.
    const survivors = metric !== 'l2' && isZero(query) ? firstOf(allowed, effort.rerank) : best;
    return refine(stores[VECTOR_STORE], { codec: coder.codec, metric }, query, survivors, effort);
  }

  async planInserts(_stores: Stores, vectors: Uint8Array, slots: Uint32Array): Promise<Inserts> {
    const { view: model, coder, finder, rows } = this;
    const { bytes } = coder.codec;
    const parts = new Uint8Array(slots.length * partBytes(this.shape));
    this.recentInDraft.copyFrom(this.recent);
    const draft = new InsertDraft(model, coder, finder, rows.sizes, this.recentInDraft);
    const breather = new Breather();
    allowFor('microsecond', slots.length * encodeMicroseconds(this.shape));
    for (let index = 0; index < slots.length; index++) {
      const vector = vectors.subarray(index * bytes, (index + 1) * bytes);
      draft.insert(vector, slots[index] === NO_BLOCK, parts, index * partBytes(this.shape));
      const pause = breather.breathe();
      if (pause) await pause;
    }
    return { parts };
  }

  learn(part: Uint8Array, vector: Uint8Array): void {
    const point = learn(this.view, this.coder, this.finder, part, vector);
    if (point) this.recent.add(point);
  }
}
