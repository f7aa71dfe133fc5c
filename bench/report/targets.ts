import { TARGET_RECALL } from '../measure/least-effort.js';
import { leastBy, type Results, under } from '../results.js';
import type { PlainSetting, SearchChoice } from '../searches/find-efforts.js';
import {
  bestModelled,
  bestModelledOram,
  COMPASS,
  fastestOf,
  fastestOram,
  gainIn,
  HEAPS,
  OURS,
  PAPER,
  quickestOf,
  variantsOf,
} from './best.js';
import { figure, table, times } from './markdown.js';
import { modelled } from './model.js';

type Row = [measure: string, target: string, measured: string, modelled: string, verdict: string];

/** One system's throughput as a multiple of another's: on this disk, and on the paper's. */
interface Gain {
  measured: number;
  modelled: number;
}

function verdict(value: number, isMet: boolean): string {
  if (Number.isNaN(value)) return 'not measured';
  return isMet ? 'met' : '**missed**';
}

function atMost(measure: string, value: number | undefined, most: number, unit: string): Row {
  const known = value ?? Number.NaN;
  return [measure, `${most}${unit} or less`, `${figure(known)}${unit}`, '', verdict(known, known <= most)];
}

function gainOf(results: Results, set: string, name: string, rival: string): Gain {
  const [ours, theirs] = [name, rival].map((each) => {
    const variants = variantsOf(results, set, each);
    const run = bestModelled(variants);
    return {
      measured: fastestOf(variants)?.timing.perSecond ?? Number.NaN,
      modelled: run ? modelled(run.timing).perSecond : Number.NaN,
    };
  });
  return { measured: ours.measured / theirs.measured, modelled: ours.modelled / theirs.modelled };
}

function oramGain(results: Results, rival: string): Gain {
  const [ours, theirs] = ['Onyx-ORAM', rival].map((name) => {
    const variants = under(results.orams, 'ablation', name);
    const timing = bestModelledOram(variants);
    return {
      measured: fastestOram(variants)?.timing.perSecond ?? Number.NaN,
      modelled: timing ? modelled(timing).perSecond : Number.NaN,
    };
  });
  return { measured: ours.measured / theirs.measured, modelled: ours.modelled / theirs.modelled };
}

/** The cheapest setting at the target recall, among the searches with small hints that pass a test. */
export function cheapestPlain(
  results: Results,
  set: string,
  test: (choice: SearchChoice) => boolean,
): PlainSetting | undefined {
  const searches = (results.efforts[`${set}/paper`] ?? []).filter(({ choice }) => test(choice));
  const settings = searches.flatMap((search) => search.settings).filter(({ target }) => target === TARGET_RECALL);
  return leastBy(settings, ({ cost }) => cost);
}

/** These rows check our reading of the paper, so they have a comparison and no verdict. */
function paperRows(results: Results): Row[] {
  const { main } = results.run;
  const row = (measure: string, paper: string, gain: Gain): Row => [
    measure,
    `the paper: ${paper}`,
    times(gain.measured),
    times(gain.modelled),
    '',
  ];
  const coupled = cheapestPlain(results, main, ({ kind }) => kind === 'diskann');
  const pruned = cheapestPlain(results, main, ({ pruningBytes }) => pruningBytes > 0);
  const saving =
    coupled &&
    pruned &&
    `${times(coupled.bytes / pruned.bytes)} for ${figure(100 * (pruned.reads / coupled.reads - 1))}%`;
  return [
    row('Onyx-ORAM at 512 B, against Ring', 'up to 5.1×', oramGain(results, 'Ring ORAM')),
    row('Onyx-ORAM at 512 B, against Path', 'up to 3.4×', oramGain(results, 'Path ORAM')),
    [
      "the paper's search against DiskANN: fewer bytes, for more reads",
      'the paper: 2.7× for 8%',
      saving ?? '–',
      '',
      '',
    ],
    row("the paper's configuration, against Compass in a TEE", '2.3–12.2×', gainOf(results, main, PAPER, COMPASS)),
    row(
      "the paper's configuration, against Ring + DiskANN",
      '3.6–4.5×',
      gainOf(results, main, PAPER, 'Ring + DiskANN'),
    ),
    row(
      "the paper's configuration, against Path + DiskANN",
      '2.5–9.5×',
      gainOf(results, main, PAPER, 'Path + DiskANN'),
    ),
  ];
}

function speedRows(results: Results): Row[] {
  const { main } = results.run;
  const row = (measure: string, least: number, set: string, rival: string): Row => {
    const gain = gainIn(results.turns[`${set}/${rival}`]);
    const model = gainOf(results, set, OURS, rival).modelled;
    return [measure, `${least}× or more`, times(gain), times(model), verdict(gain, gain >= least)];
  };
  const shares = under(results.replays, main).map(
    (replay) => (100 * replay.accessesPerSecond) / replay.replayedPerSecond,
  );
  const share = shares.length > 0 ? Math.min(...shares) : Number.NaN;
  return [
    row('Onyx, against Compass in a TEE', 10, main, COMPASS),
    [
      'ORAM throughput, against a bare replay of its I/O',
      '60% or more',
      `${figure(share)}%`,
      '',
      verdict(share, share >= 60),
    ],
  ];
}

function ourLatency(results: Results, set: string): number {
  return quickestOf(variantsOf(results, set, OURS))?.timing.medianMs ?? Number.NaN;
}

function sizeRows(results: Results): Row[] {
  const { main, tenth } = results.run;
  const { resident, ours, imports, builds, crashes } = results;
  const growth = times(results.sets[main].count / results.sets[tenth].count);
  const allowed = imports[main]?.workBytes + imports[main]?.budgetBytes + resident[`${main}/default`]?.idleBytes;
  const peak = imports[main]?.peakResidentBytes ?? Number.NaN;
  return [
    atMost('resident memory of the serving process', resident[`${main}/default`]?.peakBytes / 1e6, 170, ' MB'),
    atMost(`the same under \`node ${HEAPS.small}\``, resident[`${main}/small`]?.peakBytes / 1e6, 170, ' MB'),
    atMost('disk: trees', ours[main]?.treeBytes / 1e9, 1.65, ' GB'),
    atMost('disk: everything', ours[main]?.diskBytes / 1e9, 2.6, ' GB'),
    atMost("import time, against usearch's build", imports[main]?.seconds / builds[`${main}/usearch`], 1, '×'),
    atMost(
      '`load` after a crash, against an `O_DIRECT` copy',
      crashes[main]?.loadSeconds / crashes[main]?.copySeconds,
      3,
      '×',
    ),
    atMost(`latency, with ${growth} the vectors`, ourLatency(results, main) / ourLatency(results, tenth), 2, '×'),
    atMost(`import time, with ${growth} the vectors`, imports[main]?.seconds / imports[tenth]?.seconds, 13, '×'),
    [
      'import memory',
      `\`workMemory\` + \`memory\` + Node: ${figure(allowed / 1e6)} MB`,
      `${figure(peak / 1e6)} MB`,
      '',
      verdict(peak + allowed, peak <= allowed),
    ],
  ];
}

export function targetsTable(results: Results): string {
  return table(
    ['measure', 'target', 'measured', 'modelled', ''],
    [...paperRows(results), ...speedRows(results), ...sizeRows(results)],
  );
}
