import { Passes, rowInPass } from '../data/passes.js';
import { TrafficCounter } from '../measure/traffic.js';
import { bytesUnder, COLLECTION } from '../ours/database.js';
import { vectorAndPageBytes } from '../ours/vault.js';
import { openDatabase, untilIdle, upserter } from '../systems/collection.js';
import { libraryOf, type OnyxName } from '../systems/library.js';
import type { Place } from '../systems/system.js';
import { recallWith } from './searching.js';
import { BATCH } from './write-loads.js';

export interface Turnover {
  /** To the vault, the trees and scratch files, for each upsert. */
  writtenBytes: number;
  /** A stored vector, and the page or the padded record beside it. */
  entryBytes: number;
  recallBefore: number;
  recallAfter: number;
  diskBytesAfter: number;
}

const TURNOVERS = 2;

/** Replaces every record twice, and counts the bytes written until all the work that this starts has ended. */
export async function measureTurnover({ name, place }: { name: OnyxName; place: Place }): Promise<Turnover> {
  const { set } = place;
  const traffic = new TrafficCounter();
  const database = await openDatabase(await libraryOf(name, place), place, { onIo: traffic.onIo });
  const collection = await database.collection(COLLECTION);
  const upsert = await upserter(collection);
  const recallBefore = await recallWith(collection, set, (id) => id);
  const [passes, upserts] = [new Passes(set, 1), TURNOVERS * set.count];
  traffic.reset();
  while (passes.taken < upserts) await upsert(await passes.take(Math.min(BATCH, upserts - passes.taken)));
  await untilIdle(collection);
  const writtenBytes = traffic.per(upserts).writeBytes;
  const recallAfter = await recallWith(collection, set, (id) => rowInPass(set.count, TURNOVERS, id));
  const { dimensions, maxRecordBytes } = (await collection.info()).settings;
  await database.close();
  const entryBytes = name === 'onyx' ? await vectorAndPageBytes(place.directory) : 4 * dimensions + maxRecordBytes;
  return { writtenBytes, entryBytes, recallBefore, recallAfter, diskBytesAfter: bytesUnder(place.directory) };
}
