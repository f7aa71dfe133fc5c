// Every commit makes a segment. Merging keeps them few, and drops the postings of dead documents.
import type { Breather } from '../../breather.js';
import { sum } from '../../sum.js';
import { MOST_POSTING_BYTES, Postings } from './postings.js';
import { DEAD, type Lists, Segment } from './segment.js';

/** So that no allocation and no single list is large, and a query's scores stay in the processor's cache. */
const MOST_BYTES = 16 * 2 ** 20;
const MOST_DOCUMENTS = 2 ** 18;
const MOST_INPUTS = 16;
/** Merging fewer small segments than this would cost more than it saves. */
const LEAST_SMALL_INPUTS = 4;
const SMALL_BYTES = 2 ** 18;
/** This is what bounds the index under churn. */
const MOST_DEAD_SHARE = 0.2;
const WORK_PER_BREATH = 2 ** 14;

/** The smallest segments, as long as none outweighs the others together. So a posting is merged only log(n) times. */
function balancedGroup(segments: readonly Segment[]): Segment[] {
  const rising = segments.map((segment) => ({ segment, size: segment.bytes })).sort((a, b) => a.size - b.size);
  let [bytes, documents, count] = [0, 0, 0];
  for (const [index, { segment, size }] of rising.slice(0, MOST_INPUTS).entries()) {
    documents += segment.liveCount;
    if (bytes + size > MOST_BYTES || documents > MOST_DOCUMENTS) break;
    if (size <= 1.5 * bytes && (index + 1 >= LEAST_SMALL_INPUTS || size > SMALL_BYTES)) count = index + 1;
    bytes += size;
  }
  return rising.slice(0, count).map(({ segment }) => segment);
}

/** The segments to merge next. None if all is in order. */
export function dueForMerge(segments: readonly Segment[]): Segment[] {
  const wasteful = segments.find(({ deadShare }) => deadShare > MOST_DEAD_SHARE);
  return wasteful ? [wasteful] : balancedGroup(segments);
}

export class Merge {
  /** For each input, each document's new number, or `DEAD`. */
  private readonly numbers: Uint32Array[];
  /** For each input, its next term. */
  private readonly cursors: number[];
  private readonly read = new Postings();
  private readonly gathered = new Postings();
  private readonly out: Lists;
  private documentCount = 0;
  private termCount = 0;
  private end = 0;

  constructor(private readonly inputs: Segment[]) {
    this.numbers = inputs.map(({ slots }) => slots.map((slot) => (slot === DEAD ? DEAD : this.documentCount++)));
    this.cursors = inputs.map(() => 0);
    const mostTerms = sum(inputs.map(({ lists }) => lists.keys.length));
    // Dropping a posting never lengthens a list. Joining lists lengthens at most the first gap of each.
    const mostBytes = sum(inputs.map(({ lists }) => lists.bytes.length)) + (MOST_POSTING_BYTES / 2) * mostTerms;
    this.out = {
      keys: new Float64Array(mostTerms),
      starts: new Uint32Array(mostTerms),
      bytes: new Uint8Array(mostBytes),
    };
  }

  async lists(breather: Breather): Promise<Lists> {
    while (this.mergeSome()) await breather.breathe();
    const [keys, starts] = [this.out.keys.slice(0, this.termCount), this.out.starts.slice(0, this.termCount)];
    await breather.breathe();
    return { keys, starts, bytes: this.out.bytes.slice(0, this.end) };
  }

  /** It is apart from `lists`, and does not pause, so that documents that died meanwhile are dead in the result. */
  segmentOf(lists: Lists): Segment {
    const [slots, lengths] = [new Uint32Array(this.documentCount), new Uint32Array(this.documentCount)];
    this.inputs.forEach((input, place) => {
      this.numbers[place].forEach((number, document) => {
        if (number === DEAD) return;
        slots[number] = input.slots[document];
        lengths[number] = input.lengths[document];
      });
    });
    return new Segment(lists, slots, lengths);
  }

  /** Returns whether there is more to do. */
  private mergeSome(): boolean {
    for (let work = 0; work < WORK_PER_BREATH; ) {
      const key = this.lowestKey();
      if (key === Number.POSITIVE_INFINITY) return false;
      work += this.inputs.length + this.gather(key);
      if (this.gathered.count === 0) continue;
      this.out.keys[this.termCount] = key;
      this.out.starts[this.termCount++] = this.end;
      this.end = this.gathered.write(this.out.bytes, this.end);
    }
    return true;
  }

  private lowestKey(): number {
    let lowest = Number.POSITIVE_INFINITY;
    for (let place = 0; place < this.inputs.length; place++) {
      const { keys } = this.inputs[place].lists;
      if (this.cursors[place] < keys.length) lowest = Math.min(lowest, keys[this.cursors[place]]);
    }
    return lowest;
  }

  /** Collects a term's live postings under their new numbers. Returns how many it read. */
  private gather(key: number): number {
    const { gathered, cursors } = this;
    let readCount = 0;
    gathered.makeRoom(this.documentCount);
    for (let place = 0; place < this.inputs.length; place++) {
      const { keys, starts, bytes } = this.inputs[place].lists;
      if (cursors[place] === keys.length || keys[cursors[place]] !== key) continue;
      const { count, documents, weights } = this.read.read(bytes, starts[cursors[place]++]);
      const numbers = this.numbers[place];
      for (let index = 0; index < count; index++) {
        if (numbers[documents[index]] === DEAD) continue;
        gathered.documents[gathered.count] = numbers[documents[index]];
        gathered.weights[gathered.count++] = weights[index];
      }
      readCount += count;
    }
    return readCount;
  }
}
