// The targets for searches, sizes and imports.
import { under } from '../../results.js';
import { systemsNamed } from '../../systems/catalogue.js';
import { EVERY_SET, FILTERED, ONYX, PAPER, RELEASE, TEXT_RECALL, UNTUNED, WITH_TEXT } from '../entries.js';
import type { RaceResults } from '../results.js';
import { givenBytes, importSeconds, median, quickestLance, ratios, valuesOf } from './figures.js';
import { type Bound, row, rowsFor, timesAtLeast, timesAtMost } from './verdicts.js';

function speedRows(results: RaceResults): string[][] {
  const { races } = results;
  const latencyOf = (label: string, set: string) => races[`${set}/latency`]?.lanes[label];
  const gain = (race: string, rival: string) => (set: string) =>
    ratios(races[`${set}/${race}`]?.lanes[ONYX], races[`${set}/${race}`]?.lanes[rival], 'perSecond');
  return [
    ...rowsFor(results, ["median latency, against LanceDB's best of those raced", timesAtMost(1)], WITH_TEXT, (set) =>
      ratios(latencyOf(ONYX, set), quickestLance(races[`${set}/latency`]), 'medianMs'),
    ),
    ...rowsFor(results, ['latency with a 0.1% filter, against none', timesAtMost(1.5)], WITH_TEXT, (set) =>
      ratios(latencyOf(FILTERED, set), latencyOf(ONYX, set), 'medianMs'),
    ),
    ...rowsFor(
      results,
      [`searches a second, against ${RELEASE}`, timesAtLeast(4)],
      WITH_TEXT,
      gain('release', RELEASE),
    ),
    ...rowsFor(results, [`searches a second, against ${PAPER}`, timesAtLeast(5)], EVERY_SET, gain('paper', PAPER)),
    ...rowsFor(results, ['recall at the default effort', { least: TEXT_RECALL, unit: '' }], EVERY_SET, (set) => [
      results.defaults[`${set}/onyx`]?.recall,
    ]),
    ...rowsFor(results, ['ORAM throughput, against a bare replay', { least: 80, unit: '%' }], ['passages'], (set) => {
      const shares = under(results.replays, set).map((each) => (100 * each.accessesPerSecond) / each.replayedPerSecond);
      return [Math.min(...shares)];
    }),
  ];
}

function sizeRows(results: RaceResults): string[][] {
  const diskOf = (system: string) => (set: string) => [results.disks[`${set}/${system}`] / givenBytes(results, set)];
  const secondsOf = (set: string, system: string): number => median(importSeconds(results, set, system));
  const lanceSeconds = (set: string): number[] =>
    systemsNamed('lancedb')
      .map((system) => secondsOf(set, system))
      .filter(Number.isFinite);
  return [
    ...rowsFor(results, ['disk, against the data', timesAtMost(2)], WITH_TEXT, diskOf('onyx')),
    ...rowsFor(results, ['disk with `float32`, against the data', timesAtMost(3.3)], WITH_TEXT, diskOf('onyx-float32')),
    ...rowsFor(results, ['resident memory while serving', { most: 350, unit: ' MB' }], ['wide'], (set) => [
      results.serving[`${set}/onyx`]?.peakResidentBytes / 1e6,
    ]),
    ...rowsFor(results, ["import, against LanceDB's quickest", timesAtMost(1)], EVERY_SET, (set) =>
      lanceSeconds(set).length > 0 ? [secondsOf(set, 'onyx') / Math.min(...lanceSeconds(set))] : [],
    ),
    row('import, against that of a tenth of the records', 'wide', timesAtMost(11), [
      secondsOf('wide', 'onyx') / secondsOf('wide@100000', 'onyx'),
    ]),
  ];
}

/** The bounds are release 1.0's figures, with `float32` vectors, but for its resident memory of 185 MB. */
function siftRows({ races, defaults, serving, disks }: RaceResults): string[][] {
  const [race, untuned, served] = [races['sift/float32'], defaults['sift/onyx-float32'], serving['sift/onyx-float32']];
  const sift = (measure: string, bound: Bound, values: number[]): string[] =>
    row(`\`float32\`: ${measure}`, 'sift', bound, values);
  return [
    sift('recall at the default effort', { least: 0.985, unit: '' }, [untuned?.recall]),
    sift(
      'median latency at the default effort',
      { most: 3.27, unit: ' ms' },
      valuesOf(race?.lanes[UNTUNED], 'medianMs'),
    ),
    sift('searches a second', { least: 268, unit: '' }, [served?.timing.perSecond]),
    sift('requests for a search', { most: 166, unit: '' }, [untuned?.requests]),
    sift('bytes moved by a search', { most: 538, unit: ' kB' }, [(untuned?.readBytes + untuned?.writeBytes) / 1000]),
    sift(
      "latency at 0.90, against LanceDB's",
      timesAtMost(0.47),
      ratios(race?.lanes[ONYX], quickestLance(race), 'medianMs'),
    ),
    sift('disk', { most: 2.48, unit: ' GB' }, [disks['sift/onyx-float32'] / 1e9]),
    sift('resident memory while serving', { most: 170, unit: ' MB' }, [served?.peakResidentBytes / 1e6]),
  ];
}

export function searchTargets(results: RaceResults): string[][] {
  return [...speedRows(results), ...sizeRows(results), ...siftRows(results)];
}
