import { PAPER_SETS } from '../../live/paper-sets.js';
import { effortText, figure, table } from '../../report/markdown.js';
import type { RaceResults } from '../results.js';
import { median, planErrors, setLabel, spread, upsertRates, valuesOf } from './figures.js';

function upserts(results: RaceResults): string {
  const rows = Object.entries(results.upserts).map(([key, { turnSeconds, turns }]) => {
    const [set, system, load] = key.split('/');
    const calls = [median(turns.map(({ medianMs }) => medianMs)), Math.max(...turns.map(({ p99Ms }) => p99Ms))];
    const rates = spread(upsertRates(results, set, system, load));
    return [setLabel(set), system, load, `${turns.length} × ${turnSeconds} s`, rates, ...calls];
  });
  return table(['set', 'system', 'load', 'turns', 'upserts/s', 'median call, ms', 'worst p99, ms'], rows);
}

function turnovers({ turnovers: all, disks }: RaceResults): string {
  const rows = Object.entries(all).map(
    ([key, { writtenBytes, entryBytes, recallBefore, recallAfter, diskBytesAfter }]) => [
      ...[setLabel(key.split('/')[0]), key.split('/')[1], entryBytes / 1000, writtenBytes / 1000],
      `${recallBefore.toFixed(3)}, ${recallAfter.toFixed(3)}`,
      `${figure(disks[key] / 1e6)}, ${figure(diskBytesAfter / 1e6)}`,
    ],
  );
  const bytes = ['vector and page, kB', 'written for each upsert, kB'];
  return table(['set', 'system', ...bytes, 'recall before, after', 'disk before, after, MB'], rows);
}

function growth({ growth: all }: RaceResults): string {
  const rows = Object.entries(all).flatMap(([set, { growing, churning }]) =>
    Object.entries({ growing, churning }).flatMap(([stage, { upserts: count, seconds, writes, searches }]) =>
      Object.entries({ writes, searches }).map(([kind, { calls, failures, medianMs, p99Ms, p999Ms, longestMs }]) => [
        ...[setLabel(set), `${stage}, at ${figure(count / seconds)} records/s`, kind],
        ...[calls, failures, medianMs, p99Ms, p999Ms, longestMs],
      ]),
    ),
  );
  return table(['set', 'stage', 'calls', 'made', 'failed', 'median, ms', 'p99', 'p99.9', 'longest'], rows);
}

function checkpoints({ checkpoints: all }: RaceResults): string {
  const rows = Object.entries(all).map(([set, runs]) => [
    ...[setLabel(set), runs.length, spread(runs.map(({ seconds }) => seconds))],
    ...[spread(runs.map(({ during }) => during.p99Ms)), spread(runs.map(({ idle }) => idle.p99Ms))],
  ]);
  return table(['set', 'runs', 'checkpoint, s', 'search p99 during it, ms', 'when idle, ms'], rows);
}

function crashes({ crashes: all }: RaceResults): string {
  const rows = Object.entries(all).map(([set, runs]) => [
    ...[setLabel(set), runs.length, runs[0].copiedBytes / 1e9],
    ...[spread(runs.map(({ copySeconds }) => copySeconds)), spread(runs.map(({ loadSeconds }) => loadSeconds))],
  ]);
  return table(['set', 'runs', 'vault and trees, GB', 'copy, s', 'load, s'], rows);
}

function scale({ scale: all, imports }: RaceResults): string {
  const rows = Object.entries(all).flatMap(([set, { searched, upserted, reopened }]) => {
    const built = imports[`${set}/onyx`]?.[0];
    const latency = (size: 'large' | 'small'): string =>
      `${spread(valuesOf(searched?.[size], 'medianMs'), ' ms')} at ${effortText(searched?.[size].effort ?? {})}`;
    const parts: [string, { peakResidentBytes: number } | undefined, string][] = [
      ['import', built, `${figure(built?.seconds)} s, to ${figure(built?.diskBytes / 1e9)} GB of disk`],
      [
        'search at 0.90',
        searched,
        `${latency('large')}; on ${figure(searched?.smallCount)} records, ${latency('small')}`,
      ],
      ['upsert', upserted, `${figure(upserted?.upserts)} records in ${figure(upserted?.seconds)} s`],
      ['kill and reopen', reopened, `${figure(reopened?.loadSeconds)} s, then a recall of ${figure(reopened?.recall)}`],
    ];
    return parts.flatMap(([step, part, text]) =>
      part ? [[setLabel(set), step, text, part.peakResidentBytes / 1e6]] : [],
    );
  });
  return table(['set', 'step', 'result', 'peak resident, MB'], rows);
}

function plans({ plans: all }: RaceResults): string {
  const rows = Object.entries(all).map(([key, { memory, disk }]) => {
    const [name, vectorType] = key.split('/');
    const { count, dimensions, memoryBytes, diskBytes } = PAPER_SETS[name];
    const sizes = [memory.usedBytes, memory.buildBytes, disk.vaultBytes + disk.treeBytes, memoryBytes, diskBytes];
    return [`${name}, ${count / 1e6}M × ${dimensions}`, vectorType, ...sizes.map((bytes) => bytes / 1e9)];
  });
  return table(['set', 'vectors', 'to serve, GB', 'to build', 'disk', "the paper's memory", "the paper's disk"], rows);
}

function planAgainstRuns(results: RaceResults): string {
  const percent = (error: number): string => `${error > 0 ? '+' : ''}${(100 * error).toFixed(1)}%`;
  const rows = Object.keys(results.defaults).map((key) => {
    const { disk, traffic, memory } = planErrors(results, key);
    return [setLabel(key.split('/')[0]), key.split('/')[1], ...[disk, traffic, memory].map(percent)];
  });
  return table(['set', 'system', 'disk', 'bytes moved by a search', 'memory'], rows);
}

export const WRITE_TABLES = {
  upserts,
  turnovers,
  growth,
  checkpoints,
  crashes,
  scale,
  plans,
  'plan-errors': planAgainstRuns,
};
