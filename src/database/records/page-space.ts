import { NO_BLOCK } from '../../oram/block-store.js';
import { PagedArray } from '../../slots/paged-array.js';

/** Pages are listed by their free space, in this many steps. */
const STEPS = 64;

/** How full each page is, and which one fits a new piece best. */
export class PageSpace {
  /** The pages that hold anything. It is a secret. */
  used = 0;
  private readonly filled: PagedArray<Uint16Array>;
  private readonly next: PagedArray<Uint32Array>;
  private readonly previous: PagedArray<Uint32Array>;
  private readonly firsts = new Uint32Array(STEPS + 1).fill(NO_BLOCK);
  /** The pages from here on have never been used, and are in no list. */
  private firstUnlisted = 0;

  constructor(
    private readonly pages: number,
    private readonly pageBytes: number,
  ) {
    this.filled = new PagedArray(Uint16Array, pages);
    this.next = new PagedArray(Uint32Array, pages);
    this.previous = new PagedArray(Uint32Array, pages);
  }

  static bytesFor(pages: number): number {
    return 10 * pages;
  }

  /** Takes room in the fullest page that has it, and returns that page; or `NO_BLOCK` if none has. */
  take(bytes: number): number {
    let step = Math.ceil((bytes * STEPS) / this.pageBytes);
    while (step < STEPS && this.firsts[step] === NO_BLOCK) step++;
    const page = this.firsts[step] === NO_BLOCK ? this.firstUnlisted : this.firsts[step];
    if (page === this.pages) return NO_BLOCK;
    this.add(page, bytes);
    return page;
  }

  /** Negative bytes give room back. */
  add(page: number, bytes: number): void {
    while (this.firstUnlisted <= page) this.link(this.firstUnlisted++);
    const before = this.filled.get(page);
    this.unlink(page);
    this.filled.set(page, before + bytes);
    this.link(page);
    this.used += Number(before + bytes > 0) - Number(before > 0);
  }

  private stepOf(page: number): number {
    return Math.max(0, Math.floor(((this.pageBytes - this.filled.get(page)) * STEPS) / this.pageBytes));
  }

  private link(page: number): void {
    const step = this.stepOf(page);
    const first = this.firsts[step];
    this.next.set(page, first);
    this.previous.set(page, NO_BLOCK);
    if (first !== NO_BLOCK) this.previous.set(first, page);
    this.firsts[step] = page;
  }

  private unlink(page: number): void {
    const [next, previous] = [this.next.get(page), this.previous.get(page)];
    if (next !== NO_BLOCK) this.previous.set(next, previous);
    if (previous === NO_BLOCK) this.firsts[this.stepOf(page)] = next;
    else this.next.set(previous, next);
  }
}
