import * as onyx from '../../dist/index.js';
import { Passes } from '../data/passes.js';
import type { Percentiles } from '../measure/latencies.js';
import { COLLECTION } from '../ours/database.js';
import { backgroundTask, openDatabase, untilIdle, upserter } from '../systems/collection.js';
import type { Place } from '../systems/system.js';
import { searchWhile } from './searching.js';
import { BATCH } from './write-loads.js';

export interface Checkpoint {
  seconds: number;
  during: Percentiles;
  /** Just after it, with nothing else to do. */
  idle: Percentiles;
}

const MOST_TURNOVERS = 3;
const WARMING_SECONDS = 1;

/** Upserts until a checkpoint starts, and then only searches: until it ends, and for `seconds` after that. */
export async function measureCheckpoint({ place, seconds }: { place: Place; seconds: number }): Promise<Checkpoint> {
  const { set } = place;
  const database = await openDatabase(onyx, place);
  const collection = await database.collection(COLLECTION);
  const searchFor = (length: number): Promise<Percentiles> => {
    const end = performance.now() + 1000 * length;
    return searchWhile(collection, set, () => performance.now() < end);
  };
  await searchFor(WARMING_SECONDS);

  const [upsert, passes] = [await upserter(collection), new Passes(set, 1)];
  while ((await backgroundTask(collection)) !== 'checkpoint') {
    if (passes.taken > MOST_TURNOVERS * set.count) {
      throw new Error(
        'No checkpoint ran in the background. A small collection makes them within a write: use more records.',
      );
    }
    await upsert(await passes.take(BATCH));
  }

  const start = performance.now();
  let isRunning = true;
  const searching = searchWhile(collection, set, () => isRunning);
  await untilIdle(collection);
  isRunning = false;
  const result = {
    seconds: (performance.now() - start) / 1000,
    during: await searching,
    idle: await searchFor(seconds),
  };
  await database.close();
  return result;
}
