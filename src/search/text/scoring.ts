// Exact ranking over an inverted index: every posting of every term of the query is scored, one term after another.
// BM25 is that of Robertson and Zaragoza, "The Probabilistic Relevance Framework: BM25 and Beyond" (2009).
import type { Breather } from '../../breather.js';
import type { Bitset } from '../../slots/bitset.js';
import { sum } from '../../sum.js';
import { Shortlist } from '../heap.js';
import type { Scored } from './fusion.js';
import { countAt, Postings } from './postings.js';
import { DEAD, type Segment } from './segment.js';

/** How soon more occurrences of a term stop counting (k1), and how far a long text is held against a record (b). */
const SATURATION = 1.2;
const LENGTH_PENALTY = 0.75;
const WORK_PER_BREATH = 2 ** 16;
/** A look-up costs about as much as this many postings. */
const WORK_PER_TERM = 32;

export interface TermQuery {
  /** The weight of each key. */
  terms: Map<number, number>;
  /** `dot` multiplies the weights, and `idf` also multiplies by each term's rarity. */
  weighting: 'bm25' | 'dot' | 'idf';
  allowed: Bitset;
  k: number;
}

/** It is never held across a pause, so all queries share it. */
const postings = new Postings();

/** The running scores of one segment's documents. It is all zeros between segments. */
class Accumulator {
  private scores = new Float64Array(0);
  /** A score of zero does not show that a document has no term, since sparse weights may cancel out. */
  private isTouched = new Uint8Array(0);
  private touched = new Uint32Array(0);
  private touchedCount = 0;

  makeRoom(documents: number): void {
    if (documents <= this.scores.length) return;
    this.scores = new Float64Array(documents);
    this.isTouched = new Uint8Array(documents);
    this.touched = new Uint32Array(documents + 1);
  }

  addProducts({ count, documents, weights }: Postings, factor: number): void {
    const { scores } = this;
    for (let index = 0; index < count; index++) scores[documents[index]] += factor * weights[index];
  }

  addBm25({ count, documents, weights }: Postings, factor: number, lengths: Uint32Array, meanLength: number): void {
    const { scores } = this;
    const [base, perWord] = [SATURATION * (1 - LENGTH_PENALTY), (SATURATION * LENGTH_PENALTY) / meanLength];
    const scale = factor * (SATURATION + 1);
    for (let index = 0; index < count; index++) {
      const document = documents[index];
      scores[document] += (scale * weights[index]) / (weights[index] + base + perWord * lengths[document]);
    }
  }

  touch({ count, documents }: Postings): void {
    const { touched, isTouched } = this;
    let { touchedCount } = this;
    for (let index = 0; index < count; index++) {
      const document = documents[index];
      touched[touchedCount] = document;
      touchedCount += 1 - isTouched[document];
      isTouched[document] = 1;
    }
    this.touchedCount = touchedCount;
  }

  /** A dead document's slot is in no set. The shortlist keeps the lowest, so it gets the scores negated. */
  drainInto(best: Shortlist, slots: Uint32Array, allowed: Bitset): void {
    const { scores, touched, isTouched, touchedCount } = this;
    for (let index = 0; index < touchedCount; index++) {
      const document = touched[index];
      const negated = -scores[document];
      if (negated <= best.bound && allowed.has(slots[document])) best.offer(slots[document], negated);
      scores[document] = 0;
      isTouched[document] = 0;
    }
    this.touchedCount = 0;
  }
}

/** Kept from the last query, since allocating one takes longer than most queries. */
let spare: Accumulator | undefined;

function liveHolders(segment: Segment, key: number): number {
  const { lists, slots, liveCount } = segment;
  const start = segment.find(key);
  if (start < 0) return 0;
  if (liveCount === slots.length) return countAt(lists.bytes, start);
  const { count, documents } = postings.read(lists.bytes, start);
  let live = 0;
  for (let index = 0; index < count; index++) if (slots[documents[index]] !== DEAD) live++;
  return live;
}

/** How many records there are, and how many hold each term. Only live records count, so history changes no score. */
export async function countHolders(
  segments: Segment[],
  keys: Iterable<number>,
  breather: Breather,
): Promise<{ total: number; holders: number[] }> {
  const holders: number[] = [];
  for (const key of keys) {
    let count = 0;
    for (const segment of segments) {
      count += liveHolders(segment, key);
      const pause = breather.breathe();
      if (pause) await pause;
    }
    holders.push(count);
  }
  return { total: sum(segments.map(({ liveCount }) => liveCount)), holders };
}

/** A term's inverse document frequency. */
export function rarityOf(holders: number, total: number): number {
  return Math.log(1 + (total - holders + 0.5) / (holders + 0.5));
}

/** Each term's weight times its rarity. */
async function withRarity(
  segments: Segment[],
  terms: Map<number, number>,
  breather: Breather,
): Promise<Map<number, number>> {
  const { total, holders } = await countHolders(segments, terms.keys(), breather);
  const factors = new Map<number, number>();
  for (const [place, [key, weight]] of [...terms].entries()) {
    if (holders[place] > 0) factors.set(key, weight * rarityOf(holders[place], total));
  }
  return factors;
}

/** The best `k` allowed slots that hold any of the terms. No record may be removed until it settles. */
export async function rankByTerms(segments: Segment[], query: TermQuery, breather: Breather): Promise<Scored> {
  const { terms, weighting, allowed, k } = query;
  const factors = weighting === 'dot' ? terms : await withRarity(segments, terms, breather);
  const meanLength = sum(segments.map((one) => one.liveLength)) / sum(segments.map((one) => one.liveCount));
  const accumulator = spare ?? new Accumulator();
  spare = undefined;
  const best = new Shortlist(k);
  let work = 0;
  for (const segment of segments) {
    accumulator.makeRoom(segment.slots.length);
    for (const [key, factor] of factors) {
      const start = segment.find(key);
      if (start >= 0) {
        accumulator.touch(postings.read(segment.lists.bytes, start));
        if (weighting === 'bm25') accumulator.addBm25(postings, factor, segment.lengths, meanLength);
        else accumulator.addProducts(postings, factor);
        work += postings.count;
      }
      work += WORK_PER_TERM;
      if (work < WORK_PER_BREATH) continue;
      work = 0;
      await breather.breathe();
    }
    accumulator.drainInto(best, segment.slots, allowed);
  }
  spare = accumulator;
  const { items, scores } = best.drain();
  return { slots: items, scores: scores.map((negated) => 0 - negated) };
}
