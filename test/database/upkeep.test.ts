import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Job } from '../../src/database/engine/job.js';
import { Throttle } from '../../src/database/engine/throttle.js';
import { SimulatedDisk } from '../durability/simulated-disk.js';
import { exported, HOME, openOn, PACKED, plainRecords, recordsOf, served } from '../durability/world.js';
import { expectRefusal, seededRandom } from '../support/fixtures.js';

const BACKGROUND = { quickBytes: 0, leastLogBytes: 2 ** 16 };

/** A packed collection of `count` records, on a simulated disk, and the files that are made from then on. */
async function filled(count, parameters = BACKGROUND, settings = {}) {
  const disk = new SimulatedDisk(seededRandom('upkeep'));
  const [events, progress] = [[], []];
  const observers = { onIo: (event) => events.push(event), onProgress: (step) => progress.push(step) };
  const database = await openOn(disk, { parameters, ...observers });
  onTestFinished(() => database.close());
  const collection = await database.createCollection('notes', { ...PACKED, ...settings });
  await collection.import(recordsOf(0, count));
  events.length = 0;
  const created = (ending) => events.filter(({ op, file }) => op === 'create' && file.endsWith(ending)).length;
  const idle = async () => {
    while ((await collection.info()).background) await nextTurn();
  };
  return { disk, database, collection, events, progress, created, idle };
}

/** Keeps every job at its start, until the function that it returns is called. */
function holdJobs() {
  let release: () => void;
  const gate = new Promise<void>((resolve) => {
    release = resolve;
  });
  const { work } = Job.prototype;
  const spy = vi.spyOn(Job.prototype, 'work').mockImplementation(function () {
    return gate.then(() => work.call(this));
  });
  onTestFinished(() => {
    release();
    spy.mockRestore();
  });
  return release;
}

test('churn at a steady size makes checkpoints and trains afresh, but never rebuilds a tree', async () => {
  const { collection, created, idle, progress } = await filled(250);
  for (let round = 0; round < 50; round++) await collection.upsert(recordsOf((round % 10) * 25, 25, round));
  await idle();
  expect(new Set(progress.map(({ task }) => task))).toEqual(new Set([undefined, 'checkpoint', 'training']));
  expect([created('.refinement'), created('.record')]).toEqual([0, 0]);
  const expected = plainRecords(Array.from({ length: 10 }, (_, part) => recordsOf(part * 25, 25, 40 + part)).flat());
  expect([await exported(collection), await served(collection)]).toEqual([expected, expected]);
  for (const { id, vector } of expected.slice(0, 20))
    expect((await collection.search(vector, { k: 1 }))[0].id).toBe(id);
});

test('the trees that a checkpoint has kept are sealed, and taken up again', async () => {
  const { disk, database, collection, created, idle } = await filled(100);
  for (let round = 0; round < 20; round++) await collection.upsert(recordsOf(round, 1, 1));
  await idle();
  expect(created('.snapshot')).toBeGreaterThan(0);
  const before = await served(collection);
  await database.close();
  const progress = [];
  const reopened = await openOn(disk, { onProgress: (step) => progress.push(step) });
  expect([await served(await reopened.collection('notes')), progress]).toEqual([before, []]);
  await reopened.close();
});

test('writes that wait together share a sync, and each gets its own answer', async () => {
  const { collection, events } = await filled(100, {}, { capacity: 102 });
  const calls = [
    collection.upsert(recordsOf(100, 1)),
    collection.upsert(recordsOf(101, 2)),
    collection.delete(['id-100', 'id-101']),
    collection.upsert([{ ...recordsOf(1, 1)[0], text: 'x'.repeat(5000) }]),
    collection.upsert(recordsOf(101, 2)),
  ];
  const answers = (await Promise.allSettled(calls)).map(({ value, reason }) => reason?.code ?? value);
  expect(answers).toEqual([undefined, 'FULL', 1, 'TOO_LARGE', undefined]);
  expect(events.filter(({ op }) => op === 'sync')).toHaveLength(1);
  expect(await collection.count()).toBe(102);
});

test('growth by upserts takes large steps, and compact gives the room back', async () => {
  const parameters = { smallLimit: 64, headroomFloor: 64, bucketBlocks: undefined, cachedLevels: undefined };
  const { collection, idle } = await filled(4000, { ...parameters, quickBytes: 0 });
  const small = await collection.info();
  for (let first = 4000; first < 4200; first += 50) await collection.upsert(recordsOf(first, 50));
  await idle();
  const grown = await collection.info();
  expect([small.capacity, grown.capacity]).toEqual([4096, 6317]);
  await collection.deleteWhere({ $not: { group: 0 } });
  await collection.compact();
  const shrunk = await collection.info();
  expect(shrunk.capacity).toBe(1024);
  expect(shrunk.disk.vaultBytes).toBeLessThan(grown.disk.vaultBytes / 4);
  expect(shrunk.memory.usedBytes).toBeLessThan(grown.memory.usedBytes);
  expect(await served(collection)).toEqual(plainRecords(recordsOf(0, 4200).filter(({ metadata }) => !metadata.group)));
});

