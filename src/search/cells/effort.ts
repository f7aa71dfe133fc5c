// How hard a search works. `scan` hints are scored, and the best `rerank` of them have their vectors read.
import { DEFAULT_K, type Effort, MOST_EFFORT } from '../index-kind.js';
import { type CellShape, hintNoise } from './shape.js';

/** The default scan, for each unit of the square root of the records. */
const SCAN_FACTOR = 80;
const LEAST_DEFAULT_SCAN = 32_768;
/** Up to this `k` the default scan is the same, so that the pages of one query come from the same hints. */
const STEADY_K = 100;
/** Hints with this much noise need so many reads beyond the default `k`. */
const REFERENCE = { noise: 0.03, extraReads: 30 };
/**
 * Real data has few directions that matter, and needs no more than that. Data with no structure has far smaller gaps
 * between its neighbours, so it gets up to this many reads, in proportion to the noise in each dimension.
 */
const FOR_PLAIN_NOISE = { extraReads: 90, most: 40 };
/** The multiples of the default's extra reads that `tune` tries. */
const LADDER = [0.03, 0.07, 0.11, 0.16, 0.22, 0.3, 0.4, 0.55, 0.75, 1, 1.4, 2, 3, 4.5, 7, 10, 16, 32];

type CellEffort = Required<Effort>;

function effortOf(shape: CellShape, k: number, scan: number, reads: number): CellEffort {
  const rerank = Math.max(k, Math.min(MOST_EFFORT, Math.round(reads)));
  return { candidates: rerank, rerank, beam: 1, scan: Math.max(rerank, Math.min(shape.slots, Math.round(scan))) };
}

function defaultScan({ records }: CellShape, k: number): number {
  return Math.max(LEAST_DEFAULT_SCAN, SCAN_FACTOR * Math.sqrt(records)) * Math.sqrt(Math.max(1, k / STEADY_K));
}

function extraReads(shape: CellShape, k: number): number {
  const noise = hintNoise(shape);
  const least = Math.min(FOR_PLAIN_NOISE.most, FOR_PLAIN_NOISE.extraReads * noise * Math.sqrt(shape.width));
  const forDefaultK = Math.max(least, REFERENCE.extraReads * (noise / REFERENCE.noise) ** 1.8);
  return forDefaultK * (k / DEFAULT_K) ** 0.7;
}

/** `candidates` is the number of reads, unless `rerank` says otherwise, and the scan changes in proportion to it. */
function overridden(shape: CellShape, base: CellEffort, given: Partial<Effort>, k: number): CellEffort {
  const candidates = Math.max(k, given.candidates ?? base.candidates);
  const scan = given.scan ?? (base.scan * candidates) / base.candidates;
  return effortOf(shape, k, scan, given.rerank ?? candidates);
}

/** The stored effort is meant for the usual `k`, so it never holds back a larger one. */
export function effortFor(
  shape: CellShape,
  k: number,
  stored: Partial<Effort> = {},
  asked: Partial<Effort> = {},
): CellEffort {
  const standard = effortOf(shape, k, defaultScan(shape, k), k + extraReads(shape, k));
  const set = overridden(shape, standard, stored, k);
  const roomy = effortOf(shape, k, Math.max(set.scan, standard.scan), Math.max(set.rerank, standard.rerank));
  return overridden(shape, k > DEFAULT_K ? roomy : set, asked, k);
}

export function effortLadder(shape: CellShape, k: number): Effort[] {
  // A read costs as much as thousands of hints, so the lower rungs give up reads much faster than hints.
  const rungs = LADDER.map((multiple) =>
    effortOf(
      shape,
      k,
      Math.max(multiple, Math.cbrt(multiple)) * defaultScan(shape, k),
      k + multiple * extraReads(shape, k),
    ),
  );
  return rungs.filter((rung, at) => at === 0 || rung.rerank > rungs[at - 1].rerank || rung.scan > rungs[at - 1].scan);
}
