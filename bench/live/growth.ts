import * as onyx from '../../dist/index.js';
import { Passes } from '../data/passes.js';
import { Latencies, type Percentiles } from '../measure/latencies.js';
import { peakResidentBytes } from '../measure/timing.js';
import { COLLECTION } from '../ours/database.js';
import { createDatabase, untilIdle, upserter } from '../systems/collection.js';
import { onyxSettings } from '../systems/onyx.js';
import type { Place } from '../systems/system.js';
import { searchWhile } from './searching.js';
import { BATCH } from './write-loads.js';

export interface Stage {
  upserts: number;
  seconds: number;
  writes: Percentiles;
  searches: Percentiles;
}

export interface Growth {
  growing: Stage;
  churning: Stage;
  peakResidentBytes: number;
}

/** Enough to start a checkpoint, which comes by the time that the log has this share of the snapshot's size. */
const CHURNED_SHARE = 0.75;

/** One caller upserts batches into an empty collection, and then replaces its records, while another searches. */
export async function measureGrowth(place: Place): Promise<Growth> {
  const { set } = place;
  const database = await createDatabase(onyx, place);
  const collection = await database.createCollection(COLLECTION, onyxSettings(set, 'float16'));
  const upsert = await upserter(collection);
  const passes = new Passes(set, 0);

  const stage = async (upserts: number): Promise<Stage> => {
    const [writes, start, end] = [new Latencies(), performance.now(), passes.taken + upserts];
    let isWriting = true;
    const searching = searchWhile(collection, set, () => isWriting);
    while (passes.taken < end) {
      const batch = await passes.take(Math.min(BATCH, end - passes.taken));
      await writes.time(() => upsert(batch));
    }
    const seconds = (performance.now() - start) / 1000;
    // The searches also see the end of the work that the last writes began.
    if (end > set.count) await untilIdle(collection);
    isWriting = false;
    return { upserts, seconds, writes: writes.percentiles(), searches: await searching };
  };

  const growing = await stage(set.count);
  const churning = await stage(Math.round(CHURNED_SHARE * set.count));
  const count = await collection.count();
  await database.close();
  const failures = growing.writes.failures + churning.writes.failures;
  if (failures === 0 && count !== set.count)
    throw new Error(`${set.count} records were written, but ${count} are there.`);
  return { growing, churning, peakResidentBytes: peakResidentBytes() };
}
