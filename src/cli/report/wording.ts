import type { AuditResult, AuditTiming, AuditTimingPair, AuditTimingRun } from '../../index.js';

export function formatShare(share: number): string {
  return `${Number((100 * share).toFixed(1))}%`;
}

export function verdictOf({ passed, checks }: AuditResult): string {
  if (passed) return `Passed: ${checks.length} checks found no leak.`;
  const failures = checks.filter((check) => !check.passed).length;
  return `Failed: ${failures} of ${checks.length} checks found a leak.`;
}

export const timingTitles = ['pair', 'unpaced', 'paced', 'error', 'unpaced ms', 'paced ms', 'overruns'];

export function timingCaption({ records, tickMicroseconds }: AuditTiming): string {
  return (
    `How often an observer of the clock told two kinds of call apart, on ${records} made-up records with a tick of ` +
    `${tickMicroseconds} microseconds. Chance is 50%, and 95 results in 100 lie within the error of it.`
  );
}

/** One for each of `timingTitles`. */
export function timingCells({ title, error, unpaced, paced }: AuditTimingPair): string[] {
  const times = ({ milliseconds }: AuditTimingRun): string => milliseconds.map((each) => each.toFixed(2)).join(' / ');
  const shares = [unpaced.accuracy, paced.accuracy, error].map(formatShare);
  return [title, ...shares, times(unpaced), times(paced), formatShare(paced.overruns)];
}
