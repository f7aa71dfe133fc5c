import { randomInt } from 'node:crypto';
import type { Breather } from '../../breather.js';
import { GrowingWords } from '../../slots/growing-words.js';
import { numberBytes, postingBytes, writeNumber, writePosting } from './postings.js';
import { DEAD, type Lists, Segment } from './segment.js';

// These bound the memory of a builder, and the longest step of `lists`, which is one sort of the terms.
const MOST_POSTINGS = 2 ** 20;
const MOST_TERMS = 2 ** 16;
const MOST_DOCUMENTS = 2 ** 16;
const POSTINGS_PER_BREATH = 2 ** 15;
/** Secret, so that nobody can craft sparse indices that crowd one place. */
const MULTIPLIER = 2 * randomInt(2 ** 30) + 1;

/** Numbers keys as they first come. A `Map` would box each key, and be most of the time of a load. */
class TermNumbers {
  readonly keys: number[] = [];
  private bits = 8;
  /** Pairs of a key and its number plus 1, so that one look at memory finds both. */
  private table = new Float64Array(2 << this.bits);

  numberOf(key: number): number {
    const place = this.placeOf(key);
    if (this.table[place + 1] > 0) return (this.table[place + 1] - 1) | 0;
    this.table[place] = key;
    this.table[place + 1] = this.keys.push(key);
    if (4 * this.keys.length > this.table.length) this.grow();
    return this.keys.length - 1;
  }

  private placeOf(key: number): number {
    const { table } = this;
    const mixed = Math.imul(key, MULTIPLIER);
    let place = (Math.imul(mixed ^ (mixed >>> 16), MULTIPLIER) >>> (32 - this.bits)) << 1;
    while (table[place + 1] > 0 && table[place] !== key) place = (place + 2) & (table.length - 1);
    return place;
  }

  private grow(): void {
    this.table = new Float64Array(2 << ++this.bits);
    this.keys.forEach((key, number) => {
      const place = this.placeOf(key);
      this.table[place] = key;
      this.table[place + 1] = number + 1;
    });
  }
}

/** Gathers documents one after another, and then turns their terms into posting lists. */
export class SegmentBuilder {
  private readonly numbers = new TermNumbers();
  /** For each term, its latest posting. */
  private readonly latest: number[] = [];
  /** For each posting, in the order of the documents. */
  private readonly terms = new GrowingWords();
  private readonly weights: number[] = [];
  /** For each document. */
  private readonly slots: number[] = [];
  private readonly lengths: number[] = [];
  private readonly ends: number[] = [];
  private readonly documentOf = new Map<number, number>();
  private firstOpenPosting = 0;

  get isFull(): boolean {
    return (
      this.terms.length >= MOST_POSTINGS || this.latest.length >= MOST_TERMS || this.slots.length >= MOST_DOCUMENTS
    );
  }

  /** A term of the document that `end` will close. */
  add(key: number, weight: number): void {
    const term = this.numbers.numberOf(key);
    if (term < this.latest.length && this.latest[term] >= this.firstOpenPosting) {
      this.weights[this.latest[term]] += weight;
      return;
    }
    this.latest[term] = this.terms.length;
    this.terms.push(term);
    this.weights.push(weight);
  }

  end(slot: number, length: number): void {
    this.documentOf.set(slot, this.slots.length);
    this.slots.push(slot);
    this.lengths.push(length);
    this.ends.push(this.terms.length);
    this.firstOpenPosting = this.terms.length;
  }

  remove(slot: number): void {
    const document = this.documentOf.get(slot);
    if (document !== undefined) this.slots[document] = DEAD;
  }

  /** One pass measures each list, and a second writes each posting straight into its place. */
  async lists(breather: Breather): Promise<Lists> {
    const termCount = this.latest.length;
    const [counts, cursors] = [new Uint32Array(termCount), new Uint32Array(termCount)];
    await this.forEachPosting(breather, (term, gap, weight) => {
      counts[term]++;
      cursors[term] += postingBytes(gap, weight);
    });
    const keys = new Float64Array(this.numbers.keys).sort();
    await breather.breathe();
    const starts = new Uint32Array(termCount);
    const bytes = new Uint8Array(cursors.reduce((total, size, term) => total + size + numberBytes(counts[term]), 0));
    for (let rank = 0, end = 0; rank < termCount; rank++) {
      const term = this.numbers.numberOf(keys[rank]);
      const size = cursors[term];
      starts[rank] = end;
      cursors[term] = writeNumber(bytes, end, counts[term]);
      end = cursors[term] + size;
    }
    await this.forEachPosting(breather, (term, gap, weight) => {
      cursors[term] = writePosting(bytes, cursors[term], gap, weight);
    });
    return { keys, starts, bytes };
  }

  /** It is apart from `lists`, and does not pause, so that it knows of every removal up to now. */
  segmentOf(lists: Lists): Segment {
    return new Segment(lists, new Uint32Array(this.slots), new Uint32Array(this.lengths));
  }

  private async forEachPosting(
    breather: Breather,
    visit: (term: number, gap: number, weight: number) => void,
  ): Promise<void> {
    const { ends, weights } = this;
    const terms = this.terms.words;
    const previous = new Uint32Array(this.latest.length);
    let document = 0;
    const visitRun = (first: number, end: number): void => {
      for (let posting = first; posting < end; posting++) {
        while (ends[document] <= posting) document++;
        const term = terms[posting];
        visit(term, document - previous[term], weights[posting]);
        previous[term] = document;
      }
    };
    for (let first = 0; first < terms.length; first += POSTINGS_PER_BREATH) {
      visitRun(first, Math.min(terms.length, first + POSTINGS_PER_BREATH));
      await breather.breathe();
    }
  }
}
