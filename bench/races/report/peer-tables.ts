// The tables that hold Onyx against other systems.
import { effortText, figure, table, times } from '../../report/markdown.js';
import { ONYX, type RaceName, RELEASE } from '../entries.js';
import type { Lane, RaceResults } from '../results.js';
import {
  bySet,
  givenBytes,
  importSeconds,
  median,
  ratios,
  setLabel,
  spread,
  upsertRates,
  valuesOf,
} from './figures.js';

function effortOf({ effort, callers, isPinned }: Lane): string {
  const parts = [effortText(effort) || 'default', callers > 1 && `${callers} callers`, !isPinned && 'all cores'];
  return parts.filter(Boolean).join(', ');
}

/** Such as "5 turns of 10 s", for each length that was used. */
function turnsText(runs: { turns: unknown[]; turnSeconds: number }[]): string {
  return [...new Set(runs.map(({ turns, turnSeconds }) => `${turns.length} turns of ${turnSeconds} s`))].join(' or ');
}

function latencies(name: RaceName): (results: RaceResults) => string {
  return ({ races }) => {
    const run = bySet(races, name);
    const rows = run.flatMap(([set, { lanes }]) =>
      Object.entries(lanes).map(([label, lane]) => [
        ...[label === ONYX ? setLabel(set) : '', label, effortOf(lane)],
        ...[median(valuesOf(lane, 'medianMs')), median(valuesOf(lane, 'p99Ms'))],
        label === ONYX ? '' : spread(ratios(lanes[ONYX], lane, 'medianMs'), '×'),
      ]),
    );
    const turns = turnsText(run.map(([, { lanes, turnSeconds }]) => ({ turns: lanes[ONYX].turns, turnSeconds })));
    return table(['set', 'system', 'effort', 'median, ms', 'p99', `Onyx's time against it, in ${turns}`], rows);
  };
}

/** A race of two, on one line for each set. */
function throughputs(name: RaceName): (results: RaceResults) => string {
  return ({ races }) => {
    const run = bySet(races, name);
    const rate = (lane: Lane): string => `${figure(median(valuesOf(lane, 'perSecond')))} (${effortOf(lane)})`;
    const rows = run.map(([set, { lanes }]) => {
      const [ours, theirs] = Object.values(lanes);
      return [setLabel(set), rate(ours), theirs ? rate(theirs) : '–', spread(ratios(ours, theirs, 'perSecond'), '×')];
    });
    const turns = turnsText(run.map(([, { lanes, turnSeconds }]) => ({ turns: lanes[ONYX].turns, turnSeconds })));
    return table(['set', "Onyx's searches/s", "the other's", `ratio, in ${turns}`], rows);
  };
}

const PEER_LABELS: Record<string, string> = {
  'lancedb-rq-coarse': 'LanceDB IVF-RQ',
  'lancedb-hnsw': 'LanceDB IVF-HNSW-SQ',
  'lancedb-pq-coarse': 'LanceDB IVF-PQ',
  'zvec-hnsw': 'Zvec',
  'release-1.0': RELEASE,
};

function imports(results: RaceResults): string {
  const rows = Object.keys(results.sets).flatMap((set) =>
    Object.entries(PEER_LABELS).flatMap(([name, label]) => {
      const [ours, theirs] = ['onyx', name].map((system) => median(importSeconds(results, set, system)));
      const disk = times(results.disks[`${set}/${name}`] / givenBytes(results, set));
      return Number.isNaN(ours / theirs) ? [] : [[setLabel(set), label, theirs, times(ours / theirs), disk]];
    }),
  );
  return table(['set', 'system', 'import, s', "Onyx's time against it", 'its disk against the data'], rows);
}

function upserts(results: RaceResults): string {
  const keys = Object.keys(results.upserts).map((key) => key.split('/'));
  const loads = [...new Set(keys.map(([, , load]) => load))];
  const rows = [...new Set(keys.map(([set, system]) => `${set}/${system}`))].map((key) => {
    const [set, system] = key.split('/');
    const rates = loads.map((load) => spread(upsertRates(results, set, system, load)));
    return [setLabel(set), system === 'onyx' ? ONYX : (PEER_LABELS[system] ?? system), ...rates];
  });
  const turns = turnsText(Object.values(results.upserts));
  return table(['set', `system, in ${turns}`, ...loads.map((load) => `upserts/s: ${load}`)], rows);
}

export const PEER_TABLES = {
  ...{ latency: latencies('latency'), 'float32-latency': latencies('float32') },
  ...{ release: throughputs('release'), paper: throughputs('paper') },
  ...{ imports, upserts },
};
