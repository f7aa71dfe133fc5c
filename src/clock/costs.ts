// How long paced timing allows for each kind of work. Code calls `allowFor` just before the work, with an amount that is
// PUBLIC: a setting, a count as submitted, or the size of a request. An amount that followed the data would put on the
// host's clock the very thing that pacing hides.

/** The tick for which the costs below are meant. A wider one stretches them all. */
export const STANDARD_TICK_MICROSECONDS = 25;

/** Microseconds for one unit, with room above the slowest usual case. The audit shows whether they suffice. */
const COSTS = {
  /** Checking a call's arguments, and taking its locks. */
  call: 60,
  /** A program's own work in `pace`: at its start, and after each reply. */
  task: 250,
  /** An id or a record of a call, checked and hashed. */
  item: 4,
  /** A value of a vector, copied, rotated or compared. */
  vectorValue: 0.004,
  /** Taking a completion from a tree. */
  treeAnswer: 25,
  /** A batch of a tree's reads; each slot, chosen or opened; and each byte of that. */
  treeBatch: 15,
  treeSlot: 1.2,
  treeByte: 0.001,
  /** A slot of a path, opened, laid out and sealed by an eviction; and each byte of that. */
  evictedSlot: 0.9,
  evictedByte: 0.0011,
  /** A request of a commit, made or answered; and one of a pass or of the manifest, where more lies between two. */
  commitRequest: 50,
  fileRequest: 250,
  /** A byte of a file, from the disk to the cipher or back. */
  streamedByte: 0.002,
  /** Setting out on a ranking; and each hint that it scores, and each byte of that. */
  ranking: 200,
  hint: 0.004,
  hintByte: 0.00013,
  /** Choosing the nearest of the vectors that were read. */
  refining: 70,
  /** A value of a cell's centre, which a ranking may have to look at. */
  centreValue: 0.0007,
  /** A slot of a small collection, whose vector a ranking measures; and each value of that. */
  exactSlot: 0.04,
  exactValue: 0.0003,
  /** A hint that a graph's scan scores; and a byte of a block that its walk reads, to follow and to prune. */
  graphHint: 0.03,
  walkedByte: 0.04,
  /** Choosing a new node's edges; and each dimension of that. */
  link: 2500,
  linkValue: 15,
  /** Setting out on a filter, and each slot that it tests. */
  filter: 50,
  filteredSlot: 0.001,
  /** The same, where it may have to read metadata. */
  outlineFilter: 120,
  outlinedSlot: 0.005,
  /** A slot that is sorted by its id's hash; or sorted, counted or grouped by its metadata. */
  listedSlot: 0.02,
  orderedSlot: 0.15,
  /** Setting out on a ranking by words; and each slot, which may hold a few of them. */
  wordRanking: 150,
  wordSlot: 0.03,
  /** A record that is parsed or made; and each byte of the largest that it could be. */
  record: 3,
  recordByte: 0.003,
  /** A byte of a record that is compressed, or read for its words. */
  analysedByte: 0.03,
  /** A packed record that is inflated. */
  packedRecord: 25,
  /** Setting out on a draft; and on its frame, or on taking that into memory. */
  draft: 250,
  commit: 400,
  /** Setting out on its writes to the trees. */
  applying: 130,
  /** Starting a build's threads; the time until they work; handing them a task; and ending them. */
  threadStart: 3000,
  threads: 100_000,
  threadTask: 20_000,
  threadEnd: 15_000,
  /** For work that is estimated elsewhere. */
  microsecond: 1,
};

export type Work = keyof typeof COSTS;

/** Clocks with a round open. They share this thread, so work for one database delays the others too. */
export const openRounds = new Set<{ extend(ticks: number): void }>();

export function ticksFor(work: Work, amount: number): number {
  return (COSTS[work] * amount) / STANDARD_TICK_MICROSECONDS;
}

/** Lengthens the round in progress. Without paced timing there is none, and this does nothing. */
export function allowFor(work: Work, amount = 1): void {
  if (openRounds.size === 0) return;
  for (const round of openRounds) round.extend(ticksFor(work, amount));
}
