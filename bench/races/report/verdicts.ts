// Each target beside what was measured. A target that has no result is named below the table.
import { table } from '../../report/markdown.js';
import type { RaceResults } from '../results.js';
import { median, setLabel, spread } from './figures.js';

export type Bound =
  { most: number; least?: undefined; unit: string } | { least: number; most?: undefined; unit: string };

const NOT_MEASURED = 'not measured';

export const timesAtMost = (most: number): Bound => ({ most, unit: '×' });
export const timesAtLeast = (least: number): Bound => ({ least, unit: '×' });

/** The verdict goes by the median. */
export function row(measure: string, set: string, { most, least, unit }: Bound, measured: number[]): string[] {
  const values = measured.filter(Number.isFinite);
  const target = most === undefined ? `${least}${unit} or more` : `${most}${unit} or less`;
  const isMet = most === undefined ? median(values) >= least : median(values) <= most;
  const verdict = isMet ? 'met' : '**missed**';
  return [measure, setLabel(set), target, spread(values, unit), values.length > 0 ? verdict : NOT_MEASURED];
}

/** A row for each set. Where a whole set has no result, its largest part that has one stands in. */
export function rowsFor(
  results: RaceResults,
  [measure, bound]: [string, Bound],
  sets: string[],
  valuesOn: (set: string) => number[],
): string[][] {
  return sets.map((whole) => {
    const parts = Object.keys(results.sets).filter((set) => set.startsWith(`${whole}@`));
    parts.sort((one, other) => results.sets[other].count - results.sets[one].count);
    const set = [whole, ...parts].find((each) => valuesOn(each).some(Number.isFinite)) ?? whole;
    return row(measure, set, bound, valuesOn(set));
  });
}

export function targetsTable(rows: string[][]): string {
  const measured = rows.filter((cells) => cells.at(-1) !== NOT_MEASURED);
  const missing = new Map<string, string[]>();
  for (const [measure, set] of rows.filter((cells) => cells.at(-1) === NOT_MEASURED)) {
    missing.set(measure, [...(missing.get(measure) ?? []), set]);
  }
  const shown = table(['measure', 'set', 'target', 'measured', ''], measured);
  if (measured.length === 0 || missing.size === 0) return shown;
  const list = [...missing].map(([measure, sets]) => `- ${measure}: ${sets.join(', ')}`);
  return [shown, '', 'Not measured:', '', ...list].join('\n');
}
