import type { PreparedSet } from '../data/prepared-set.js';
import type { PaperFile } from '../results.js';

/** What every step is given. */
export interface Bench {
  /** The set on which everything is compared. The others compare only Onyx with the paper's configuration. */
  main: PreparedSet;
  others: PreparedSet[];
  /** The start of the main set, to show how costs grow. */
  tenth: PreparedSet;
  results: PaperFile;
  workDirectory: string;
  /** The length of one timed run. */
  seconds: number;
  oramBlocks: number;
  /** The size of the baselines' traversal hints. */
  hintBytes: number;
}

export type Step = (bench: Bench) => Promise<void>;

const start = performance.now();

export function note(text: string): void {
  const seconds = Math.round((performance.now() - start) / 1000);
  console.error(`${String(Math.floor(seconds / 60)).padStart(3)}:${String(seconds % 60).padStart(2, '0')}  ${text}`);
}
