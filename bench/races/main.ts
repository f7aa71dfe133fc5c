import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { hardware, pathOf } from '../jobs/machine.js';
import { prepareScale, runAtScale } from '../live/scale.js';
import {
  measureCheckpoints,
  measureFilters,
  measureGrowth,
  measureTurnovers,
  planPaperSets,
  prepareWriters,
  timeCrashes,
  timeUpserts,
} from '../live/steps.js';
import { note } from '../steps/step.js';
import { SYSTEM_NAMES, type SystemName, systemsNamed } from '../systems/catalogue.js';
import { EVERY_SET, type RaceName, WITH_TEXT } from './entries.js';
import { publishRaces, reportRaces } from './report/publish.js';
import { raceFile, type Section } from './results.js';
import {
  compareHardness,
  forget,
  measureDefaults,
  measureServing,
  prepareRace,
  type RaceStep,
  raceStep,
  timeImports,
  timeReplays,
} from './steps.js';
import { setNamed, type Track } from './track.js';

interface Planned {
  step: RaceStep;
  /** Unless `--sets` names others. */
  sets: string[];
  /** Where its results are, under the set's name. */
  section: Section;
  /** What `--prepare` does in its place. */
  preparation?: RaceStep;
}

function race(name: RaceName, sets: string[]): Planned {
  return { step: raceStep(name), preparation: prepareRace(name), section: 'races', sets };
}

/** A step that counts and does not time, so that it is its own preparation. */
function untimed(step: RaceStep, section: Section, sets: string[]): Planned {
  return { step, preparation: step, section, sets };
}

/** From the most important. Release 1.0 pads every record to the longest, so it gets a tenth of wide. */
const STEPS: Record<string, Planned> = {
  import: { step: timeImports, section: 'imports', sets: [...EVERY_SET, 'wide@100000'] },
  latency: race('latency', WITH_TEXT),
  release: race('release', ['passages', 'wide@100000']),
  defaults: untimed(measureDefaults, 'defaults', EVERY_SET),
  serving: { step: measureServing, section: 'serving', sets: [...WITH_TEXT, 'sift'] },
  upserts: { step: timeUpserts, preparation: prepareWriters, section: 'upserts', sets: ['wide@100000'] },
  turnover: untimed(measureTurnovers, 'turnovers', ['wide@100000']),
  growth: { step: measureGrowth, section: 'growth', sets: ['wide'] },
  checkpoint: { step: measureCheckpoints, section: 'checkpoints', sets: ['wide'] },
  crash: { step: timeCrashes, section: 'crashes', sets: ['wide'] },
  scale: { step: runAtScale, preparation: prepareScale, section: 'scale', sets: ['large'] },
  paper: race('paper', EVERY_SET),
  float32: race('float32', ['sift']),
  replay: { step: timeReplays, section: 'replays', sets: ['passages'] },
  filters: untimed(measureFilters, 'filters', ['passages', 'glove']),
  hardness: untimed(compareHardness, 'hardness', ['passages-mpnet']),
};

const USAGE = `npm run race -- [OPTIONS] [STEP...]

Steps, all of them by default: ${Object.keys(STEPS).join(' ')} plan report
Only on request:
  publish           rewrite the tables of docs/performance.md
  forget            delete the files and results of --systems on --sets, after a change to them

  --sets A,B        in place of each step's own; NAME@COUNT is a set's first rows. The sets:
                    ${EVERY_SET.join(' ')} large
  --systems A,B     those that take part; a name that ends in * is a prefix. All by default:
                    ${SYSTEM_NAMES.join(' ')}
  --prepare         do only what is not timed: make sets, build indexes and find efforts
  --again           drop the steps' results on these sets first, in place of going on from them
  --data DIR        where the sets are, or are to be made
  --scifact DIR     SciFact's corpus.jsonl.gz and queries.jsonl, to add to the passages when they are made
  --release DIR     a built checkout of release 1.0, which is left out without this
  --work DIR        for indexes and races.json: put it on the disk to be measured
  --seconds N       the length of a turn (10)
  --rounds N        turns for each system in a race (5)
  --repeats N       of each import, checkpoint and recovery (3)`;

const text = { type: 'string' } as const;
const flag = { type: 'boolean' } as const;
const OPTIONS = {
  ...{ help: flag, prepare: flag, again: flag },
  ...{ sets: text, systems: text, data: text, scifact: text, release: text, work: text },
  ...{ seconds: text, rounds: text, repeats: text },
} as const;

type Flags = ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>['values'];

function numberOf(flags: Flags, name: 'seconds' | 'rounds' | 'repeats', usual: number): number {
  const value = Number(flags[name] ?? usual);
  if (value > 0 && (name === 'seconds' || Number.isInteger(value))) return value;
  throw new Error(`--${name} takes a positive number, not "${flags[name]}".`);
}

function systemsOf({ systems, release }: Flags): SystemName[] {
  if (systems === undefined) return SYSTEM_NAMES.filter((name) => release !== undefined || name !== 'release-1.0');
  return systems.split(',').flatMap((given) => {
    const named = given.endsWith('*')
      ? systemsNamed(given.slice(0, -1))
      : SYSTEM_NAMES.filter((name) => name === given);
    if (named.length > 0) return named;
    throw new Error(`There is no system named "${given}". Choose among ${SYSTEM_NAMES.join(', ')}.`);
  });
}

function trackOf(flags: Flags): Track {
  const workDirectory = pathOf(flags.work ?? fileURLToPath(new URL('../work/races', import.meta.url)));
  mkdirSync(workDirectory, { recursive: true });
  return {
    results: raceFile(join(workDirectory, 'races.json')),
    workDirectory,
    dataDirectory: flags.data === undefined ? join(workDirectory, 'data') : pathOf(flags.data),
    scifact: flags.scifact && pathOf(flags.scifact),
    release: flags.release && pathOf(flags.release),
    systems: systemsOf(flags),
    turnSeconds: numberOf(flags, 'seconds', 10),
    rounds: numberOf(flags, 'rounds', 5),
    repeats: numberOf(flags, 'repeats', 3),
  };
}

async function runStep(track: Track, flags: Flags, name: string): Promise<void> {
  if (name === 'report') return reportRaces(track);
  if (name === 'plan') return planPaperSets(track);
  if (name === 'publish') return publishRaces(track);
  if (name === 'forget' && !(flags.sets && flags.systems)) throw new Error('"forget" needs --sets and --systems.');
  const { step, preparation, section, sets }: Planned = STEPS[name] ?? { step: forget, section: 'disks', sets: [] };
  track.results.save('run', 'hardware', hardware());
  for (const setName of flags.sets?.split(',') ?? sets) {
    const set = await setNamed(track, setName);
    if (flags.again) track.results.forget(section, section === 'races' ? `${setName}/${name}` : setName);
    await (flags.prepare ? preparation : step)?.(track, set);
  }
}

function fail(error: Error): void {
  console.error(error.message);
  process.exitCode = 1;
}

async function main(): Promise<void> {
  const { values: flags, positionals } = parseArgs({ options: OPTIONS, allowPositionals: true });
  if (flags.help) return console.log(USAGE);
  const usual = [...Object.keys(STEPS), 'plan', 'report'];
  const unknown = positionals.find((name) => ![...usual, 'publish', 'forget'].includes(name));
  if (unknown) throw new Error(`There is no step named "${unknown}".\n\n${USAGE}`);
  const track = trackOf(flags);
  for (const name of positionals.length > 0 ? positionals : usual) {
    note(`== ${name}`);
    // What the other steps can measure is still worth having.
    await runStep(track, flags, name).catch(fail);
  }
}

await main().catch(fail);
