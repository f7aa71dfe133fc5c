// The probability bounds behind a shape: how often to evict, how many dummies a bucket needs, and how large the stash
// can grow. They depend on public numbers alone.

/** What Theorem 3 of the paper allows for one arity (d) and bucket capacity (Z). */
export interface BucketParameters {
  /** A: accesses between evictions. */
  evictionPeriod: number;
  /** S: reads that a bucket can serve between two writes. */
  dummySlots: number;
  /** R: the stash exceeds this after an eviction with probability 2^-80. */
  stashBound: number;
  /** a: the mean load that a leaf may have. */
  meanLoad: number;
}

const EARLY_RESHUFFLE_RATE = 0.001;
const STASH_SECURITY_BITS = 80;

const known = new Map<string, BucketParameters | undefined>();

/** Undefined where the bucket is too small for any eviction period. */
export function bucketParameters(arity: number, bucketBlocks: number): BucketParameters | undefined {
  const name = `${arity}/${bucketBlocks}`;
  if (!known.has(name)) known.set(name, derive(arity, bucketBlocks));
  return known.get(name);
}

function derive(arity: number, bucketBlocks: number): BucketParameters | undefined {
  for (let evictionPeriod = Math.floor((2 * bucketBlocks) / (arity - 1)); evictionPeriod > 0; evictionPeriod--) {
    const meanLoad = (evictionPeriod * (arity - 1)) / 2;
    const decay = Math.log(bucketBlocks / meanLoad);
    const q = bucketBlocks * decay + meanLoad - bucketBlocks - 1 - Math.log(arity);
    if (q <= 0) continue;
    const stashBound = Math.ceil((STASH_SECURITY_BITS * Math.LN2 - Math.log(-Math.expm1(-q))) / decay);
    return { evictionPeriod, dummySlots: dummySlotsFor(evictionPeriod), stashBound, meanLoad };
  }
  return undefined;
}

/** The least S with P[Poisson(mean) >= S] within the rate, for a mean of A. Terms are logarithms, since e^-mean underflows. */
export function dummySlotsFor(mean: number): number {
  let bound = 0;
  for (let below = 0, logTerm = -mean; 1 - below > EARLY_RESHUFFLE_RATE; logTerm += Math.log(mean / ++bound)) {
    below += Math.exp(logTerm);
  }
  return bound;
}

export interface ForestLoad {
  subtrees: number;
  tiers: number;
  arity: number;
  bucketBlocks: number;
  evictionPeriod: number;
  /** The mean number of blocks that are mapped to one leaf. */
  leafLoad: number;
  /** The most accesses by which batching delays an eviction. */
  lateAccesses: number;
}

/**
 * What a forest's memory exceeds, after an eviction, with probability 2^-80. This is the proof of Theorem 3 (the paper's
 * Appendix E) for a root of unlimited size with any number of children.
 *
 * Memory holds more than R blocks only if, with unlimited buckets, some top part of the forest (the root and n buckets
 * connected to it) would hold more than nZ + R. That count is a sum of independent indicators, so for any t > 0
 * Chernoff's bound on it is e^(-tR) times a factor for each node: exp(load (e^t - 1) - tZ), with Z = 0 for the root. The
 * sum of those products over all top parts is computed exactly, from the leaves up, where the paper bounds their number.
 */
export function forestStashBound(forest: ForestLoad): number {
  const { subtrees, tiers, arity, bucketBlocks, evictionPeriod, leafLoad, lateAccesses } = forest;
  const rootLoad = (evictionPeriod * (subtrees - 1)) / 2;
  const innerLoad = (evictionPeriod * (arity - 1)) / 2 + lateAccesses / subtrees;
  let least = Number.POSITIVE_INFINITY;
  for (let t = 0.005; t < 1; t *= 1.2) {
    const logFactor = (load: number): number => load * Math.expm1(t) - t * bucketBlocks;
    // A top part leaves a bucket out, or takes it with any top part of each of its children.
    let logSum = Math.log1p(Math.exp(logFactor(leafLoad)));
    for (let tier = 1; tier < tiers; tier++) logSum = Math.log1p(Math.exp(logFactor(innerLoad) + arity * logSum));
    least = Math.min(least, (rootLoad * Math.expm1(t) + subtrees * logSum + STASH_SECURITY_BITS * Math.LN2) / t);
  }
  return Math.ceil(least);
}
