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
const chunkSlots = new Uint32Array(SCAN_CHUNK);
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
  const { members, cellStarts } = scorer.hints;
  const { kernels, shape } = scorer.quantizers;
  const best = new Shortlist(candidates);
  let left = scannedHints(shape, candidates);
  const share = Math.ceil(left / 4);
  let [chunk, waiting] = [FIRST_CHUNK, 0];
  for (const cell of nearestFirst(scorer.cellScores)) {
    const end = cellStarts[cell + 1];
    const most = left < share ? left : members.length;
    let taken = 0;
    for (let at = cellStarts[cell]; at < end && taken < most; ) {
      const count = Math.min(chunk - waiting, end - at);
      const found = Math.min(
        most - taken,
        kernels.appendAllowed(members, at, count, allowed.words, chunkSlots, waiting),
      );
      at += count;
      waiting += found;
      taken += found;
      // A chunk that is nearly full would take ever shorter runs of members.
      if (waiting < chunk - FIRST_CHUNK / 2) continue;
      offerChunk(scorer, waiting, best);
      [chunk, waiting] = [Math.min(SCAN_CHUNK, CHUNK_GROWTH * chunk), 0];
    }
    left -= Math.min(taken, share);
    if (left <= 0) break;
  }
  offerChunk(scorer, waiting, best);
  return best.drain();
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

function offerChunk(scorer: HintScorer, waiting: number, best: Shortlist): void {
  const count = best.bound < Infinity ? scorer.sieve(chunkSlots, waiting, best.bound) : waiting;
  scorer.score(chunkSlots, count, chunkScores);
  for (let index = 0; index < count; index++) {
    if (chunkScores[index] <= best.bound) best.offer(chunkSlots[index], chunkScores[index]);
  }
}
