import { allowFor } from '../../clock/costs.js';
import type { Bitset } from '../../slots/bitset.js';
import { Heap, type Ranking, Shortlist } from '../heap.js';
import type { HintScorer } from './hint-scorer.js';
import { SCAN_CHUNK, scannedHints } from './shape.js';

/** The sieve needs a tight bound, so chunks start this short and grow. */
const FIRST_CHUNK = 256;
const CHUNK_GROWTH = 3;
/** The sixth best of every 16th cell has about a hundred before it, which is all that most scans visit. */
const SAMPLE = { stride: 16, rank: 6 };

// A scan never waits, so one set of arrays serves them all.
const chunkSlots = [0, 1].map(() => new Uint32Array(SCAN_CHUNK));
const chunkScores = new Float64Array(SCAN_CHUNK);
const cells = new Heap(1);

/**
 * Finds where a walk should start, with no I/O: visits cells, nearest first, until a fixed number of allowed hints is
 * scored, and returns the best `candidates` of them. So it returns that many however few slots are allowed and however
 * far away they lie, unless there are fewer.
 *
 * Copies of one vector can swell a cell beyond the whole budget, and would hide its other members and the cells behind
 * it. So no cell uses up more than a quarter of the budget; what it holds beyond that is scored on top.
 */
export function scanCells(scorer: HintScorer, allowed: Bitset, candidates: number): Ranking {
  const { shape, books } = scorer.quantizers;
  const { cellScores } = scorer;
  const best = new Shortlist(candidates);
  const queues = books.map((_, book) => new HintQueue(scorer, book, allowed, best));
  let left = scannedHints(shape, candidates);
  allowFor('ranking', 3);
  allowFor('centreValue', cellScores.length * shape.dimensions);
  allowFor('graphHint', Math.min(left, shape.slots));
  const share = Math.ceil(left / 4);
  for (const cell of nearestFirst(cellScores)) {
    const most = left < share ? left : shape.slots;
    let taken = 0;
    for (let book = 0; book < queues.length; book++) {
      taken += queues[book].take(book * cellScores.length + cell, most - taken);
    }
    left -= Math.min(taken, share);
    if (left <= 0) break;
  }
  for (const queue of queues) queue.flush();
  return best.drain();
}

/** Gathers allowed slots whose hints use one pair of codebooks, and offers them to `best` a chunk at a time. */
class HintQueue {
  private chunk = FIRST_CHUNK;
  private waiting = 0;

  constructor(
    private readonly scorer: HintScorer,
    private readonly book: number,
    private readonly allowed: Bitset,
    private readonly best: Shortlist,
  ) {}

  /** Takes up to `most` slots of a list, and returns how many. */
  take(list: number, most: number): number {
    const { members, listStarts } = this.scorer.hints;
    const { kernels } = this.scorer.quantizers;
    const end = listStarts[list + 1];
    let taken = 0;
    for (let at = listStarts[list]; at < end && taken < most; ) {
      const count = Math.min(this.chunk - this.waiting, end - at);
      const appended = kernels.appendAllowed(
        members,
        at,
        count,
        this.allowed.words,
        chunkSlots[this.book],
        this.waiting,
      );
      const found = Math.min(most - taken, appended);
      at += count;
      this.waiting += found;
      taken += found;
      // A chunk that is nearly full would take ever shorter runs of members.
      if (this.waiting >= this.chunk - FIRST_CHUNK / 2) this.flush();
    }
    return taken;
  }

  flush(): void {
    const { scorer, book, best, waiting } = this;
    const slots = chunkSlots[book];
    const count = best.bound < Infinity ? scorer.sieve(book, slots, waiting, best.bound) : waiting;
    scorer.scoreInBook(book, slots, count, chunkScores);
    for (let index = 0; index < count; index++) {
      if (chunkScores[index] <= best.bound) best.offer(slots[index], chunkScores[index]);
    }
    this.chunk = Math.min(SCAN_CHUNK, CHUNK_GROWTH * this.chunk);
    this.waiting = 0;
  }
}

/** The far cells are sorted only if the scan gets to them. */
function* nearestFirst(scores: Float64Array): Generator<number, void> {
  const sampled = new Shortlist(SAMPLE.rank);
  for (let cell = 0; cell < scores.length; cell += SAMPLE.stride) sampled.offer(cell, scores[cell]);
  for (const near of [true, false]) {
    queueCells(scores, sampled.bound, near);
    while (cells.size > 0) yield cells.pop();
  }
}

function queueCells(scores: Float64Array, border: number, near: boolean): void {
  cells.size = 0;
  for (let cell = 0; cell < scores.length; cell++) if (scores[cell] < border === near) cells.push(cell, scores[cell]);
}
