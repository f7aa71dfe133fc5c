import { openWith } from '../../dist/database/open.js';
import type { Backend, Effort } from '../../dist/index.js';
import { loadQuestions, type PreparedSet, recallOf } from '../data/prepared-set.js';
import { type Setting, timeSettings } from '../measure/curve.js';
import { MeteredDisk, type Workload } from '../measure/timing.js';
import type { SystemResult } from '../searches/time-system.js';
import { bytesUnder, COLLECTION, directoryOf, homeOf, optionsOf } from './database.js';

export interface OurResult extends SystemResult {
  backend: Backend;
}

/** Whole searches through the public API, with the fetch of the ten records. The disk is only metered. */
export async function timeOurSearches(job: {
  set: PreparedSet;
  settings: Setting<Effort>[];
  seconds: number;
}): Promise<OurResult> {
  const { set, seconds } = job;
  const questions = loadQuestions(set);
  const { queries } = questions;
  const meter = new MeteredDisk();
  const database = await openWith(directoryOf(homeOf(set)), optionsOf(homeOf(set)), { disk: meter.disk });
  const collection = await database.collection(COLLECTION);
  const { hints, memory, backend, effort: standard } = await collection.info();
  const workloadOf = (effort: Effort): Workload => ({
    meter,
    operate: (index) => collection.search(queries[index % queries.length], effort),
  });
  // Measuring the recall that users get also brings the trees to their steady state.
  const settings: Setting<Effort>[] = [];
  for (const { target, effort } of [...job.settings, { target: undefined, effort: standard }]) {
    const search = async (query: Float32Array): Promise<number[]> =>
      (await collection.search(query, effort)).map(({ id }) => Number(id));
    settings.push({ target, effort, recall: await recallOf(questions, search, 8) });
  }
  const points = await timeSettings(settings, workloadOf, seconds);
  await database.close();
  return {
    settings: `${hints.hintBytes} B hints, ${hints.pruningHintBytes} B pruning hints`,
    memoryBytes: memory.usedBytes,
    diskBytes: bytesUnder(directoryOf(homeOf(set))),
    backend,
    points,
  };
}
