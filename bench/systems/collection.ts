// Imports and searches a set through Onyx's public API, which is the same for this checkout and for release 1.0.
import { readFileSync, writeFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import type * as Onyx from '../../dist/index.js';
import { row } from '../data/matrix.js';
import type { Upsert } from '../data/passes.js';
import { loadQuestions, type PreparedSet } from '../data/prepared-set.js';
import { streamBatches } from '../data/records.js';
import { tenantOf } from '../data/tenants.js';
import { COLLECTION, directoryOf, keyPathOf, phaseClock, workBytesFor } from '../ours/database.js';
import type { Library } from './library.js';
import type { Found, Place, Searcher } from './system.js';

const POLL_MS = 50;

export function openDatabase(onyx: Library, place: Place, options?: Partial<Onyx.OpenOptions>): Promise<Onyx.Database> {
  const keyPath = keyPathOf(place.directory);
  const custody = { key: readFileSync(keyPath), anchor: onyx.fileAnchor(`${keyPath}.anchor`) };
  return onyx.open(directoryOf(place.directory), { ...custody, ...options });
}

export function createDatabase(
  onyx: Library,
  place: Place,
  options?: Partial<Onyx.OpenOptions>,
): Promise<Onyx.Database> {
  writeFileSync(keyPathOf(place.directory), onyx.generateKey());
  return openDatabase(onyx, place, options);
}

/** A record's id is its row. */
async function* recordsOf(
  set: PreparedSet,
  metadataOf: ((row: number) => Onyx.Metadata) | undefined,
): AsyncGenerator<Onyx.ImportRecord> {
  for await (const { firstRow, vectors, texts } of streamBatches(set, 256)) {
    for (let at = 0; at < vectors.count; at++) {
      yield { vector: row(vectors, at), text: texts?.[at], metadata: metadataOf?.(firstRow + at) };
    }
  }
}

/** An import ends with the answer to a first search, so that it includes the building of the trees. */
export async function importCollection(
  onyx: Library,
  place: Place,
  settings: Onyx.CollectionSettings,
  metadataOf?: (row: number) => Onyx.Metadata,
): Promise<Record<string, number>> {
  const { set } = place;
  const workMemory = workBytesFor(onyx.plan({ ...settings, count: set.count }));
  const { seconds, onProgress } = phaseClock();
  const database = await createDatabase(onyx, place, { workMemory, onProgress });
  const collection = await database.createCollection(COLLECTION, settings);
  await collection.import(recordsOf(set, metadataOf), { count: set.count });
  await collection.search(loadQuestions(set).queries[0]);
  await database.close();
  return seconds;
}

/** Gives each record a tenant, if the collection filters by one. */
export async function upserter(collection: Onyx.Collection): Promise<(batch: Upsert[]) => Promise<void>> {
  const hasTenants = 'tenant' in (await collection.info()).settings.filterFields;
  return (batch) =>
    collection.upsert(hasTenants ? batch.map((each) => ({ ...each, metadata: { tenant: tenantOf(each.id) } })) : batch);
}

export async function backgroundTask(collection: Onyx.Collection): Promise<Onyx.BackgroundTask | undefined> {
  return (await collection.info()).background?.task;
}

export async function untilIdle(collection: Onyx.Collection): Promise<void> {
  while (await backgroundTask(collection)) await setTimeout(POLL_MS);
}

export function foundIn(hits: Onyx.Hit[]): Found[] {
  return hits.map(({ id, text }) => ({ row: Number(id), text }));
}

export async function openCollection(onyx: Library, place: Place): Promise<Searcher> {
  const database = await openDatabase(onyx, place);
  const collection = await database.collection(COLLECTION);
  const { hints, memory, backend } = await collection.info();
  const pruning = hints.pruningHintBytes > 0 ? `, ${hints.pruningHintBytes} B pruning hints` : '';
  const access = `${backend.io}${backend.direct ? ', O_DIRECT' : ''}`;
  return {
    settings: `${hints.hintBytes} B hints${pruning}, ${Math.round(memory.budgetBytes / 1e6)} MB of memory, ${access}`,
    search: async (query, effort, tenant) =>
      foundIn(await collection.search(query, tenant === undefined ? effort : { ...effort, filter: { tenant } })),
    upsert: await upserter(collection),
    settle: () => untilIdle(collection),
    close: () => database.close(),
  };
}