test('a fixed capacity does not shrink', async () => {
  const { collection } = await filled(100, {}, { capacity: 100 });
  await collection.deleteWhere({ $id: { $exists: true } });
  await collection.compact();
  expect(await collection.info()).toMatchObject({ capacity: 100, mode: 'graph' });
});

test('a small import is one frame, and numbers its records as a large one does', async () => {
  const { collection, created } = await filled(200, {});
  const unnamed = (count) => recordsOf(0, count).map(({ vector }) => ({ vector }));
  expect(await collection.import([{ id: 1, vector: [1, 1, 1, 1] }, ...unnamed(2)])).toBe(3);
  expect(created('.snapshot')).toBe(0);
  await collection.delete([2]);
  expect(await collection.import(unnamed(6000))).toBe(6000);
  expect(created('.snapshot')).toBe(1);
  const found = await collection.get([0, 1, 2, 3, 6002, 6003]);
  expect(found.map(Boolean)).toEqual([true, true, false, true, true, false]);
});

test('during configure, a write goes on unless the new settings would change its fate', async () => {
  const { collection } = await filled(100);
  const release = holdJobs();
  const configured = collection.configure({ maxRecordBytes: 100 });
  await collection.upsert(recordsOf(1, 2, 1));
  expect((await collection.info()).background).toEqual({ task: 'configure', done: 0, total: 100 });
  const long = collection.upsert([{ ...recordsOf(1, 1)[0], text: 'x'.repeat(200) }]);
  release();
  await expectRefusal(long, 'TOO_LARGE', /maxRecordBytes is 100/);
  await configured;
  expect(plainRecords(await collection.get(['id-1', 'id-2']))).toEqual(plainRecords(recordsOf(1, 2, 1)));
});

test('a compaction whose result has no room for the writes made meanwhile is made again', async () => {
  const { collection } = await filled(250);
  await collection.delete(recordsOf(0, 240).map(({ id }) => id));
  const release = holdJobs();
  const compacted = collection.compact();
  await collection.upsert(recordsOf(0, 40));
  release();
  await compacted;
  expect(await served(collection)).toEqual(plainRecords([...recordsOf(0, 40), ...recordsOf(240, 10)]));
});

test.each(['a full disk', 'close', 'drop'])('upkeep that meets %s leaves no litter', async (cause) => {
  const { disk, database, collection, idle } = await filled(100);
  const warnings = vi.spyOn(process, 'emitWarning').mockImplementation(() => undefined);
  onTestFinished(() => warnings.mockRestore());
  const vaultFiles = () => disk.files(HOME).filter((path) => /\.(snapshot|log)$/.test(path));
  const before = vaultFiles();
  const release = holdJobs();
  while (!(await collection.info()).background) await collection.upsert(recordsOf(0, 1, 1));
  disk.isFull = (path) => cause === 'a full disk' && path.endsWith('.snapshot') && disk.find(path) !== undefined;
  const ended = { 'a full disk': idle, close: () => database.close(), drop: () => database.dropCollection('notes') }[
    cause
  ]();
  await nextTurn();
  release();
  await ended;
  expect(vaultFiles()).toEqual(cause === 'drop' ? [] : before);
  expect(warnings).toHaveBeenCalledTimes(cause === 'a full disk' ? 1 : 0);
  if (cause !== 'a full disk') return;
  // Writes go on until the log is full. Then they say why they cannot, and work again once there is room.
  const writeOn = async () => {
    for (let time = 0; time < 100; time++) await collection.upsert(recordsOf(0, 1, 2));
  };
  await expectRefusal(writeOn(), 'IO', /space|full/i);
  disk.isFull = () => false;
  await collection.upsert(recordsOf(0, 1, 3));
});

test('writes that would outrun a job are held back, by the share of the room that they take', () => {
  const now = vi.spyOn(performance, 'now').mockReturnValue(0);
  onTestFinished(() => now.mockRestore());
  const start = () =>
    new Throttle({ reading: 0, writing: 1, loading: 0 }, { milliseconds: 1000, readBytes: 1 }, () => true);
  expect(start().delayFor(0.02)).toBeCloseTo(2 * start().delayFor(0.01));
  const throttle = start();
  now.mockReturnValue(500);
  throttle.report('writing', 1, 2);
  expect(throttle.delayFor(0.01)).toBe(0);
  expect(throttle.delayFor(0.01)).toBeCloseTo(6.5);
});
