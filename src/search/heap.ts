/** Numbered items with their scores, lowest score first. */
export interface Ranking {
  items: Uint32Array;
  scores: Float64Array;
}

/** A binary heap of numbered items that gives up the lowest score first, and of equal scores the lowest item. */
export class Heap {
  size = 0;
  private items: Uint32Array;
  private scores: Float64Array;

  constructor(expectedSize: number) {
    this.items = new Uint32Array(Math.max(1, expectedSize));
    this.scores = new Float64Array(this.items.length);
  }

  get lowestScore(): number {
    return this.scores[0];
  }

  get lowestItem(): number {
    return this.items[0];
  }

  push(item: number, score: number): void {
    if (this.size === this.items.length) this.grow();
    const { items, scores } = this;
    let at = this.size++;
    while (at > 0) {
      const parent = (at - 1) >> 1;
      if (scores[parent] < score || (scores[parent] === score && items[parent] < item)) break;
      items[at] = items[parent];
      scores[at] = scores[parent];
      at = parent;
    }
    items[at] = item;
    scores[at] = score;
  }

  pop(): number {
    const lowest = this.items[0];
    this.size--;
    this.replaceLowest(this.items[this.size], this.scores[this.size]);
    return lowest;
  }

  replaceLowest(item: number, score: number): void {
    const { items, scores, size } = this;
    let at = 0;
    for (let child = 1; child < size; child = 2 * at + 1) {
      if (child + 1 < size) {
        const tied = scores[child + 1] === scores[child];
        child += tied ? +(items[child + 1] < items[child]) : +(scores[child + 1] < scores[child]);
      }
      if (scores[child] > score || (scores[child] === score && items[child] > item)) break;
      items[at] = items[child];
      scores[at] = scores[child];
      at = child;
    }
    items[at] = item;
    scores[at] = score;
  }

  private grow(): void {
    const { items, scores } = this;
    this.items = new Uint32Array(2 * items.length);
    this.scores = new Float64Array(2 * items.length);
    this.items.set(items);
    this.scores.set(scores);
  }
}

function mirrored(item: number): number {
  return ~item >>> 0;
}

/**
 * Keeps the `capacity` lowest scores among those offered. Of equal scores the lower item wins, whatever the order in
 * which they came, so a shorter list is always the front of a longer one.
 */
export class Shortlist {
  /** No score above this gets in. */
  bound: number;
  private readonly capacity: number;
  /** Scores are negated and items mirrored, so that the worst is on top. */
  private readonly heap: Heap;

  constructor(capacity: number) {
    this.capacity = capacity;
    this.heap = new Heap(capacity);
    this.bound = capacity > 0 ? Infinity : -Infinity;
  }

  accepts(item: number, score: number): boolean {
    if (score !== this.bound) return score < this.bound;
    return this.heap.size === this.capacity && this.capacity > 0 && item < mirrored(this.heap.lowestItem);
  }

  offer(item: number, score: number): void {
    if (!this.accepts(item, score)) return;
    const { heap } = this;
    if (heap.size < this.capacity) heap.push(mirrored(item), -score);
    else heap.replaceLowest(mirrored(item), -score);
    if (heap.size === this.capacity) this.bound = -heap.lowestScore;
  }

  /** Empties the list. */
  drain(): Ranking {
    const ranking = { items: new Uint32Array(this.heap.size), scores: new Float64Array(this.heap.size) };
    this.drainInto(ranking);
    return ranking;
  }

  /** Empties the list into the front of `ranking`, and returns how many it held. */
  drainInto(ranking: Ranking): number {
    const count = this.heap.size;
    for (let rank = count - 1; rank >= 0; rank--) {
      ranking.scores[rank] = -this.heap.lowestScore;
      ranking.items[rank] = mirrored(this.heap.pop());
    }
    if (count > 0) this.bound = Infinity;
    return count;
  }
}

/** The positions of the `most` lowest among the first `count` scores. */
export function lowestOf(scores: Float64Array, count: number, most: number): Ranking {
  const best = new Shortlist(Math.min(most, count));
  for (let index = 0; index < count; index++) best.offer(index, scores[index]);
  return best.drain();
}
