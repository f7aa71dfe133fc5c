import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { generateKey, type ImportRecord, open, plan } from '../../dist/index.js';
import { NO_BLOCK } from '../../dist/oram/block-store.js';
import { loadArrays } from '../data/array-file.js';
import { fileOf, loadQuestions, type PreparedSet, streamBase } from '../data/prepared-set.js';
import { peakResidentBytes, secondsFor } from '../measure/timing.js';
import {
  COLLECTION,
  directoryOf,
  homeOf,
  keyPathOf,
  optionsOf,
  phaseClock,
  settingsOf,
  workBytesFor,
} from './database.js';

export interface ImportResult {
  /** From the first record to the answer of the first search. */
  seconds: number;
  phaseSeconds: Record<string, number>;
  workBytes: number;
  budgetBytes: number;
  peakResidentBytes: number;
}

function* records(set: PreparedSet): Generator<ImportRecord> {
  for (const vector of streamBase(set)) yield { vector };
}

function* keptEdges(set: PreparedSet): Generator<Uint32Array> {
  const edges = new Uint32Array(loadArrays(fileOf(set, 'vamana'))[1]);
  const degree = edges.length / set.count;
  for (let at = 0; at < edges.length; at += degree)
    yield edges.subarray(at, at + degree).filter((node) => node !== NO_BLOCK);
}

/** Imports a set into a new database, through the public API. `keepGraph` skips the graph build, if one was kept. */
export async function importSet({ set, keepGraph }: { set: PreparedSet; keepGraph: boolean }): Promise<ImportResult> {
  rmSync(homeOf(set), { recursive: true, force: true });
  mkdirSync(homeOf(set));
  writeFileSync(keyPathOf(homeOf(set)), generateKey());
  const planned = plan({ ...settingsOf(set), count: set.count });
  const workBytes = workBytesFor(planned);
  const [query] = loadQuestions(set).queries;
  const clock = phaseClock();
  const database = await open(directoryOf(homeOf(set)), {
    ...optionsOf(homeOf(set)),
    workMemory: workBytes,
    onProgress: clock.onProgress,
  });
  const collection = await database.createCollection(COLLECTION, settingsOf(set));
  const graph = keepGraph && existsSync(fileOf(set, 'vamana')) ? keptEdges(set) : undefined;
  const seconds = await secondsFor(async () => {
    await collection.import(records(set), { count: set.count, graph });
    await collection.search(query);
  });
  await database.close();
  return {
    seconds,
    phaseSeconds: clock.seconds,
    workBytes,
    budgetBytes: planned.memory.budgetBytes,
    peakResidentBytes: peakResidentBytes(),
  };
}
