// What each step does with one set. A step skips what is already in the results.
import { join } from 'node:path';
import { GENERATED_WIDE, REAL_WIDE } from '../data/make-text-sets.js';
import type { PreparedSet } from '../data/prepared-set.js';
import { run, runPinned } from '../jobs/run.js';
import { figure } from '../report/markdown.js';
import { note } from '../steps/step.js';
import type { SystemName } from '../systems/catalogue.js';
import { type RaceName, TEXT_RECALL } from './entries.js';
import { entriesOf, runRace } from './race.js';
import { withRunner } from './start-runner.js';
import { builtPlace, forgetSystem, setNamed, systemsFor, type Track, timeBuild } from './track.js';
import { choicesOf } from './trials.js';

export type RaceStep = (track: Track, set: PreparedSet) => Promise<void>;

/** V8's young generation grows while a process runs, so a short run would understate the peak. */
const SERVING_TURNS = 3;
const PROFILE_TURNS = 0.3;
const DEFAULT_LOAD = { effort: {}, isFiltered: false, callers: 8 };

function onyxSystems({ systems }: Track): SystemName[] {
  return systems.filter((name) => name === 'onyx' || name === 'onyx-float32');
}

/** All that a race needs and does not time, so that it can be done while the machine is busy. */
export function prepareRace(name: RaceName): RaceStep {
  return async (track, set) => {
    for (const entry of entriesOf(track, set, name)) {
      for (const system of entry.systems) await choicesOf(track, set, system, entry);
    }
  };
}

export function raceStep(name: RaceName): RaceStep {
  return (track, set) => runRace(track, set, name);
}

/** The systems take turns here too. */
export const timeImports: RaceStep = async (track, set) => {
  const names = systemsFor(track, set, track.systems).filter((name) => !['paper', 'onyx-no-text'].includes(name));
  for (let round = 0; round < track.repeats; round++) {
    for (const name of names) {
      const key = `${set.name}/${name}`;
      const before = track.results.read().imports[key] ?? [];
      if (before.length > round) continue;
      const built = await timeBuild(track, set, name);
      track.results.save('imports', key, [...before, built]);
      note(`${key}: imported in ${figure(built.seconds)} s, to ${figure(built.diskBytes / 1e6)} MB`);
    }
  }
};

export const measureDefaults: RaceStep = async (track, set) => {
  for (const name of onyxSystems(track)) {
    const key = `${set.name}/${name}`;
    if (key in track.results.read().defaults) continue;
    const vectorType = name === 'onyx' ? 'float16' : 'float32';
    const defaults = await run('measureDefaults', { place: await builtPlace(track, set, name), vectorType });
    track.results.save('defaults', key, defaults);
    note(`${key}: recall ${defaults.recall} at the default effort`);
  }
};

/** A fresh process opens the database and serves eight callers. The profile is taken after the peak has been read. */
export const measureServing: RaceStep = async (track, set) => {
  for (const name of onyxSystems(track)) {
    const key = `${set.name}/${name}`;
    if (key in track.results.read().serving) continue;
    const job = { name, place: await builtPlace(track, set, name) };
    // After a run that was killed, the first search loads the trees again, with memory that serving does not need.
    await withRunner(job, false, (runner) => runner.time(DEFAULT_LOAD, 0.01));
    await withRunner(job, true, async (runner) => {
      const timing = await runner.time(DEFAULT_LOAD, SERVING_TURNS * track.turnSeconds);
      const { peakResidentBytes } = await runner.describe();
      const profile = await runner.profile(DEFAULT_LOAD, PROFILE_TURNS * track.turnSeconds);
      track.results.save('serving', key, { peakResidentBytes, timing });
      if (name === 'onyx') track.results.save('profiles', `${set.name}/searches`, profile);
      note(`${key}: ${figure(timing.perSecond)} searches a second, in ${figure(peakResidentBytes / 1e6)} MB`);
    });
  }
};

/** Gives a generated set of the real one's size the efforts that the real one needs. It must do no better with them. */
export const compareHardness: RaceStep = async (track, real) => {
  if (real.name !== REAL_WIDE) throw new Error(`The step "hardness" is for ${REAL_WIDE} alone.`);
  const generated = await setNamed(track, `${GENERATED_WIDE}@${real.count}`);
  for (const name of track.systems.filter((system) => ['onyx', 'lancedb-rq-coarse', 'zvec-hnsw'].includes(system))) {
    if (`${real.name}/${name}` in track.results.read().hardness) continue;
    const choices = await choicesOf(track, real, name, { recall: TEXT_RECALL });
    await withRunner({ name, place: await builtPlace(track, generated, name) }, false, async (runner) => {
      const rows = [];
      for (const { effort, recall } of choices) {
        rows.push({ effort, real: recall, generated: await runner.recall({ ...DEFAULT_LOAD, effort }) });
      }
      track.results.save('hardness', `${real.name}/${name}`, rows);
      note(`${name}: recalls of ${rows.map((row) => row.generated).join(', ')} on ${generated.name}`);
    });
  }
};

/** The tree that holds the vectors and the one that holds the records, each beside a replay of its own requests. */
export const timeReplays: RaceStep = async (track, set) => {
  const place = await builtPlace(track, set, 'onyx');
  for (const [tree, shape] of Object.entries(await run('plannedTrees', place.directory))) {
    const key = `${set.name}/${tree}`;
    if (key in track.results.read().replays) continue;
    const { blocks, blockBytes } = shape;
    const job = {
      blocks,
      blockBytes,
      depths: [],
      path: join(set.directory, 'replayed'),
      seconds: track.turnSeconds / 6,
    };
    const result = await runPinned('timeReplay', { ...job, choice: { kind: 'onyx', shape } });
    track.results.save('replays', key, result);
    note(`${key}: ${figure((100 * result.accessesPerSecond) / result.replayedPerSecond)}% of its replay`);
  }
};

export const forget: RaceStep = async (track, set) => {
  for (const name of track.systems) forgetSystem(track, set, name);
};
