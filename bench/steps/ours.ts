import { existsSync } from 'node:fs';
import type { Effort } from '../../dist/index.js';
import { fileOf, type PreparedSet } from '../data/prepared-set.js';
import { inParallel, run, runPinned } from '../jobs/run.js';
import type { Setting } from '../measure/curve.js';
import type { Pace } from '../ours/side-by-side.js';
import { COMPASS, fastestOf, gainIn, OURS, quickestOf, type Run, variantsOf } from '../report/best.js';
import { type Bench, note, type Step } from './step.js';

function allSets({ main, others, tenth }: Bench): PreparedSet[] {
  return [main, ...others, tenth];
}

/** The baselines keep the first graph that was built, so that their efforts stay valid. */
export const importSets: Step = async (bench) => {
  for (const set of allSets(bench)) {
    const result = await run('importSet', { set, keepGraph: false });
    bench.results.save('imports', set.name, result);
    note(
      `${set.name}: imported in ${result.seconds.toFixed(1)} s, with ${Math.round(result.peakResidentBytes / 1e6)} MB`,
    );
    if (!existsSync(fileOf(set, 'vamana'))) await run('keepGraph', set);
  }
};

/** After a change to the hints or the format: imports again with the kept graphs, and records no time. */
export const reimportSets: Step = (bench) =>
  inParallel(allSets(bench).map((set) => () => run('importSet', { set, keepGraph: true })));

export const timeOurs: Step = async (bench) => {
  const { main, results, seconds } = bench;
  const found = new Map<PreparedSet, Setting<Effort>[]>();
  await inParallel(
    allSets(bench).map(
      (set) => async () => found.set(set, await run('findOurEfforts', { set, withCurve: set === main })),
    ),
  );
  for (const set of allSets(bench)) {
    const settings = found.get(set) ?? [];
    const result = await runPinned('timeOurSearches', {
      set,
      settings,
      seconds: set === main ? seconds : (2 / 3) * seconds,
    });
    results.save('ours', set.name, result);
    const [speed, latency] = [fastestOf([result])?.timing.perSecond, quickestOf([result])?.timing.medianMs];
    note(`${set.name}: Onyx: ${speed?.toFixed(0)} queries a second, or ${latency?.toFixed(2)} ms`);
  }
};

/** Onyx at its fastest setting beside Compass at its own. */
export const timeRivals: Step = async ({ main: set, results, seconds }) => {
  const paceOf = ({ point, timing }: Run): Pace => ({ effort: point.effort, callers: timing.callers });
  const [ours, theirs] = [OURS, COMPASS].map((name) => fastestOf(variantsOf(results.read(), set.name, name)));
  if (!ours || !theirs?.system.variant) throw new Error('Run the steps "baselines" and "ours" first.');
  const job = { set, ours: paceOf(ours), theirs: { ...paceOf(theirs), ...theirs.system.variant }, seconds };
  const turns = await runPinned('timeSideBySide', job);
  results.save('turns', `${set.name}/${COMPASS}`, turns);
  note(`${set.name}: ${gainIn(turns).toFixed(2)} times the queries a second of ${COMPASS}`);
};
