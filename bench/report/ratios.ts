import { TARGET_RECALL } from '../measure/least-effort.js';
import { leastBy, type Results, under } from '../results.js';
import type { PlainSetting, SearchChoice } from '../searches/find-efforts.js';
import { bestModelled, bestModelledOram, COMPASS, fastestOf, fastestOram, PAPER, variantsOf } from './best.js';
import { figure, table, times } from './markdown.js';
import { modelled } from './model.js';

type Row = [measure: string, paper: string, measured: string, modelled: string];

/** One system's throughput as a multiple of another's: on this disk, and on the paper's. */
interface Gain {
  measured: number;
  modelled: number;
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

/** These rows check our reading of the paper. */
function paperRows(results: Results): Row[] {
  const { main } = results.run;
  const row = (measure: string, paper: string, gain: Gain): Row => [
    measure,
    paper,
    times(gain.measured),
    times(gain.modelled),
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
    ["the paper's search against DiskANN: fewer bytes, for more reads", '2.7× for 8%', saving ?? '–', ''],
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

export function ratiosTable(results: Results): string {
  return table(['measure', 'the paper', 'measured', 'modelled'], paperRows(results));
}
