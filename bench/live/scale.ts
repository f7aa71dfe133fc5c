// The paper's scale on the paper's machine: import, search, upsert, kill and reopen, each under a cap on memory.
import { rmSync } from 'node:fs';
import type { PreparedSet } from '../data/prepared-set.js';
import { withMemoryCap } from '../jobs/memory-cap.js';
import { run } from '../jobs/run.js';
import { TARGET_RECALL } from '../measure/least-effort.js';
import type { Entry } from '../races/entries.js';
import type { Lane } from '../races/results.js';
import { type Runner, startRunner } from '../races/start-runner.js';
import { measureDefaults, type RaceStep } from '../races/steps.js';
import { builtPlace, forgetSystem, setNamed, type Track, timeBuild } from '../races/track.js';
import { bestEntrant } from '../races/trials.js';
import { turnsLeft } from '../races/turns.js';
import { figure } from '../report/markdown.js';
import { note } from '../steps/step.js';
import type { Reopened, Upserted } from './large-run.js';

/** Each part is saved as it ends. */
export interface Scale {
  capBytes: number;
  searched?: { large: Lane; small: Lane; smallCount: number; turnSeconds: number; peakResidentBytes: number };
  upserted?: Upserted;
  reopened?: Reopened;
}

const CAP_BYTES = 4e9;
/** Latency is held against that of a million records, or of a twentieth of a smaller set. */
const SMALL_COUNT = { most: 1_000_000, least: 5000, share: 1 / 20 };

/** The two sizes take turns, each at its own quickest effort that reaches the recall. */
async function searchBothSizes(track: Track, large: PreparedSet, small: PreparedSet): Promise<Scale['searched']> {
  const entry: Entry = { label: 'Onyx', systems: ['onyx'], recall: TARGET_RECALL, aim: 'latency' };
  const [lanes, runners]: [Record<string, Lane>, Record<string, Runner>] = [{}, {}];
  try {
    for (const [size, set] of Object.entries({ large, small })) {
      const entrant = await bestEntrant(track, set, entry);
      if (!entrant) throw new Error(`No effort reaches a recall of ${TARGET_RECALL} on ${set.name}.`);
      runners[size] = await startRunner({ name: 'onyx', place: await builtPlace(track, set, 'onyx') }, true);
      const { settings } = await runners[size].describe();
      lanes[size] = { ...entrant, settings, recall: await runners[size].recall(entrant), turns: [] };
    }
    for (const size of turnsLeft({ large: 0, small: 0 }, track.rounds)) {
      const { turns, ...lane } = lanes[size];
      turns.push(await runners[size].time(lane, track.turnSeconds));
      note(`${size}: ${figure(turns.at(-1)?.medianMs)} ms`);
    }
    const { peakResidentBytes } = await runners.large.describe();
    const { turnSeconds } = track;
    return { large: lanes.large, small: lanes.small, smallCount: small.count, turnSeconds, peakResidentBytes };
  } finally {
    for (const runner of Object.values(runners)) await runner.close();
  }
}

/** The twin against which the large set's latency is held. */
function smallTwin(track: Track, { name, count }: PreparedSet): Promise<PreparedSet> {
  const smallCount = Math.min(SMALL_COUNT.most, Math.max(SMALL_COUNT.least, Math.round(SMALL_COUNT.share * count)));
  return setNamed(track, `${name.split('@')[0]}@${smallCount}`);
}

export const prepareScale: RaceStep = async (track, set) => {
  await smallTwin(track, set);
};

export const runAtScale: RaceStep = async (track, set) => {
  const { results } = track;
  const small = await smallTwin(track, set);
  const saved = (): Scale | undefined => results.read().scale[set.name];
  const save = (part: Partial<Scale>): void =>
    results.save('scale', set.name, { capBytes: CAP_BYTES, ...saved(), ...part });
  await withMemoryCap(CAP_BYTES, async () => {
    if (!saved()) {
      // A copy that another step made was not made under the cap.
      forgetSystem(track, set, 'onyx');
      const built = await timeBuild(track, set, 'onyx');
      results.save('imports', `${set.name}/onyx`, [built]);
      save({});
      note(`${set.name}: imported in ${figure(built.seconds)} s, with ${figure(built.peakResidentBytes / 1e6)} MB`);
    }
    if (saved()?.reopened) return note(`${set.name} has been run. Give --again to repeat it.`);
    const place = await builtPlace(track, set, 'onyx');
    await measureDefaults({ ...track, systems: ['onyx'] }, set);
    if (!saved()?.searched) save({ searched: await searchBothSizes(track, set, small) });
    save({ upserted: await run('upsertAndDie', place) });
    note(`${set.name}: upserted in ${figure(saved()?.upserted?.seconds)} s, and killed`);
    save({ reopened: await run('reopenAndCheck', place) });
    note(`${set.name}: reopened in ${figure(saved()?.reopened?.loadSeconds)} s`);
    rmSync(place.directory, { recursive: true });
  });
};
