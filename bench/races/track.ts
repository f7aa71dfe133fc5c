// The work directory, with each set and each system's copy of it made when it is first needed.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { standardFiles } from '../data/data-set.js';
import { makeSet } from '../data/make-sets.js';
import { GENERATED_LARGE, makeLargeSet, makeTextSet, TEXT_SETS } from '../data/make-text-sets.js';
import { fileOf, type PreparedSet } from '../data/prepared-set.js';
import { kept } from '../jobs/kept.js';
import { run } from '../jobs/run.js';
import { note } from '../steps/step.js';
import { canHold, type SystemName } from '../systems/catalogue.js';
import type { Place } from '../systems/system.js';
import type { Built } from './build.js';
import type { RaceFile } from './results.js';

export interface Track {
  results: RaceFile;
  workDirectory: string;
  dataDirectory: string;
  scifact: string | undefined;
  release: string | undefined;
  /** Those that may take part. */
  systems: SystemName[];
  turnSeconds: number;
  rounds: number;
  /** How often to run what is too long to be a turn: an import, a checkpoint or a recovery. */
  repeats: number;
}

const QUERIES = 1000;
/** A smaller collection is scanned whole, and has no index. */
const LEAST_VECTORS = 5000;

/** `NAME`, or `NAME@COUNT` for its first rows. */
export async function setNamed(track: Track, name: string): Promise<PreparedSet> {
  const { dataDirectory, workDirectory, results } = track;
  const [source, most = Number.MAX_SAFE_INTEGER] = name.split('@');
  if (!(Number.isInteger(Number(most)) && Number(most) >= LEAST_VECTORS)) {
    throw new Error(`What follows the @ in ${name} must be a whole number, ${LEAST_VECTORS} or more.`);
  }
  mkdirSync(dataDirectory, { recursive: true });
  if (TEXT_SETS.includes(source)) makeTextSet(dataDirectory, source, track.scifact);
  else if (source === GENERATED_LARGE) await makeLargeSet(dataDirectory);
  else await makeSet(dataDirectory, source, Number.MAX_SAFE_INTEGER);
  const set = await run('prepareSet', {
    files: { ...standardFiles(dataDirectory, source), name },
    directory: join(workDirectory, name),
    mostVectors: Number(most),
    mostQueries: QUERIES,
  });
  results.save('sets', name, { count: set.count, dimensions: set.dimensions, textBytes: set.text?.bytes ?? 0 });
  return set;
}

/** Those of some systems that are to take part, and can hold the set. */
export function systemsFor(track: Track, set: PreparedSet, names: SystemName[]): SystemName[] {
  return names.filter((name) => track.systems.includes(name) && canHold(name, set));
}

export function placeOf({ release }: Track, set: PreparedSet, name: string): Place {
  return { set, directory: fileOf(set, join('systems', name)), release };
}

function markerOf({ directory }: Place): string {
  return join(directory, 'built.json');
}

async function keptBuild(track: Track, name: SystemName, place: Place): Promise<Built> {
  const built = await kept(markerOf(place), () => {
    note(`${place.set.name}: building ${name}`);
    return run('buildSystem', { name, place });
  });
  track.results.save('disks', `${place.set.name}/${name}`, built.diskBytes);
  return built;
}

/** Where a system holds a set. It is built if it has not been. */
export async function builtPlace(track: Track, set: PreparedSet, name: SystemName): Promise<Place> {
  const place = placeOf(track, set, name);
  await keptBuild(track, name, place);
  return place;
}

/** A copy of a system's files, for a step that writes. The caller removes it. */
export async function copiedPlace(track: Track, set: PreparedSet, name: SystemName): Promise<Place> {
  const [original, copy] = [await builtPlace(track, set, name), placeOf(track, set, `${name}-copy`)];
  rmSync(copy.directory, { recursive: true, force: true });
  cpSync(original.directory, copy.directory, { recursive: true });
  execFileSync('sync', ['--file-system', copy.directory]);
  return copy;
}

/** Builds a system now, for the time that it takes. A copy that is there stays, since its efforts were tuned on it. */
export async function timeBuild(track: Track, set: PreparedSet, name: SystemName): Promise<Built> {
  const place = placeOf(track, set, name);
  if (!existsSync(markerOf(place))) return keptBuild(track, name, place);
  const scratch = placeOf(track, set, 'scratch');
  const built = await run('buildSystem', { name, place: scratch });
  rmSync(scratch.directory, { recursive: true });
  return built;
}

/** Deletes a system's copy of a set, and every result that it had a part in. */
export function forgetSystem(track: Track, set: PreparedSet, name: SystemName): void {
  const { results } = track;
  rmSync(placeOf(track, set, name).directory, { recursive: true, force: true });
  for (const section of ['disks', 'imports', 'defaults', 'serving', 'hardness', 'upserts', 'turnovers'] as const)
    results.forget(section, `${set.name}/${name}`);
  const ofOnyx = ['replays', 'profiles', 'growth', 'checkpoints', 'crashes', 'filters', 'scale'] as const;
  for (const section of name === 'onyx' ? ofOnyx : []) results.forget(section, set.name);
  for (const [key, { lanes }] of Object.entries(results.read().races)) {
    const tookPart = key.startsWith(`${set.name}/`) && Object.values(lanes).some((lane) => lane.name === name);
    if (tookPart) results.forget('races', key);
  }
}
