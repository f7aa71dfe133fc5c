import type { PreparedSet } from '../data/prepared-set.js';
import { inParallel, run, runPinned } from '../jobs/run.js';
import { TARGET_RECALL } from '../measure/least-effort.js';
import type { OramChoice } from '../orams/load-oram.js';
import { compassRing } from '../orams/ring-oram.js';
import { fastestOf } from '../report/best.js';
import type { SearchSettings } from '../searches/find-efforts.js';
import { EDGE_BYTES, pruningSizes } from '../searches/indexes.js';
import { pathChoices, ringChoices } from './orams.js';
import { type Bench, note, type Step } from './step.js';

export const buildHnsw: Step = ({ main }) => run('buildHnsw', main);

/** Encodes the hints, and finds the cheapest efforts of every baseline search. None of it is timed. */
export const findEfforts: Step = async ({ main, others, hintBytes, results }) => {
  const sets = [main, ...others];
  const sizesOf = (set: PreparedSet): number[] => [...new Set([hintBytes, ...pruningSizes(set)])];
  await inParallel(sets.flatMap((set) => sizesOf(set).map((parts) => () => run('buildCodes', { set, parts }))));
  note('encoded the hints');
  const find = (key: string, job: () => Promise<SearchSettings[]>) => async (): Promise<void> => {
    results.save('efforts', key, await job());
    note(`found the efforts of ${key}`);
  };
  const vamana = (set: PreparedSet) => (): Promise<SearchSettings[]> =>
    run('findVamanaEfforts', { set, hintBytes, pruningSizes: pruningSizes(set), withCurve: set === main });
  await inParallel([
    find(`${main.name}/compass`, () => run('findCompassEfforts', { set: main, hintBytes })),
    ...sets.map((set) => find(`${set.name}/paper`, vamana(set))),
  ]);
};

/** The searches that reach the target recall, from the cheapest. */
function searchesOf({ results }: Bench, set: PreparedSet, group: string): SearchSettings[] {
  const found = results.read().efforts[`${set.name}/${group}`];
  if (!found) throw new Error(`The efforts on ${set.name} are not known yet. Run the step "efforts" first.`);
  const reaching = found.filter(({ settings }) => settings[0]?.target === TARGET_RECALL);
  return reaching.sort((one, other) => one.settings[0].cost - other.settings[0].cost);
}

function atTarget({ choice, settings }: SearchSettings, most = settings.length): SearchSettings {
  return { choice, settings: settings.filter(({ target }) => target === TARGET_RECALL).slice(0, most) };
}

async function timeVariants(
  { results, seconds }: Bench,
  set: PreparedSet,
  name: string,
  variants: (SearchSettings & { oram: OramChoice })[],
): Promise<void> {
  results.forget('systems', `${set.name}/${name}`);
  for (const [index, variant] of variants.entries()) {
    const result = await runPinned('timeSystem', { ...variant, set, seconds });
    results.save('systems', `${set.name}/${name}/${index}`, result);
    const speed = fastestOf([result])?.timing.perSecond;
    note(`${set.name}: ${name} (${result.settings}): ${speed?.toFixed(1)} queries a second`);
  }
}

function on(orams: OramChoice[], searches: SearchSettings[]): (SearchSettings & { oram: OramChoice })[] {
  return searches.flatMap((search) => orams.map((oram) => ({ ...search, oram })));
}

const ONYX_ORAM: OramChoice = { kind: 'onyx' };
const isDiskAnn = ({ choice }: SearchSettings): boolean => choice.kind === 'diskann';
const isNaive = ({ choice }: SearchSettings): boolean => choice.kind === 'decoupled' && choice.pruningBytes === 0;
const isPruned = ({ choice }: SearchSettings): boolean => choice.pruningBytes > 0;

/** Only the first variant is timed along the whole curve. */
function withOneCurve<Variant extends SearchSettings>(variants: Variant[]): Variant[] {
  return variants.map((variant, index) => (index === 0 ? variant : { ...variant, ...atTarget(variant, 1) }));
}

/** The four systems of the paper's section 6.3, with every size of pruning hint. */
export const timeBaselines: Step = async (bench) => {
  const { main } = bench;
  const searches = searchesOf(bench, main, 'paper');
  const compass = searchesOf(bench, main, 'compass');
  const diskAnn = searches.filter(isDiskAnn);
  const lazyRing = compassRing(
    main.count,
    Math.max(0, ...compass.flatMap(({ settings }) => settings.map(({ reads }) => reads))),
  );
  const paths = pathChoices(EDGE_BYTES + 4 * main.dimensions).reverse();
  await timeVariants(bench, main, 'Onyx-ORAM + Onyx-ANNS', withOneCurve(on([ONYX_ORAM], searches.filter(isPruned))));
  await timeVariants(bench, main, 'Compass in a TEE', on([{ kind: 'ring', ...lazyRing }], compass));
  await timeVariants(bench, main, 'Ring + DiskANN', withOneCurve(on(ringChoices(main.count), diskAnn)));
  await timeVariants(bench, main, 'Path + DiskANN', withOneCurve(on(paths, diskAnn)));
};

/** The remaining pairs of a search and an ORAM; and the sizes of pruning hint on the set with the longest vectors. */
export const timePairs: Step = async (bench) => {
  const { main } = bench;
  const brief = { ...bench, seconds: (2 / 3) * bench.seconds };
  const cheapest = (set: PreparedSet, group: string): SearchSettings[] =>
    searchesOf(bench, set, group).map((search) => atTarget(search, 1));
  const searches = cheapest(main, 'paper');
  const [ring] = ringChoices(main.count);
  const [path] = pathChoices(EDGE_BYTES).reverse();
  const long = bench.others.filter((set) => set.dimensions > 2 * main.dimensions);
  for (const set of [main, ...long]) {
    const own = cheapest(set, 'paper');
    if (set !== main) await timeVariants(brief, set, 'Onyx-ORAM + Onyx-ANNS', on([ONYX_ORAM], own.filter(isPruned)));
    await timeVariants(brief, set, 'Onyx-ORAM + DiskANN', on([ONYX_ORAM], own.filter(isDiskAnn)));
    await timeVariants(brief, set, 'Onyx-ORAM + naive decoupling', on([ONYX_ORAM], own.filter(isNaive)));
  }
  for (const [name, oram] of Object.entries({ Ring: ring, Path: path })) {
    await timeVariants(brief, main, `${name} + Onyx-ANNS`, on([oram], searches.filter(isPruned).slice(0, 1)));
    await timeVariants(brief, main, `${name} + naive decoupling`, on([oram], searches.filter(isNaive)));
  }
  for (const [name, oram] of Object.entries({ 'Onyx-ORAM': ONYX_ORAM, Path: path })) {
    await timeVariants(brief, main, `${name} + Compass's search`, on([oram], cheapest(main, 'compass')));
  }
};
