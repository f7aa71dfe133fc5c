import type { Cost } from '../measure/timing.js';
import { leastBy, type Results, under } from '../results.js';
import type { SystemResult } from '../searches/time-system.js';
import {
  bestModelled,
  bestModelledOram,
  COMPASS,
  fastestOf,
  fastestOram,
  gainIn,
  mean,
  namesUnder,
  OURS,
  PAPER,
  PEERS,
  quickestOf,
  RIVALS,
  runsOf,
  variantsOf,
} from './best.js';
import { effortText, figure, table, times } from './markdown.js';
import { MACHINES, modelled, queriesPerDollar } from './model.js';
import { cheapestPlain, ratiosTable } from './ratios.js';

type Cells = (string | number | undefined)[];

const COST_HEADINGS = ['requests', 'read, kB', 'written, kB', 'CPU, ms'];
const SYSTEM_HEADINGS = ['effort', 'recall', 'queries/s', 'median, ms', ...COST_HEADINGS, 'modelled queries/s'];

function costCells({ requests, readBytes, writeBytes, cpuMs }: Cost): Cells {
  return [requests, readBytes / 1000, writeBytes / 1000, cpuMs];
}

function modelledText(cost: Cost | undefined): string {
  return cost ? `${figure(modelled(cost).perSecond)} (${modelled(cost).limit})` : '–';
}

/** Effort and costs are those of the fastest run. Latency and the model each take their own best. */
function systemRows(label: string[], variants: SystemResult[]): Cells[] {
  const run = fastestOf(variants);
  if (!run) return [];
  const { point, timing } = run;
  const speeds = [timing.perSecond, quickestOf(variants)?.timing.medianMs];
  return [
    [
      ...label,
      effortText(point.effort),
      point.recall.toFixed(3),
      ...speeds,
      ...costCells(timing),
      modelledText(bestModelled(variants)?.timing),
    ],
  ];
}

function comparedSets({ sets, run }: Results): string[] {
  return Object.keys(sets).filter((set) => set !== run.tenth);
}

function orams(results: Results): string {
  const rows = namesUnder(results.orams, 'ablation').flatMap((name): Cells[] => {
    const variants = under(results.orams, 'ablation', name);
    const best = fastestOram(variants);
    if (!best) return [];
    const { oram, timing } = best;
    const latency = Math.min(...variants.map(({ timings }) => timings[0].medianMs));
    const sizes = [oram.clientBytes / oram.blocks, times(oram.diskBytes / oram.blocks / oram.blockBytes)];
    return [
      [
        name,
        oram.settings,
        timing.perSecond,
        latency,
        ...costCells(timing),
        modelledText(bestModelledOram(variants)),
        ...sizes,
      ],
    ];
  });
  return table(
    [
      'ORAM',
      'best settings',
      'accesses/s',
      'median, ms',
      ...COST_HEADINGS,
      'modelled accesses/s',
      'client, B/block',
      'storage',
    ],
    rows,
  );
}

function plainSearches(results: Results): string {
  const rows = comparedSets(results).flatMap((set) => {
    const coupled = cheapestPlain(results, set, ({ kind }) => kind === 'diskann');
    return (results.efforts[`${set}/paper`] ?? []).flatMap(({ choice }): Cells[] => {
      const setting = cheapestPlain(results, set, (each) => each === choice);
      if (!setting || !coupled) return [];
      const decoupled = choice.pruningBytes > 0 ? `Onyx-ANNS, ${choice.pruningBytes} B` : 'naive decoupling';
      const change = [
        times(coupled.bytes / setting.bytes),
        `+${Math.round(100 * (setting.reads / coupled.reads - 1))}%`,
      ];
      return [
        [
          set,
          choice.kind === 'diskann' ? 'DiskANN' : decoupled,
          effortText(setting.effort),
          setting.reads,
          setting.bytes / 1000,
          ...change,
        ],
      ];
    });
  });
  return table(['set', 'search', 'effort', 'reads', 'kB', 'fewer bytes', 'more reads'], rows);
}

function systems(results: Results): string {
  const { main } = results.run;
  const leading = [OURS, PAPER, ...RIVALS];
  const rest = namesUnder(results.systems, main).filter((name) => ![...leading, ...PEERS].includes(name));
  return table(
    ['system', ...SYSTEM_HEADINGS],
    [...leading, ...rest].flatMap((name) => systemRows([name], variantsOf(results, main, name))),
  );
}

