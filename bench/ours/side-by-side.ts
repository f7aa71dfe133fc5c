import { type Effort, open } from '../../dist/index.js';
import { loadQuestions, type PreparedSet } from '../data/prepared-set.js';
import { timeCallers, type Workload } from '../measure/timing.js';
import { loadSystem, type Variant } from '../searches/time-system.js';
import { COLLECTION, directoryOf, homeOf, optionsOf } from './database.js';

/** How a system was at its fastest. */
export interface Pace {
  effort: object;
  callers: number;
}

/** Queries a second in each turn. */
export interface Turns {
  ours: number[];
  theirs: number[];
}

const TURNS = 12;
/** These give the compiler and the trees time to settle, and are not counted. */
const WARMING_TURNS = 3;

/** Onyx and a baseline take short turns in one process, so that a machine whose speed drifts treats both alike. */
export async function timeSideBySide(job: {
  set: PreparedSet;
  ours: Pace;
  theirs: Pace & Variant;
  seconds: number;
}): Promise<Turns> {
  const { set, ours, theirs, seconds } = job;
  const { queries } = loadQuestions(set);
  const database = await open(directoryOf(homeOf(set)), optionsOf(homeOf(set)));
  const collection = await database.collection(COLLECTION);
  const workload: Workload = {
    operate: (index) => collection.search(queries[index % queries.length], ours.effort as Effort),
  };
  const turns: Turns = { ours: [], theirs: [] };
  const { workloadOf, close } = await loadSystem(set, theirs);
  for (let turn = 0; turn < WARMING_TURNS + TURNS; turn++) {
    turns.ours.push((await timeCallers(workload, ours.callers, seconds)).perSecond);
    turns.theirs.push((await timeCallers(workloadOf(theirs.effort), theirs.callers, seconds)).perSecond);
  }
  await Promise.all([close(), database.close()]);
  return { ours: turns.ours.slice(WARMING_TURNS), theirs: turns.theirs.slice(WARMING_TURNS) };
}
