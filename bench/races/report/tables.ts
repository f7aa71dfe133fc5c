import { effortText, figure, profileTable, replayTable, table, times } from '../../report/markdown.js';
import { ONYX, type RaceName } from '../entries.js';
import type { Lane, RaceResults } from '../results.js';
import { bySet, givenBytes, type Measure, median, ratios, setLabel, spread, valuesOf } from './figures.js';
import { targetsTable } from './targets.js';

function effortOf({ effort, callers, isPinned }: Lane): string {
  const parts = [effortText(effort) || 'default', callers > 1 && `${callers} callers`, !isPinned && 'all cores'];
  return parts.filter(Boolean).join(', ');
}

function raceTable(name: RaceName, measure: Measure): (results: RaceResults) => string {
  const [heading, second]: [string, Measure] =
    measure === 'medianMs' ? ['median, ms', 'p99Ms'] : ['searches/s', 'cpuMs'];
  return ({ races }) => {
    const rows = bySet(races, name).flatMap(([set, { lanes, turnSeconds }]) =>
      Object.entries(lanes).map(([label, lane]) => [
        ...[setLabel(set), label, lane.settings, effortOf(lane), lane.recall.toFixed(3)],
        ...[`${lane.turns.length} × ${turnSeconds} s`, spread(valuesOf(lane, measure)), median(valuesOf(lane, second))],
        label === ONYX ? '' : spread(ratios(lanes[ONYX], lane, measure), '×'),
      ]),
    );
    const measures = [heading, second === 'p99Ms' ? 'p99, ms' : 'CPU, ms', "Onyx's, against it"];
    return table(['set', 'system', 'index', 'effort', 'recall', 'turns', ...measures], rows);
  };
}

function imports(results: RaceResults): string {
  const rows = Object.entries(results.disks).flatMap(([key, diskBytes]) => {
    const [set, system] = key.split('/');
    const runs = results.imports[key] ?? [];
    const isCompared =
      runs.length > 0 || (results.sets[set].textBytes > 0 && /^(onyx(-float32)?|release.*)$/.test(system));
    const phases = Object.entries(runs[0]?.phaseSeconds ?? {}).map(([phase, spent]) => `${phase} ${figure(spent)}`);
    const seconds = spread(runs.map((run) => run.seconds));
    const sizes = [runs[0]?.peakResidentBytes / 1e6, diskBytes / 1e6, times(diskBytes / givenBytes(results, set))];
    return isCompared ? [[setLabel(set), system, seconds, phases.join(', '), ...sizes]] : [];
  });
  rows.sort((one, other) => `${one[0]}`.localeCompare(`${other[0]}`));
  return table(['set', 'system', 'import, s', 'phases, s', 'peak resident, MB', 'disk, MB', 'against the data'], rows);
}

function defaults({ defaults: all, serving }: RaceResults): string {
  const rows = Object.entries(all).map(([key, { effort, recall, requests, readBytes, writeBytes }]) => [
    ...[setLabel(key.split('/')[0]), key.split('/')[1], effortText(effort), recall.toFixed(3)],
    ...[requests, readBytes / 1000, writeBytes / 1000],
    ...[serving[key]?.timing.perSecond, serving[key]?.peakResidentBytes / 1e6],
  ]);
  const traffic = ['requests', 'read, kB', 'written, kB'];
  return table(['set', 'system', 'effort', 'recall', ...traffic, 'searches/s', 'peak resident, MB'], rows);
}

function hardness({ hardness: all }: RaceResults): string {
  const rows = Object.entries(all).flatMap(([system, efforts]) =>
    efforts.map(({ effort, real, generated }) => [
      ...[system, effortText(effort), real.toFixed(3), generated.toFixed(3)],
      generated <= real ? 'no easier' : '**easier**',
    ]),
  );
  return table(['system', 'effort', 'recall on passages-mpnet', 'on as many rows of wide', 'wide is'], rows);
}

/** Each by the name under which docs/performance.md has a place for it. */
export const RACE_TABLES: Record<string, (results: RaceResults) => string> = {
  hardware: ({ run }) => `Measured on ${run.hardware}.`,
  targets: targetsTable,
  latency: raceTable('latency', 'medianMs'),
  release: raceTable('release', 'perSecond'),
  paper: raceTable('paper', 'perSecond'),
  float32: raceTable('float32', 'medianMs'),
  ...{ imports, defaults, hardness },
  replays: ({ replays }) => replayTable(replays),
  'passages-profile': ({ serving }) => profileTable(serving['passages/onyx']?.profile),
  'wide-profile': ({ serving }) => profileTable(serving['wide/onyx']?.profile),
};
