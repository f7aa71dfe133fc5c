export type TypedArray = Uint8Array | Uint16Array | Uint32Array | Float32Array | Float64Array;

export interface TypedArrayClass<Page> {
  new (length: number): Page;
  BYTES_PER_ELEMENT: number;
}

const MOST_PAGE_BYTES = 16 * 2 ** 20;
/** So that a page's rows fill whole words of a bitset. */
const LEAST_PAGE_ROWS = 32;

/**
 * Rows of `width` numbers, kept in many typed arrays, so that no collection is limited by what one allocation can hold.
 * A row never spans two pages: its numbers begin at `startOf(row)` in `pageOf(row)`.
 */
export class PagedArray<Page extends TypedArray> {
  readonly rows: number;
  readonly width: number;
  /** A power of two. The last page may be shorter. */
  readonly pageRows: number;
  readonly pages: Page[];
  private readonly shift: number;

  /** It takes over the rows of `shorter`, an array that differs only in having fewer, and copies at most one page. */
  constructor(
    type: TypedArrayClass<Page>,
    rows: number,
    width = 1,
    mostPageBytes = MOST_PAGE_BYTES,
    shorter?: PagedArray<Page>,
  ) {
    const fitting = mostPageBytes / (Math.max(1, width) * type.BYTES_PER_ELEMENT);
    this.rows = rows;
    this.width = width;
    this.shift = Math.floor(Math.log2(Math.max(LEAST_PAGE_ROWS, fitting)));
    this.pageRows = 2 ** this.shift;
    this.pages = Array.from({ length: Math.ceil(rows / this.pageRows) }, (_, index) => {
      const length = width * Math.min(this.pageRows, rows - index * this.pageRows);
      const older = shorter?.pages[index];
      if (older?.length === length) return older;
      const page = new type(length);
      if (older) page.set(older);
      return page;
    });
  }

  pageOf(row: number): Page {
    return this.pages[row >>> this.shift];
  }

  startOf(row: number): number {
    return (row & (this.pageRows - 1)) * this.width;
  }

  /** The first number of a row. */
  get(row: number): number {
    return this.pageOf(row)[this.startOf(row)];
  }

  set(row: number, value: number): void {
    this.pageOf(row)[this.startOf(row)] = value;
  }

  /** A view of one row. */
  row(row: number): Page {
    const start = this.startOf(row);
    return this.pageOf(row).subarray(start, start + this.width) as Page;
  }
}
