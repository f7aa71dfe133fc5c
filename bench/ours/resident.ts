import { open } from '../../dist/index.js';
import { loadQuestions, type PreparedSet } from '../data/prepared-set.js';
import { peakResidentBytes, timeCallers } from '../measure/timing.js';
import { COLLECTION, directoryOf, optionsOf } from './database.js';

export interface ResidentResult {
  /** Node with the library loaded and nothing open. */
  idleBytes: number;
  peakBytes: number;
  perSecond: number;
  /** What the collection's arrays and buffers take, by its own count. */
  collectionBytes: number;
}

/** The memory of a fresh process that opens a cleanly closed database and serves eight callers at the default effort. */
export async function measureResident(job: { set: PreparedSet; seconds: number }): Promise<ResidentResult> {
  const { queries } = loadQuestions(job.set);
  const idleBytes = process.memoryUsage.rss();
  let loaded = false;
  const onProgress = (): void => {
    loaded = true;
  };
  const database = await open(directoryOf(job.set), { ...optionsOf(job.set), onProgress });
  const collection = await database.collection(COLLECTION);
  const operate = (index: number): Promise<unknown> => collection.search(queries[index % queries.length]);
  const { perSecond } = await timeCallers({ operate }, 8, job.seconds);
  const result = {
    idleBytes,
    perSecond,
    peakBytes: peakResidentBytes(),
    collectionBytes: (await collection.info()).memory.usedBytes,
  };
  await database.close();
  if (loaded) throw new Error('The database had not been closed cleanly. Run this step again.');
  return result;
}
