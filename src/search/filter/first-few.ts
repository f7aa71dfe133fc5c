/** Keeps the first `count` of many items in some order, in memory that follows `count`. */
export class FirstFew<Item> {
  private readonly count: number;
  private readonly compare: (left: Item, right: Item) => number;
  private kept: Item[] = [];
  private last: Item | undefined;

  constructor(count: number, compare: (left: Item, right: Item) => number) {
    this.count = count;
    this.compare = compare;
  }

  add(item: Item): void {
    if (this.last !== undefined && this.compare(item, this.last) > 0) return;
    if (this.kept.push(item) < 2 * this.count) return;
    this.kept = this.sorted();
    this.last = this.kept[this.count - 1];
  }

  sorted(): Item[] {
    return this.kept.sort(this.compare).slice(0, this.count);
  }
}
