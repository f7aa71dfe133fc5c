import { effortText, figure, replayTable, table, times } from '../../report/markdown.js';
import { EVERY_SET, ONYX, type RaceName } from '../entries.js';
import type { Lane, RaceResults } from '../results.js';
import {
  bySet,
  givenBytes,
  importSeconds,
  type Measure,
  median,
  ratios,
  setLabel,
  spread,
  valuesOf,
} from './figures.js';
import { searchTargets } from './search-targets.js';
import { targetsTable } from './verdicts.js';
import { WRITE_TABLES } from './write-tables.js';
import { writeTargets } from './write-targets.js';

const PROFILE_LINES = 6;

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

/** One line for each shape of data, with the costs that a user asks about first. */
function shapes(results: RaceResults): string {
  const { sets, disks, races, serving, defaults: untuned } = results;
  const measured = [...EVERY_SET, 'large'].filter((set) => `${set}/onyx` in untuned);
  const rows = measured.map((set) => {
    const [key, { count, dimensions, textBytes }] = [`${set}/onyx`, sets[set]];
    const text = textBytes > 0 ? `, ${Math.round(textBytes / count)} B of text` : '';
    return [
      ...[setLabel(set), `${count.toLocaleString('en-US')} × ${dimensions}${text}`],
      ...[givenBytes(results, set) / 1e6, disks[key] / 1e6, median(importSeconds(results, set, 'onyx'))],
      ...[untuned[key].recall.toFixed(3), serving[key]?.timing.perSecond, serving[key]?.peakResidentBytes / 1e6],
      median(valuesOf(races[`${set}/latency`]?.lanes[ONYX], 'medianMs')),
    ];
  });
  const sizes = ['data, MB', 'disk, MB', 'import, s'];
  return table(['set', 'records', ...sizes, 'recall', 'searches/s', 'memory, MB', 'median at 0.95, ms'], rows);
}

function imports(results: RaceResults): string {
  const rows = Object.entries(results.disks).flatMap(([key, diskBytes]) => {
    const [set, system] = key.split('/');
    const runs = results.imports[key] ?? [];
    const isCompared =
      runs.length > 0 || (results.sets[set].textBytes > 0 && /^(onyx(-float32)?|release.*)$/.test(system));
    const phases = Object.entries(runs[0]?.phaseSeconds ?? {}).map(([phase, spent]) => `${phase} ${figure(spent)}`);
    const seconds = spread(runs.map((run) => run.seconds));
    const sizes = [
      median(runs.map((run) => run.cpuSeconds)),
      runs[0]?.peakResidentBytes / 1e6,
      diskBytes / 1e6,
      times(diskBytes / givenBytes(results, set)),
    ];
    return isCompared ? [[setLabel(set), system, seconds, phases.join(', '), ...sizes]] : [];
  });
  rows.sort((one, other) => `${one[0]}`.localeCompare(`${other[0]}`));
  return table(
    ['set', 'system', 'import, s', 'phases, s', 'CPU, s', 'peak resident, MB', 'disk, MB', 'against the data'],
    rows,
  );
}

function defaults({ defaults: all }: RaceResults): string {
  const rows = Object.entries(all).map(([key, { effort, requests, readBytes, writeBytes }]) => [
    ...[setLabel(key.split('/')[0]), key.split('/')[1], effortText(effort)],
    ...[requests, readBytes / 1000, writeBytes / 1000],
  ]);
  return table(['set', 'system', 'default effort', 'requests', 'read, kB', 'written, kB'], rows);
}

function filters({ filters: all }: RaceResults): string {
  const rows = Object.entries(all).map(([set, recalls]) => [
    setLabel(set),
    ...Object.values(recalls).map((recall) => recall.toFixed(3)),
  ]);
  return table(['set', ...Object.keys(Object.values(all)[0] ?? {})], rows);
}

function profiles({ profiles: all }: RaceResults): string {
  const rows = Object.entries(all).map(([key, profile]) => {
    const top = profile.slice(0, PROFILE_LINES).map(({ name, share }) => `${Math.round(100 * share)}% \`${name}\``);
    return [setLabel(key.split('/')[0]), key.split('/')[1], top.join(', ')];
  });
  return table(['set', 'work', "the main thread's time"], rows);
}

function hardness({ hardness: all }: RaceResults): string {
  const rows = Object.entries(all).flatMap(([key, efforts]) =>
    efforts.map(({ effort, real, generated }) => [
      ...[key.split('/')[1], effortText(effort), real.toFixed(3), generated.toFixed(3)],
      generated <= real ? 'no easier' : '**easier**',
    ]),
  );
  return table(['system', 'effort', 'recall on passages-mpnet', 'on as many rows of wide', 'wide is'], rows);
}

/** Each by the name under which docs/performance.md has a place for it. */
export const RACE_TABLES: Record<string, (results: RaceResults) => string> = {
  hardware: ({ run }) => `Measured on ${run.hardware}.`,
  shapes,
  targets: (results) => targetsTable([...searchTargets(results), ...writeTargets(results)]),
  latency: raceTable('latency', 'medianMs'),
  release: raceTable('release', 'perSecond'),
  paper: raceTable('paper', 'perSecond'),
  float32: raceTable('float32', 'medianMs'),
  ...{ imports, defaults, filters, hardness, profiles },
  ...WRITE_TABLES,
  replays: ({ replays }) => replayTable(replays),
};
