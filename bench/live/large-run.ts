// The two halves of the large run that change the collection: upserts that end in a kill, and the reopening.
import * as onyx from '../../dist/index.js';
import { Passes, rowInPass } from '../data/passes.js';
import type { PreparedSet } from '../data/prepared-set.js';
import { dieWith } from '../jobs/die.js';
import { peakResidentBytes, secondsFor } from '../measure/timing.js';
import { COLLECTION } from '../ours/database.js';
import { openDatabase, upserter } from '../systems/collection.js';
import type { Place } from '../systems/system.js';
import { recover } from './crash.js';
import { recallWith } from './searching.js';
import { BATCH } from './write-loads.js';

export interface Upserted {
  upserts: number;
  seconds: number;
  peakResidentBytes: number;
}

export interface Reopened {
  loadSeconds: number;
  recall: number;
  peakResidentBytes: number;
}

const MOST_UPSERTS = 100_000;
const CHECKED_BATCHES = 20;
/** Of a value's size: what `float16` may round away. */
const ROUNDING = 2 ** -10;

/** The first rows, which trade ids among themselves. */
function movedRows(set: PreparedSet): PreparedSet {
  return { ...set, count: BATCH * Math.floor(Math.min(MOST_UPSERTS, set.count / 10) / BATCH) };
}

export async function upsertAndDie(place: Place): Promise<Upserted> {
  const collection = await (await openDatabase(onyx, place)).collection(COLLECTION);
  const moved = movedRows(place.set);
  const [upsert, passes] = [await upserter(collection), new Passes(moved, 1)];
  const seconds = await secondsFor(async () => {
    while (passes.taken < moved.count) await upsert(await passes.take(BATCH));
  });
  return dieWith({ upserts: moved.count, seconds, peakResidentBytes: peakResidentBytes() });
}

/** Reads back the last batches, which a kill is likeliest to lose. */
async function checkLastUpserts(collection: onyx.Collection, moved: PreparedSet): Promise<void> {
  const passes = new Passes(moved, 1);
  while (passes.taken < moved.count) {
    const batch = await passes.take(BATCH);
    if (passes.taken <= moved.count - CHECKED_BATCHES * BATCH) continue;
    const records = await collection.get(batch.map(({ id }) => id));
    for (const [at, { id, vector }] of batch.entries()) {
      const isKept = records[at]?.vector.every(
        (value, axis) => Math.abs(value - vector[axis]) <= ROUNDING * (Math.abs(value) + ROUNDING),
      );
      if (!isKept) throw new Error(`The upsert of record ${id} was lost.`);
    }
  }
}

export async function reopenAndCheck(place: Place): Promise<Reopened> {
  const { database, loadSeconds } = await recover(place);
  const collection = await database.collection(COLLECTION);
  const moved = movedRows(place.set);
  await checkLastUpserts(collection, moved);
  const recall = await recallWith(collection, place.set, (id) =>
    id < moved.count ? rowInPass(moved.count, 1, id) : id,
  );
  await database.close();
  return { loadSeconds, recall, peakResidentBytes: peakResidentBytes() };
}
