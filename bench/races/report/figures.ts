// The figures that the tables share. Whatever was not measured is NaN.
import { WRITE_LOADS } from '../../live/write-loads.js';
import { quantile, type Timing } from '../../measure/timing.js';
import { figure } from '../../report/markdown.js';
import type { Lane, RaceResults } from '../results.js';

export type Measure = keyof Pick<Timing, 'medianMs' | 'p99Ms' | 'perSecond' | 'cpuMs'>;

export function median(values: number[]): number {
  return values.length === 0 ? Number.NaN : quantile(values, 0.5);
}

/** The median, and the range in brackets. */
export function spread(values: number[], unit = ''): string {
  if (values.length === 0) return '–';
  const range = values.length > 1 ? ` (${figure(Math.min(...values))}–${figure(Math.max(...values))})` : '';
  return `${figure(median(values))}${unit}${range}`;
}

export function valuesOf(lane: Lane | undefined, measure: Measure): number[] {
  return lane?.turns.map((timing) => timing[measure]) ?? [];
}

/** One ratio for each round that both lanes have run. */
export function ratios(one: Lane | undefined, other: Lane | undefined, measure: Measure): number[] {
  const [above, below] = [valuesOf(one, measure), valuesOf(other, measure)];
  return above.slice(0, below.length).map((value, round) => value / below[round]);
}

/** The results of a section that are about one race or system, by set. */
export function bySet<Value>(section: Record<string, Value>, name: string): [set: string, value: Value][] {
  return Object.entries(section).flatMap(([key, value]) =>
    key.endsWith(`/${name}`) ? [[key.split('/')[0], value]] : [],
  );
}

export function importSeconds({ imports }: RaceResults, set: string, system: string): number[] {
  return imports[`${set}/${system}`]?.map(({ seconds }) => seconds) ?? [];
}

/** Records a second, in each turn. */
export function upsertRates({ upserts }: RaceResults, set: string, system: string, load: string): number[] {
  return upserts[`${set}/${system}/${load}`]?.turns.map(({ perSecond }) => perSecond * WRITE_LOADS[load].batch) ?? [];
}

/** How far `plan` was above a run, as a share of what was measured. */
export function planErrors(
  { defaults, disks }: RaceResults,
  key: string,
): Record<'disk' | 'traffic' | 'memory', number> {
  const { planned, readBytes, writeBytes, addedResidentBytes } = defaults[key];
  return {
    disk: (planned.disk.vaultBytes + planned.disk.treeBytes) / disks[key] - 1,
    traffic: (planned.query.readBytes + planned.query.writeBytes) / (readBytes + writeBytes) - 1,
    memory: planned.memory.usedBytes / addedResidentBytes - 1,
  };
}

/** The float32 vectors and the text. */
export function givenBytes({ sets }: RaceResults, set: string): number {
  return sets[set] ? 4 * sets[set].count * sets[set].dimensions + sets[set].textBytes : Number.NaN;
}

/** A set's name as the tables give it, which says if it is generated or only a part. */
export function setLabel(set: string): string {
  const [source, count] = set.split('@');
  const notes = [
    ['wide', 'large'].includes(source) && 'generated',
    count && `first ${Number(count).toLocaleString('en-US')}`,
  ];
  return notes.some(Boolean) ? `${source} (${notes.filter(Boolean).join(', ')})` : source;
}
