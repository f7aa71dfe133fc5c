import { CALLERS } from '../measure/curve.js';
import type { Timing } from '../measure/timing.js';
import { type Results, under } from '../results.js';
import {
  bestModelled,
  bestModelledOram,
  fastestOram,
  namesUnder,
  OURS,
  PAPER,
  RIVALS,
  runsOf,
  variantsOf,
} from './best.js';
import type { Chart } from './chart.js';
import { MACHINES, modelled, queriesPerDollar } from './model.js';

const COMPARED = [OURS, PAPER, ...RIVALS, 'usearch'];
const LATENCY = { name: 'median latency, ms', base: 10 };
const QUERIES = { name: 'queries a second', base: 10 };
const ACCESSES = { name: 'accesses a second', base: 10 };

/** The points that no other beats on both axes, given the sign of what is better on each. */
function frontier(points: number[][], xSign: number, ySign: number): number[][] {
  const kept: number[][] = [];
  for (const point of points.toSorted((one, other) => xSign * (other[0] - one[0]) || ySign * (other[1] - one[1]))) {
    if (kept.every((better) => ySign * point[1] > ySign * better[1])) kept.push(point);
  }
  return kept;
}

function blockSizes({ orams }: Results): Chart {
  const sizes = namesUnder(orams, 'sizes');
  const lines = ['Onyx-ORAM', 'Ring ORAM', 'Path ORAM'].flatMap((group) => {
    const along = (speedOf: (size: string) => number | undefined): number[][] =>
      sizes.map((size) => [Number(size), speedOf(size) ?? Number.NaN]);
    const modelledSpeed = (timing: Timing | undefined): number | undefined => timing && modelled(timing).perSecond;
    return [
      { group, points: along((size) => fastestOram(under(orams, 'sizes', size, group))?.timing.perSecond) },
      {
        group,
        dashed: true,
        points: along((size) => modelledSpeed(bestModelledOram(under(orams, 'sizes', size, group)))),
      },
    ];
  });
  return {
    title: "ORAM throughput by block size (dashed: modelled for the paper's SSD)",
    x: { name: 'block, bytes', base: 2 },
    y: ACCESSES,
    lines,
  };
}

function oramLatency({ orams }: Results): Chart {
  const lines = namesUnder(orams, 'ablation').map((group) => {
    const timings = under(orams, 'ablation', group).flatMap((oram) => oram.timings);
    return {
      group,
      points: frontier(
        timings.map(({ medianMs, perSecond }) => [medianMs, perSecond]),
        -1,
        1,
      ),
    };
  });
  return {
    title: 'ORAM throughput against latency: 512 B, 1 to 128 accesses in flight',
    x: LATENCY,
    y: ACCESSES,
    lines,
  };
}

function throughputAndLatency(results: Results): Chart {
  const { main } = results.run;
  const lines = COMPARED.map((group) => {
    const points = runsOf(variantsOf(results, main, group)).map(({ timing }) => [timing.medianMs, timing.perSecond]);
    return { group, points: frontier(points, -1, 1) };
  });
  return { title: `${main} at recall 0.90: the best of 1, 2, 4 and 8 callers`, x: LATENCY, y: QUERIES, lines };
}

/** One line for each number of callers, of which only that of `solidCallers` is solid. */
function againstRecall(results: Results, measure: 'perSecond' | 'medianMs', solidCallers: number): Chart['lines'] {
  return COMPARED.flatMap((group) => {
    const runs = runsOf(variantsOf(results, results.run.main, group), 0);
    return CALLERS.map((callers) => {
      const own = runs.filter(({ timing }) => timing.callers === callers);
      const points = frontier(
        own.map(({ point, timing }) => [point.recall, timing[measure]]),
        1,
        measure === 'perSecond' ? 1 : -1,
      );
      return { group, points, dashed: callers !== solidCallers && own.length < runs.length };
    });
  });
}

function cost(results: Results): Chart {
  const lines = [OURS, PAPER, ...RIVALS].flatMap((group) => {
    const run = bestModelled(variantsOf(results, results.run.main, group));
    if (!run) return [];
    return [1, 2, 3, 4].map((cores) => {
      const machines = MACHINES.filter((machine) => machine.cores === cores);
      const points = machines.map((machine) => [
        machine.ssdUnits,
        queriesPerDollar(run.timing, run.system.diskBytes, machine) / 1e6,
      ]);
      return { group, dashed: cores > 1, points: points.filter(([, queries]) => queries > 0) };
    });
  });
  const y = { name: 'million queries a dollar', base: 10 };
  return {
    title: "Modelled cost at the paper's prices (solid: 1 core; dashed: 2 to 4)",
    x: { name: 'SSD units', base: 2 },
    y,
    lines,
  };
}

/** Each by the name of its file. */
export const PLOTS: Record<string, (results: Results) => Chart> = {
  'oram-block-sizes': blockSizes,
  'oram-latency': oramLatency,
  'throughput-latency': throughputAndLatency,
  'recall-throughput': (results) => ({
    title: `${results.run.main}: throughput against recall (solid: 8 callers; dashed: 1, 2 and 4)`,
    ...{ x: { name: 'recall@10', max: 1 }, y: QUERIES, lines: againstRecall(results, 'perSecond', 8) },
  }),
  'recall-latency': (results) => ({
    title: `${results.run.main}: latency against recall (solid: 1 caller; dashed: 2, 4 and 8)`,
    ...{ x: { name: 'recall@10', max: 1 }, y: LATENCY, lines: againstRecall(results, 'medianMs', 1) },
  }),
  'queries-per-dollar': cost,
};
