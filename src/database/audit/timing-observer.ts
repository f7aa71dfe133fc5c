// An observer that has only a clock. It watches two calls, one of each kind, and says which came first. The two run back
// to back, so a machine that speeds up or slows down affects both alike, and far smaller differences show than in
// calls taken one by one.

/** The moments of one call, in milliseconds. */
export interface Timeline {
  called: number;
  /** Every request until the reply, evictions too. */
  requests: number[];
  replied: number;
  /** The first request of a fixed call that follows at once. Work that goes on after the reply delays it. */
  next: number;
}

/** Two calls in the order in which they ran, and whether the first was of the first kind. */
export interface Trial {
  timelines: [Timeline, Timeline];
  isInOrder: boolean;
}

/** Requests that are nearer to each other than this were sent together. */
const TOGETHER_MS = 0.01;
/** The pauses that it looks at: from the start, from the end, and by length. */
const PAUSES = 8;
const PARTS = 4;

function measuresOf({ called, requests, replied, next }: Timeline): number[] {
  const moments = [called, ...requests, replied];
  const pauses = moments
    .slice(1)
    .map((moment, index) => moment - moments[index])
    .filter((gap, index) => index === 0 || index === requests.length || gap > TOGETHER_MS);
  const some = (list: number[]): number[] => Array.from({ length: PAUSES }, (_, index) => list[index] ?? 0);
  // A pass makes hundreds of requests, so the time of each quarter of them is measured too.
  const edge = (part: number): number => moments[Math.round((part * (moments.length - 1)) / PARTS)];
  return [
    replied - called,
    next - replied,
    ...Array.from({ length: PARTS }, (_, part) => edge(part + 1) - edge(part)),
    ...some(pauses),
    ...some(pauses.toReversed()),
    ...some(pauses.toSorted((left, right) => right - left)),
  ];
}

/** For each measure: 1 if it is larger in the first call, and -1 if in the second. */
function votesOf({ timelines }: Trial): number[] {
  const [first, second] = timelines.map(measuresOf);
  return first.map((measure, index) => Math.sign(measure - second[index]));
}

/** Learns from `lessons` which measures to trust, and returns how often it is right on `trials`. */
export function rightOrders(lessons: Trial[], trials: Trial[]): number {
  const leanings: number[] = [];
  for (const lesson of lessons) {
    votesOf(lesson).forEach((vote, index) => {
      leanings[index] = (leanings[index] ?? 0) + (lesson.isInOrder ? vote : -vote) / lessons.length;
    });
  }
  // A high power keeps many measures that lean by luck from outvoting one that tells.
  const weights = leanings.map((leaning) => leaning ** 5);
  return trials.filter((trial) => {
    const verdict = votesOf(trial).reduce((total, vote, index) => total + vote * weights[index], 0);
    return verdict >= 0 === trial.isInOrder;
  }).length;
}
