// Scenarios of packed records, of work in the background, and of the step from format 1. See scenarios.ts.
import { readdirSync, readFileSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect } from 'vitest';
import { readManifest } from '../vault/format-reader.js';
import { adding, onCollection, upserted } from './scenarios.js';
import { SimulatedDisk } from './simulated-disk.js';
import { HOME, outcomeOf, PACKED, recordsOf, withDatabase } from './world.js';

const FIXTURE = new URL('../fixtures/format-1/', import.meta.url);
const FIXTURE_KEY = readFileSync(new URL('test.key', FIXTURE));

/** The first of them has a tail. */
function unevenRecords(first, count, version) {
  const noise = (record) => [...record.vector].join('').repeat(2);
  const long = recordsOf(0, 20, version).map(noise).join('').slice(0, 3000);
  return recordsOf(first, count, version).map((record, index) => (index === 0 ? { ...record, text: long } : record));
}

/** Adds a collection of 30 packed records, to which `more` may do more. */
function withPacked(more = () => undefined, settings = {}) {
  return async (disk) => {
    await withDatabase(disk, {}, async (database) => {
      await database.dropCollection('graph');
      const collection = await database.createCollection('packed', { ...PACKED, ...settings });
      await collection.import(unevenRecords(0, 30, 0));
      await more(collection);
    });
    return disk;
  };
}

/** `start` sets off a job and changes no record. One write follows it, and then the job's end is awaited. */
function writeDuring(task, arrange, start, parameters = {}) {
  const added = unevenRecords(5, 2, 9);
  return {
    arrange,
    parameters: { quickBytes: 0, ...parameters },
    async act({ database, acknowledge }) {
      const collection = await database.collection('packed');
      const started = outcomeOf(start(collection));
      await collection.upsert(added);
      acknowledge();
      const running = (await collection.info()).background;
      const { error } = await started;
      while ((await collection.info()).background) await nextTurn();
      if (error && error.code !== 'IO') throw error;
      if (running) expect(running.task).toBe(task);
    },
    after: (content) => ({ ...content, packed: upserted(content.packed, added) }),
  };
}

/** An update, so that it does not share a frame with the upsert that follows. */
const rewriteOneRecord = (collection) => collection.update([{ id: 'id-3', vector: recordsOf(3, 1)[0].vector }]);

/** Brings the log to within a frame of three quarters of the snapshot, where a checkpoint is due. */
async function nearlyFillLog(collection) {
  const frames = Math.floor((0.75 * (await collection.verify()).bytes) / 4096);
  for (let frame = 0; frame < frames - 1; frame++) await collection.delete(['absent']);
}

async function formatOne({ random }) {
  const disk = new SimulatedDisk(random);
  await withDatabase(disk, { anchor: new SimulatedDisk(random).anchor }, () => undefined);
  for (const name of readdirSync(new URL('vault/', FIXTURE))) {
    disk.replace(`${HOME}/${name}`, readFileSync(new URL(`vault/${name}`, FIXTURE)));
  }
  return disk;
}

/** Release 1.0 must refuse whatever holds a frame or a snapshot of the new format. */
function checkMarked(disk, _before, acknowledged) {
  const versions = ['a', 'b'].map(
    (copy) => readManifest(disk.contents(`${HOME}/manifest-${copy}`), FIXTURE_KEY).version,
  );
  if (acknowledged) expect(versions).toEqual([2, 2]);
}

const fromFormatOne = { arrange: formatOne, key: FIXTURE_KEY, check: checkMarked };

export const UPKEEP = {
  'upsert (packed)': { arrange: withPacked(), ...adding('packed', 'upsert', unevenRecords(28, 3, 2)) },
  'a small import (packed)': { arrange: withPacked(), ...adding('packed', 'import', unevenRecords(28, 3, 2)) },
  'a write during a checkpoint': writeDuring('checkpoint', withPacked(nearlyFillLog), rewriteOneRecord, {
    leastLogBytes: 40_000,
  }),
  'a write during training': writeDuring(
    'training',
    withPacked((collection) => collection.upsert(recordsOf(1, 29)), { capacity: 128 }),
    rewriteOneRecord,
  ),
  'a write during growth': writeDuring(
    'growth',
    withPacked((collection) => collection.upsert(recordsOf(30, 4))),
    rewriteOneRecord,
  ),
  'a write during a compaction that shrinks': writeDuring(
    'compact',
    withPacked((collection) => collection.delete(recordsOf(7, 20).map(({ id }) => id))),
    (collection) => collection.compact(),
  ),
  'a write during a change of layout and index': writeDuring('configure', withPacked(), (collection) =>
    collection.configure({ recordLayout: 'padded', index: 'graph' }),
  ),
  'the first write to a vault of format 1': {
    ...fromFormatOne,
    ...onCollection(
      'graph by dot',
      (collection) => collection.deleteWhere({ $id: { $exists: true } }),
      () => [],
    ),
  },
  'moving a graph of format 1 to cells and packed records': {
    ...fromFormatOne,
    ...onCollection('graph by dot', (collection) => collection.configure({ index: 'cells', recordLayout: 'packed' })),
  },
};
