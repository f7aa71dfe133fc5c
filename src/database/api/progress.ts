import type { BackgroundTask, Progress } from './types.js';

export type Report = (phase: Progress['phase'], done: number, total: number | undefined, task?: BackgroundTask) => void;

/** Reports to a call's own observer if it has one, and else to the database's. */
export function reportTo(
  observer: ((progress: Progress) => void) | undefined,
  fallback: Report = () => undefined,
): Report {
  return observer ? (phase, done, total, task) => observer({ phase, done, total, ...(task && { task }) }) : fallback;
}

/** Makes each report a point at which the work stops, if the signal says so. */
export function stoppable(report: Report, signal: AbortSignal | undefined): Report {
  return (phase, done, total) => {
    signal?.throwIfAborted();
    report(phase, done, total);
  };
}
