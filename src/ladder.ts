/** Public sizes that stand in for a secret one. Its rungs double at first, and then rise in finer steps. */
export interface Ladder {
  lowest: number;
  lastDoubling: number;
  /** Beyond `lastDoubling`. */
  rungsPerDoubling: number;
}

/** The lowest rung that holds `size`. */
export function rungOn({ lowest, lastDoubling, rungsPerDoubling }: Ladder, size: number): number {
  let rung = lowest;
  while (rung < Math.min(size, lastDoubling)) rung *= 2;
  for (let step = 1; rung < size; step++) rung = Math.round(lastDoubling * 2 ** (step / rungsPerDoubling));
  return rung;
}
