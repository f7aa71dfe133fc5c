import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect } from 'vitest';
import { memoryAnchor } from '../../src/vault/anchor.js';
import { openForTest, randomVector, scratchDirectory, seededRandom, TINY } from '../support/fixtures.js';

export const SETTINGS = { dimensions: 8, maxRecordBytes: 400, filterFields: { user: 'keyword' } };
/** Checkpoints come after a few writes, and either in the background or within the write that makes them due. */
export const BACKGROUND = { ...TINY, quickBytes: 0, leastLogBytes: 2 ** 15 };
export const QUICK = { ...TINY, leastLogBytes: 2 ** 15 };

export function recordsOf(first: number, count: number, version = 0) {
  const random = seededRandom(`${first} ${version}`);
  return Array.from({ length: count }, (_, index) => ({
    id: String(first + index),
    vector: randomVector(random, SETTINGS.dimensions),
    text: `word${(first + index) % 7} version${version} ${random.bytes(random.below(150)).toString('base64')}`,
    metadata: { user: `user${(first + index + version) % 3}`, version },
  }));
}

/** A writer with one collection, and a replica that has loaded it. The replica follows only when it is refreshed. */
export async function pairOf({ count = 100, settings = {}, parameters = TINY, options = {}, location = '' } = {}) {
  const directory = location || scratchDirectory();
  const shared = { anchor: memoryAnchor(), cacheDir: scratchDirectory(), ...options };
  const writer = await openForTest(directory, shared, { parameters });
  const written = await writer.createCollection('notes', { ...SETTINGS, ...settings });
  await written.import(recordsOf(0, count));
  const events = [];
  const openReplica = (more = {}, pollMs = Number.POSITIVE_INFINITY) =>
    openForTest(directory, { ...shared, readOnly: true, ...more }, { parameters, pollMs });
  const replica = await openReplica({ onIo: (event) => events.push(event) });
  const followed = await replica.collection('notes');
  expect(await followed.count()).toBe(count);
  const loads = () => events.filter(({ op, file }) => op === 'create' && file.endsWith('.refinement')).length;
  return { directory, shared, writer, written, replica, followed, openReplica, events, loads };
}

export async function idle(collection) {
  while ((await collection.info()).background) await nextTurn();
}

/** Makes a write again and again, until a checkpoint has emptied the log. */
export async function untilCheckpoint(collection, write: () => Promise<unknown>) {
  for (let before = 0, now = 0; now >= before; ) {
    await write();
    [before, now] = [now, (await collection.info()).disk.vaultBytes];
  }
}

/** What the trees and the memory of a collection hold, as far as calls can tell. */
export async function answersOf(collection) {
  const { records } = await collection.list({ limit: 1000 });
  const queries = recordsOf(5000, 3).map(({ vector }) => vector);
  const hasWords = (await collection.info()).settings.textIndex;
  return {
    records: records.sort((left, right) => (left.id < right.id ? -1 : 1)),
    count: await collection.count({ user: 'user1' }),
    hits: await Promise.all(queries.map((vector) => collection.search(vector, { k: 3 }))),
    words: hasWords && (await collection.query({ text: 'word3', k: 1000 })).map(({ id }) => id).sort(),
  };
}

export async function expectLevel({ replica, followed, written }) {
  await idle(written);
  await replica.refresh();
  expect(await answersOf(followed)).toEqual(await answersOf(written));
}
