// Short timed runs that pick each entry's settings. They are no part of the figures, so their luck is not either.
import type { PreparedSet } from '../data/prepared-set.js';
import { run } from '../jobs/run.js';
import { effortText } from '../report/markdown.js';
import { leastBy } from '../results.js';
import { note } from '../steps/step.js';
import type { SystemName } from '../systems/catalogue.js';
import type { Choice } from '../systems/system.js';
import type { Entry } from './entries.js';
import type { Entrant } from './results.js';
import { withRunner } from './start-runner.js';
import { builtPlace, type Track } from './track.js';

/** Lower is better. */
type Trial = { entrant: Entrant; score: number };

const TRIALS_IN_A_TURN = 20;
const CALLERS = { latency: [1], throughput: [2, 8] };

export async function choicesOf(
  track: Track,
  set: PreparedSet,
  name: SystemName,
  entry: Pick<Entry, 'recall' | 'isFiltered'>,
): Promise<Choice[]> {
  const { recall, isFiltered = false } = entry;
  const place = await builtPlace(track, set, name);
  if (recall === undefined) return [{ effort: {}, recall: 0 }];
  const choices = await run('findChoices', { name, place, recall, isFiltered });
  const efforts = choices.map(({ effort }) => effortText(effort)).join('; ') || 'no effort';
  note(`${set.name}: ${name} reaches ${recall}${isFiltered ? ' under a filter' : ''} with ${efforts}`);
  return choices;
}

/** The oblivious systems get one core, as in the paper. The others also try them all, and keep whichever is better. */
function pinningsOf(name: SystemName): boolean[] {
  return /^(lancedb|zvec)/.test(name) ? [true, false] : [true];
}

/** Entrants with the same key can use the same process. */
export function runnerKey({ name, variant, isPinned }: Entrant): string {
  return JSON.stringify([name, variant, isPinned]);
}

async function entrantsOf(track: Track, set: PreparedSet, entry: Entry): Promise<Entrant[]> {
  const { aim, isFiltered = false } = entry;
  const entrants: Entrant[] = [];
  for (const name of entry.systems) {
    for (const { effort, variant } of await choicesOf(track, set, name, entry)) {
      for (const isPinned of pinningsOf(name)) {
        entrants.push(...CALLERS[aim].map((callers) => ({ name, variant, isPinned, effort, isFiltered, callers })));
      }
    }
  }
  return entrants;
}

async function tryInOneRunner(track: Track, set: PreparedSet, { aim }: Entry, entrants: Entrant[]): Promise<Trial[]> {
  const [{ name, variant, isPinned }] = entrants;
  const seconds = track.turnSeconds / TRIALS_IN_A_TURN;
  return withRunner({ name, variant, place: await builtPlace(track, set, name) }, isPinned, async (runner) => {
    // The compiler and the caches need a while, which would count against the first entrant.
    await runner.time(entrants[entrants.length - 1], 3 * seconds);
    const trials: Trial[] = [];
    for (const entrant of entrants) {
      const { medianMs, perSecond } = await runner.time(entrant, seconds);
      trials.push({ entrant, score: aim === 'latency' ? medianMs : -perSecond });
    }
    return trials;
  });
}

/** Nothing, if none of the entry's systems reaches its recall. */
export async function bestEntrant(track: Track, set: PreparedSet, entry: Entry): Promise<Entrant | undefined> {
  const entrants = await entrantsOf(track, set, entry);
  if (entrants.length <= 1) return entrants[0];
  const trials: Trial[] = [];
  for (const key of new Set(entrants.map(runnerKey))) {
    const sharing = entrants.filter((entrant) => runnerKey(entrant) === key);
    trials.push(...(await tryInOneRunner(track, set, entry, sharing)));
  }
  return leastBy(trials, ({ score }) => score)?.entrant;
}
