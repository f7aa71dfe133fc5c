// The steps that write. Each works on a copy of a system's files, and skips what is already in the results.
import { mkdirSync, rmSync } from 'node:fs';
import { plan } from '../../dist/index.js';
import type { PreparedSet } from '../data/prepared-set.js';
import { run } from '../jobs/run.js';
import { ID_ONLY_BYTES } from '../ours/database.js';
import { type Runner, startRunner } from '../races/start-runner.js';
import type { RaceStep } from '../races/steps.js';
import { builtPlace, copiedPlace, placeOf, systemsFor, type Track } from '../races/track.js';
import { turnsLeft } from '../races/turns.js';
import { figure } from '../report/markdown.js';
import { note } from '../steps/step.js';
import type { SystemName } from '../systems/catalogue.js';
import type { Place } from '../systems/system.js';
import { PAPER_SETS } from './paper-sets.js';
import { IN_BATCHES, WRITE_LOADS } from './write-loads.js';

/** `mergeInsert` leaves the vector index as it was, so one kind of index stands for them all. */
const WRITERS: SystemName[] = ['onyx', 'release-1.0', 'lancedb-rq-coarse'];
const WARMING_TURNS = 0.1;
const PROFILE_TURNS = 0.3;

function remove({ directory }: Place): void {
  rmSync(directory, { recursive: true, force: true });
}

async function onCopy<Result>(
  track: Track,
  set: PreparedSet,
  name: SystemName,
  use: (place: Place) => Promise<Result>,
): Promise<Result> {
  const place = await copiedPlace(track, set, name);
  return use(place).finally(() => remove(place));
}

export const prepareWriters: RaceStep = async (track, set) => {
  for (const name of systemsFor(track, set, WRITERS)) await builtPlace(track, set, name);
};

/** The systems take turns, on all cores. A turn pays for the background work that it starts. */
export const timeUpserts: RaceStep = async (track, set) => {
  const { results, turnSeconds } = track;
  const keys = systemsFor(track, set, WRITERS).flatMap((name) =>
    Object.keys(WRITE_LOADS).map((load) => `${set.name}/${name}/${load}`),
  );
  const turnsOf = (key: string) => results.read().upserts[key]?.turns ?? [];
  const open = new Map<string, { place: Place; runner: Runner }>();
  const runnerOf = async (name: SystemName): Promise<Runner> => {
    const before = open.get(name);
    if (before) return before.runner;
    const place = await copiedPlace(track, set, name);
    const runner = await startRunner({ name, place }, false);
    open.set(name, { place, runner });
    await runner.timeUpserts(IN_BATCHES, WARMING_TURNS * turnSeconds);
    return runner;
  };
  try {
    for (const key of turnsLeft(Object.fromEntries(keys.map((each) => [each, turnsOf(each).length])), track.rounds)) {
      const [, name, load] = key.split('/');
      const timing = await (await runnerOf(name as SystemName)).timeUpserts(WRITE_LOADS[load], turnSeconds);
      results.save('upserts', key, { turnSeconds, turns: [...turnsOf(key), timing] });
      note(`${key}: ${figure(WRITE_LOADS[load].batch * timing.perSecond)} upserts a second`);
    }
    const profile = await open.get('onyx')?.runner.profileUpserts(IN_BATCHES, PROFILE_TURNS * turnSeconds);
    if (profile) results.save('profiles', `${set.name}/upserts`, profile);
  } finally {
    for (const { place, runner } of open.values()) await runner.close().finally(() => remove(place));
  }
};

export const measureTurnovers: RaceStep = async (track, set) => {
  for (const name of ['onyx', 'release-1.0'] as const) {
    const key = `${set.name}/${name}`;
    if (!track.systems.includes(name) || key in track.results.read().turnovers) continue;
    const turnover = await onCopy(track, set, name, (place) => run('measureTurnover', { name, place }));
    track.results.save('turnovers', key, turnover);
    note(`${key}: ${figure(turnover.writtenBytes / 1000)} kB written for each upsert`);
  }
};

export const measureGrowth: RaceStep = async (track, set) => {
  if (set.name in track.results.read().growth) return;
  const place = placeOf(track, set, 'grown');
  remove(place);
  mkdirSync(place.directory, { recursive: true });
  const growth = await run('measureGrowth', place).finally(() => remove(place));
  track.results.save('growth', set.name, growth);
  note(`${set.name}: grown in ${figure(growth.growing.seconds)} s, churned in ${figure(growth.churning.seconds)} s`);
};

export const measureCheckpoints: RaceStep = async (track, set) => {
  const before = () => track.results.read().checkpoints[set.name] ?? [];
  while (before().length < track.repeats) {
    const seconds = track.turnSeconds;
    const result = await onCopy(track, set, 'onyx', (place) => run('measureCheckpoint', { place, seconds }));
    track.results.save('checkpoints', set.name, [...before(), result]);
    note(
      `${set.name}: p99 of ${figure(result.during.p99Ms)} ms in a checkpoint, and ${figure(result.idle.p99Ms)} ms idle`,
    );
  }
};

/** A crash changes no record, so this needs no copy. */
export const timeCrashes: RaceStep = async (track, set) => {
  const before = () => track.results.read().crashes[set.name] ?? [];
  if (before().length >= track.repeats) return;
  const place = await builtPlace(track, set, 'onyx');
  await run('searchAndDie', place);
  while (before().length < track.repeats) {
    const result = await run('timeRecovery', place);
    track.results.save('crashes', set.name, [...before(), result]);
    note(`${set.name}: loaded in ${figure(result.loadSeconds)} s, copied in ${figure(result.copySeconds)} s`);
  }
  track.results.save('profiles', `${set.name}/load`, await run('profileRecovery', place));
};

export const measureFilters: RaceStep = async (track, set) => {
  if (set.name in track.results.read().filters) return;
  const recalls = await run('measureFilters', placeOf(track, set, 'filtered'));
  track.results.save('filters', set.name, recalls);
  note(`${set.name}: a recall of ${figure(Math.min(...Object.values(recalls)))} or more under filters`);
};

export function planPaperSets({ results }: Track): void {
  for (const [name, { count, dimensions }] of Object.entries(PAPER_SETS)) {
    for (const vectorType of ['float16', 'float32'] as const) {
      const settings = { dimensions, metric: 'l2', vectorType, maxRecordBytes: ID_ONLY_BYTES } as const;
      results.save('plans', `${name}/${vectorType}`, plan({ ...settings, count }));
    }
  }
}
