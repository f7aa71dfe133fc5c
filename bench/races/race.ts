// A race: several systems are open at once, each in its own process, and take timed turns in rounds. A machine whose
// speed drifts then treats them alike. Every turn is saved as it ends, so a race that is stopped can be taken up again.
import type { PreparedSet } from '../data/prepared-set.js';
import { effortText, figure } from '../report/markdown.js';
import { note } from '../steps/step.js';
import { type Entry, RACES, type RaceName } from './entries.js';
import type { Entrant, Race } from './results.js';
import { type Runner, startRunner } from './start-runner.js';
import { builtPlace, systemsFor, type Track } from './track.js';
import { bestEntrant, runnerKey } from './trials.js';
import { turnsLeft } from './turns.js';

/** Ties between distances can fall either way from one run to the next. */
const RECALL_SLACK = 0.002;

/** The entries of a race, without the systems that are not to take part. */
export function entriesOf(track: Track, set: PreparedSet, name: RaceName): Entry[] {
  return RACES[name](set)
    .map((entry) => ({ ...entry, systems: systemsFor(track, set, entry.systems) }))
    .filter(({ systems }) => systems.length > 0);
}

async function chooseEntrants(track: Track, set: PreparedSet, entries: Entry[]): Promise<Record<string, Entrant>> {
  const entrants: Record<string, Entrant> = {};
  for (const entry of entries) {
    const entrant = await bestEntrant(track, set, entry);
    if (entrant) entrants[entry.label] = entrant;
    else note(`${set.name}: ${entry.label} does not reach a recall of ${entry.recall}, and is left out`);
  }
  return entrants;
}

/** Each lane answers every query once, which warms it and checks its recall and its text. */
async function warmUp(
  entries: Entry[],
  entrants: Record<string, Entrant>,
  runnerOf: (entrant: Entrant) => Promise<Runner>,
): Promise<Race['lanes']> {
  const lanes: Race['lanes'] = {};
  for (const [label, entrant] of Object.entries(entrants)) {
    const runner = await runnerOf(entrant);
    const recall = await runner.recall(entrant);
    const target = entries.find((entry) => entry.label === label)?.recall ?? 0;
    if (recall < target - RECALL_SLACK) {
      throw new Error(`${label} has a recall of ${recall}, not ${target}. If it has changed, run the step "forget".`);
    }
    lanes[label] = { turns: [], ...entrant, settings: (await runner.describe()).settings, recall };
  }
  return lanes;
}

function turnsLeftIn(lanes: Race['lanes'], rounds: number): string[] {
  return turnsLeft(
    Object.fromEntries(Object.entries(lanes).map(([label, { turns }]) => [label, turns.length])),
    rounds,
  );
}

export async function runRace(track: Track, set: PreparedSet, name: RaceName): Promise<void> {
  const { results, rounds, turnSeconds } = track;
  const key = `${set.name}/${name}`;
  const saved: Race | undefined = results.read().races[key];
  const begun = saved?.turnSeconds === turnSeconds ? saved.lanes : undefined;
  if (begun && turnsLeftIn(begun, rounds).length === 0) return note(`${key} has been run. Give --again to repeat it.`);
  const entries = entriesOf(track, set, name);
  const entrants = begun ?? (await chooseEntrants(track, set, entries));
  const runners = new Map<string, Runner>();
  const runnerOf = async (entrant: Entrant): Promise<Runner> => {
    const job = { name: entrant.name, variant: entrant.variant, place: await builtPlace(track, set, entrant.name) };
    const runner = runners.get(runnerKey(entrant)) ?? (await startRunner(job, entrant.isPinned));
    runners.set(runnerKey(entrant), runner);
    return runner;
  };
  try {
    const lanes = await warmUp(entries, entrants, runnerOf);
    for (const label of turnsLeftIn(lanes, rounds)) {
      const { turns, ...lane } = lanes[label];
      const timing = await (await runnerOf(lane)).time(lane, turnSeconds);
      turns.push(timing);
      results.save('races', key, { turnSeconds, lanes });
      const speed = `${figure(timing.medianMs)} ms, ${figure(timing.perSecond)} a second`;
      note(`${key}: ${label} (${effortText(lane.effort) || 'defaults'}): ${speed}`);
    }
  } finally {
    for (const runner of runners.values()) await runner.close();
  }
}
