import { Breather } from '../../breather.js';
import { Bitset } from '../../slots/bitset.js';
import { PagedArray, type TypedArray, type TypedArrayClass } from '../../slots/paged-array.js';

/** The rows in a page of every column: what a kernel is given at once. */
export const PAGE_ROWS = 1 << 16;
/** So many values of a filter take about as long to hash as the slowest page to sweep. */
const BATCH_VALUES = 1024;
const LONGEST_TURN_MS = 2;

/** Shared, so that many filters together hold the event loop no longer than one. */
const breather = new Breather(LONGEST_TURN_MS);

/** An array whose pages line up with those of every other column. */
export function columnArray<Page extends TypedArray>(
  type: TypedArrayClass<Page>,
  rows: number,
  width = 1,
  shorter?: PagedArray<Page>,
): PagedArray<Page> {
  return new PagedArray(type, rows, width, PAGE_ROWS * width * type.BYTES_PER_ELEMENT, shorter);
}

/** The work of one filter, cut into pages between which the event loop gets its turns. */
export class Sweep {
  /** Set once a part of the filter has no answer for what is stored. */
  refusal: Error | undefined;
  private rows = 0;

  /** Notes work done, and pauses if it is time. Less than a page in all never pauses, whatever the clock says. */
  count(rows: number): Promise<void> | undefined {
    this.rows += rows;
    if (this.rows < PAGE_ROWS) return undefined;
    this.rows = 0;
    return breather.breathe();
  }

  async forEachPage(rows: number, visit: (first: number, end: number) => void): Promise<void> {
    for (let first = 0; first < rows; first += PAGE_ROWS) {
      const end = Math.min(rows, first + PAGE_ROWS);
      visit(first, end);
      await this.count(end - first);
    }
  }

  /** A new set of rows. `markPage` is given each page's number, and the words that stand for its rows. */
  async mark(rows: number, markPage: (page: number, marks: Uint32Array) => void): Promise<Bitset> {
    const set = new Bitset(rows);
    await this.forEachPage(rows, (first, end) => {
      markPage(first / PAGE_ROWS, set.words.subarray(first / 32, Math.ceil(end / 32)));
    });
    return set;
  }

  /** Visits the members of a set, each of which takes as long as `weight` rows. */
  async forEachMember(set: Bitset, visit: (member: number) => void, weight = 1): Promise<void> {
    for (let member = set.nextMember(0); member < set.size; ) {
      let work = 0;
      for (; member < set.size && work < PAGE_ROWS; member = set.nextMember(member + 1), work += weight) visit(member);
      await this.count(work);
    }
  }

  async forEachBatch<Value>(values: Value[], visit: (batch: Value[]) => void): Promise<void> {
    for (let first = 0; first < values.length; first += BATCH_VALUES) {
      const batch = values.slice(first, first + BATCH_VALUES);
      visit(batch);
      await this.count((batch.length * PAGE_ROWS) / BATCH_VALUES);
    }
  }
}