function compass(results: Results): string {
  const points = variantsOf(results, results.run.main, COMPASS).flatMap((system) => system.points);
  const rows = points.map(({ target, effort, recall, timings }) => [
    `${effortText(effort)}${target === undefined ? " (its authors')" : ''}`,
    recall.toFixed(3),
    Math.max(...timings.map(({ perSecond }) => perSecond)),
    timings[0].answerMs,
    timings[0].medianMs,
    ...costCells(timings[0]),
  ]);
  return table(
    ['effort', 'recall', 'queries/s', 'median to the answer, ms', 'with the eviction, ms', ...COST_HEADINGS],
    rows,
  );
}

function pruning(results: Results): string {
  const rows = comparedSets(results).flatMap((set) => [
    ...['DiskANN', 'naive decoupling'].flatMap((name) =>
      systemRows([set, name], variantsOf(results, set, `Onyx-ORAM + ${name}`)),
    ),
    ...variantsOf(results, set, PAPER)
      .map((system) => ({ system, bytes: Number(/(\d+) B pruning/.exec(system.settings)?.[1]) }))
      .sort((one, other) => one.bytes - other.bytes)
      .flatMap(({ system, bytes }) => systemRows([set, `${bytes} B`], [system])),
  ]);
  return table(['set', 'pruning', ...SYSTEM_HEADINGS], rows);
}

function turns(results: Results): string {
  const rows = Object.entries(results.turns).map(([key, { ours, theirs }]) => {
    const ratios = ours.map((perSecond, turn) => perSecond / theirs[turn]);
    const range = `${figure(Math.min(...ratios))}–${times(Math.max(...ratios))}`;
    return [...key.split('/'), mean(ours), mean(theirs), times(gainIn({ ours, theirs })), range];
  });
  return table(['set', 'rival', "Onyx's queries/s", "the rival's", 'ratio', 'in single turns'], rows);
}

function costs(results: Results): string {
  const rows = [OURS, PAPER, ...RIVALS].flatMap((name): Cells[] => {
    const offers = runsOf(variantsOf(results, results.run.main, name)).flatMap(({ system, timing }) =>
      MACHINES.map((machine) => ({
        system,
        timing,
        machine,
        queries: queriesPerDollar(timing, system.diskBytes, machine),
      })),
    );
    const best = leastBy(offers, ({ queries }) => -queries);
    const smallest = leastBy(
      offers.filter(({ machine }) => machine === MACHINES[0]),
      ({ queries }) => -queries,
    );
    if (!best || !smallest) return [];
    const { system, machine } = best;
    return [
      [
        name,
        system.memoryBytes / 1e6,
        system.diskBytes / 1e9,
        smallest.queries / 1e6,
        best.queries / 1e6,
        machine.cores,
        machine.ssdUnits,
      ],
    ];
  });
  return table(
    [
      'system',
      'arrays, MB',
      'disk, GB',
      'million queries/$ on 1 core and 1 unit',
      'at best',
      'with cores',
      'and units',
    ],
    rows,
  );
}

function peers(results: Results): string {
  const { main } = results.run;
  const rows = [OURS, ...PEERS].flatMap((name): Cells[] => {
    const variants = variantsOf(results, main, name);
    const run = quickestOf(variants);
    if (!run) return [];
    const { system, point, timing } = run;
    const buildSeconds = name === OURS ? results.imports[main]?.seconds : results.builds[`${main}/${name}`];
    const speeds = [timing.medianMs, timing.p99Ms, fastestOf(variants)?.timing.perSecond];
    return [
      [
        name,
        system.settings,
        effortText(point.effort),
        point.recall.toFixed(3),
        ...speeds,
        system.diskBytes / 1e9,
        buildSeconds,
      ],
    ];
  });
  return table(
    ['system', 'index', 'effort', 'recall', 'median, ms', 'p99, ms', 'queries/s', 'disk, GB', 'build, s'],
    rows,
  );
}

/** Each by the name under which a page of docs/ has a place for it. */
export const TABLES: Record<string, (results: Results) => string> = {
  hardware: ({ run, ours }) => {
    const backend = ours[run.main]?.backend;
    return `Measured on ${run.hardware}${backend ? `, with ${backend.io}${backend.direct ? ' and `O_DIRECT`' : ''}` : ''}.`;
  },
  ratios: ratiosTable,
  ...{ systems, compass, turns, peers, costs, orams, 'plain-searches': plainSearches, pruning },
};
