// The targets for writes, recovery and scale.
import { PAPER_SETS } from '../../live/paper-sets.js';
import { WRITE_LOADS } from '../../live/write-loads.js';
import type { Percentiles } from '../../measure/latencies.js';
import type { RaceResults } from '../results.js';
import { planErrors, ratios, upsertRates } from './figures.js';
import { row, rowsFor, timesAtLeast, timesAtMost } from './verdicts.js';

const WIDE = ['wide'];
const LARGE = ['large'];

function costRows(results: RaceResults): string[][] {
  const turnoverOf = (set: string, system: string) => results.turnovers[`${set}/${system}`];
  const gain = (load: string) => (set: string) => {
    const theirs = upsertRates(results, set, 'release-1.0', load);
    return upsertRates(results, set, 'onyx', load).map((rate, round) => rate / theirs[round]);
  };
  return [
    ...rowsFor(results, ['bytes written for an upsert, against its vector and page', timesAtMost(20)], WIDE, (set) => [
      turnoverOf(set, 'onyx')?.writtenBytes / turnoverOf(set, 'onyx')?.entryBytes,
    ]),
    ...rowsFor(results, ["bytes written for an upsert, against release 1.0's", timesAtMost(0.2)], WIDE, (set) => [
      turnoverOf(set, 'onyx')?.writtenBytes / turnoverOf(set, 'release-1.0')?.writtenBytes,
    ]),
    ...Object.keys(WRITE_LOADS).flatMap((load) =>
      rowsFor(results, [`upserts a second, against release 1.0: ${load}`, timesAtLeast(8)], WIDE, gain(load)),
    ),
  ];
}

function stallRows(results: RaceResults): string[][] {
  /** The worst of writes and searches, in either stage. */
  const worst = (measure: (calls: Percentiles) => number) => (set: string) => {
    const { growing, churning } = results.growth[set] ?? {};
    if (!growing) return [];
    return [Math.max(...[growing, churning].flatMap(({ writes, searches }) => [measure(writes), measure(searches)]))];
  };
  return [
    ...rowsFor(
      results,
      ['growing and churning: 99.9th percentile, against the median', timesAtMost(50)],
      WIDE,
      worst(({ p999Ms, medianMs }) => p999Ms / medianMs),
    ),
    ...rowsFor(
      results,
      ['growing and churning: the longest call', { most: 1000, unit: ' ms' }],
      WIDE,
      worst(({ longestMs }) => longestMs),
    ),
    ...rowsFor(
      results,
      ['growing and churning: calls that failed', { most: 0, unit: '' }],
      WIDE,
      worst(({ failures }) => failures),
    ),
    ...rowsFor(results, ['search p99 in a checkpoint, against idle', timesAtMost(3)], WIDE, (set) =>
      (results.checkpoints[set] ?? []).map(({ during, idle }) => during.p99Ms / idle.p99Ms),
    ),
    ...rowsFor(results, ['load after a crash, against an `O_DIRECT` copy', timesAtMost(2)], WIDE, (set) =>
      (results.crashes[set] ?? []).map(({ loadSeconds, copySeconds }) => loadSeconds / copySeconds),
    ),
  ];
}

function scaleRows(results: RaceResults): string[][] {
  const { scale, imports } = results;
  const peakGigabytes = (set: string): number[] => {
    const { searched, upserted, reopened } = scale[set] ?? {};
    const parts = [imports[`${set}/onyx`]?.[0], searched, upserted, reopened];
    return [Math.max(...parts.map((part) => part?.peakResidentBytes ?? Number.NaN)) / 1e9];
  };
  return [
    ...rowsFor(results, ['memory, from import to reopening', { most: 4, unit: ' GB' }], LARGE, peakGigabytes),
    ...rowsFor(results, ['recall after reopening, at the default effort', { least: 0.9, unit: '' }], LARGE, (set) => [
      scale[set]?.reopened?.recall ?? Number.NaN,
    ]),
    ...rowsFor(results, ['latency at 0.90, against that of a twentieth', timesAtMost(2)], LARGE, (set) =>
      ratios(scale[set]?.searched?.large, scale[set]?.searched?.small, 'medianMs'),
    ),
  ];
}

function planRows(results: RaceResults): string[][] {
  const ofPaper = Object.entries(PAPER_SETS).flatMap(([name, { capBytes, diskBytes }]) => {
    const { memory, disk } = results.plans[`${name}/float16`] ?? {};
    return [
      row('`plan`: memory to serve, or to build', name, { most: capBytes / 1e9, unit: ' GB' }, [
        Math.max(memory?.usedBytes, memory?.buildBytes) / 1e9,
      ]),
      row("`plan`: disk, against the paper's", name, timesAtMost(1), [
        (disk?.vaultBytes + disk?.treeBytes) / diskBytes,
      ]),
    ];
  });
  const errors = Object.keys(results.defaults).map((key) => planErrors(results, key));
  const ofRuns = (['disk', 'traffic', 'memory'] as const).map((measure) =>
    row(`\`plan\`: its largest error in ${measure}`, 'every run', { most: 15, unit: '%' }, [
      Math.max(...errors.map((error) => 100 * Math.abs(error[measure]))),
    ]),
  );
  return [...ofPaper, ...ofRuns];
}

export function writeTargets(results: RaceResults): string[][] {
  return [...costRows(results), ...stallRows(results), ...scaleRows(results), ...planRows(results)];
}
