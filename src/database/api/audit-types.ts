import type { Progress } from './types.js';

/** What `audit` takes. */
export interface AuditOptions {
  /** Reports each phase of the audit. */
  onProgress?: (progress: Progress) => void;
  /** Stops the audit, which then removes its files and rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Whether to test paced timing too, which takes about two minutes. Default: whether the database was opened with it. */
  timing?: boolean;
}

/** One test of the trace. It passes if its statistic is within its limit. */
export interface AuditCheck {
  /** Stable, for programs. Later releases may add checks. */
  name: string;
  /** What holds if it passes, for people. */
  claim: string;
  /** What the statistic measures, for people. */
  measure: string;
  /** What was found. */
  statistic: number;
  /** The most that passes. */
  limit: number;
  /** Whether the statistic is within the limit. */
  passed: boolean;
}

/** Where one workload read in the file that holds the graph. */
export interface AuditTrace {
  /** `plain` is an encrypted block store with no ORAM, which the audit keeps in memory. */
  store: 'onyx' | 'plain';
  /** One query again and again, or another each time. */
  workload: 'repeated' | 'varied';
  /** The size of that file. */
  fileBytes: number;
  /** For each search in turn, the offsets of its first reads. */
  offsets: number[][];
}

/** How one pair of calls fared, with paced timing or without. */
export interface AuditTimingRun {
  /** The share of the observer's guesses that were right. Chance is a half. */
  accuracy: number;
  /** The mean time of a call of each kind, from its start to its reply. */
  milliseconds: [number, number];
  /** The share of the rounds that overran. It is 0 without pacing. */
  overruns: number;
}

/** Two kinds of call that differ in a secret. An observer saw the times of one of each, and said which came first. */
export interface AuditTimingPair {
  /** Stable, for programs. `control` has no difference to find, and `planted` has a leak that must be found. */
  name: string;
  /** The two kinds, for people. */
  title: string;
  /** How often the observer guessed. */
  guesses: number;
  /** With nothing to find, an accuracy lies this near to a half 95 times in 100. */
  error: number;
  /** Without paced timing. */
  unpaced: AuditTimingRun;
  /** With it. */
  paced: AuditTimingRun;
}

/** What an observer of the clock alone made of a collection of made-up records. */
export interface AuditTiming {
  /** The tick of the paced runs: the database's, or else the default. */
  tickMicroseconds: number;
  /** The size of that collection. */
  records: number;
  /** Every pair that was tried. */
  pairs: AuditTimingPair[];
}

/** Plain JSON. It holds no id, vector or text, but the `plain` traces are what an ordinary store would give away. */
export interface AuditResult {
  /** Whether every check passed. With no leak, fewer than one audit in a million fails. */
  passed: boolean;
  /** The size of the scratch collection, which follows from public values. */
  vectors: number;
  /** The searches that were run on it. */
  searches: number;
  /** The tests of Onyx's trace. */
  checks: AuditCheck[];
  /** An observer of the trace guessed which of `queries` was asked. The last three are shares of right guesses. */
  observer: { queries: number; guesses: number; chance: number; onyx: number; plain: number };
  /** Both workloads on both stores, for drawing. */
  traces: AuditTrace[];
  /** Present if timing was tested. */
  timing?: AuditTiming;
}
