import type { Progress } from './types.js';

/** What `audit` takes. */
export interface AuditOptions {
  /** Reports each phase of the audit. */
  onProgress?: (progress: Progress) => void;
  /** Stops the audit, which then removes its files and rejects with the signal's reason. */
  signal?: AbortSignal;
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
}
