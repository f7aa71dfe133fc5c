import { afterEach, describe, expect, test, vi } from 'vitest';
import { auditTiming } from '../../src/database/audit/timing-audit.js';
import { rightOrders } from '../../src/database/audit/timing-observer.js';
import { openWith } from '../../src/database/open.js';
import { DEFAULT_PARAMETERS } from '../../src/database/planning/capacity.js';
import { StoredBody } from '../../src/database/schema/record-body.js';
import { CellsBuild } from '../../src/search/cells/build/cells-build.js';
import { Catalog } from '../../src/search/filter/catalog.js';
import { SimulatedDisk } from '../durability/simulated-disk.js';
import {
  expectRefusal,
  KEY,
  openForTest,
  randomVector,
  scratchDirectory,
  seededRandom,
  TINY,
} from '../support/fixtures.js';
import { FakeTime } from './fake-time.js';

afterEach(() => vi.restoreAllMocks());

const SETTINGS = {
  dimensions: 8,
  capacity: 256,
  maxRecordBytes: 2048,
  filterFields: { tag: 'keyword' },
  textIndex: true,
};
const QUERY = new Float32Array(8).fill(1);

/** Makes a method take fake time. Real time counts for nothing here, so this is all the work that there is. */
function slowDown(prototype, name, time, millisecondsOf) {
  const real = prototype[name];
  vi.spyOn(prototype, name).mockImplementation(function (...parameters) {
    const result = real.apply(this, parameters);
    time.work(millisecondsOf(result, ...parameters));
    return result;
  });
}

/** Runs calls in turn on a new database. For each, the microseconds from its start to its requests and its reply. */
async function momentsOf(calls, timing, slowness = 1) {
  const [time, random] = [new FakeTime(), seededRandom(1)];
  const disk = new SimulatedDisk(random);
  let moments = [];
  const options = { key: KEY, timing, anchor: disk.anchor, onIo: () => moments.push(time.now()) };
  const database = await openWith('/db', options, { disk, time, random, parameters: TINY });
  const notes = await database.createCollection('notes', SETTINGS);
  const records = Array.from({ length: 200 }, (_, number) => ({
    id: number,
    vector: randomVector(random, 8),
    text: number % 2 ? 'usual '.repeat(300) : `usual word${number}`,
    metadata: { tag: number === 0 ? 'rare' : 'common' },
  }));
  await notes.upsert(records);
  await notes.count();
  await time.idle();
  slowDown(StoredBody.prototype, 'decode', time, ({ text }) => (slowness * text.length) / 1e6);
  slowDown(Catalog.prototype, 'matching', time, (_, filter) =>
    JSON.stringify(filter ?? '').includes('common') ? slowness / 100 : 0,
  );
  slowDown(Catalog.prototype, 'remove', time, () => slowness / 100);
  const overruns = async () => (await database.info()).timing?.overruns;
  const results = [];
  for (const call of calls) {
    const [before, start] = [await overruns(), time.now()];
    moments = [];
    await call(notes);
    const seen = [...moments, time.now()].map((moment) => Math.round(1000 * (moment - start)));
    results.push({ seen, overruns: (await overruns()) - before });
    await time.idle();
  }
  vi.restoreAllMocks();
  await database.close();
  return results;
}

const upserting = (id, text) => (notes) => notes.upsert([{ id, vector: QUERY, text }]);
const PAIRS = {
  'a rare and a common filter': [
    (notes) => notes.search(QUERY, { filter: { tag: 'rare' } }),
    (notes) => notes.search(QUERY, { filter: { tag: 'common' } }),
  ],
  'no filter and one': [(notes) => notes.count(), (notes) => notes.count({ tag: 'common' })],
  'a miss and a long record': [(notes) => notes.get(['none', 0]), (notes) => notes.get([1, 3])],
  'a rare and a common word': [(notes) => notes.query({ text: 'word2' }), (notes) => notes.query({ text: 'usual' })],
  'a short and a long page': [
    (notes) => notes.list({ filter: { tag: 'rare' }, limit: 5 }),
    (notes) => notes.list({ limit: 5 }),
  ],
  'a new, short record and a long one that replaces another': [
    upserting('new', 'a'),
    upserting(1, 'many words '.repeat(150)),
  ],
};
const kind = (which) => Object.values(PAIRS).map((pair) => pair[which]);

describe('paced timing', () => {
  test('shows the same moments for calls that differ without it', async () => {
    const unpaced = [await momentsOf(kind(0), 'unpaced'), await momentsOf(kind(1), 'unpaced')];
    const paced = [await momentsOf(kind(0), 'paced'), await momentsOf(kind(1), 'paced')];
    Object.keys(PAIRS).forEach((name, position) => {
      expect(unpaced[0][position].seen, name).not.toEqual(unpaced[1][position].seen);
      expect(paced[1][position], name).toEqual({ seen: paced[0][position].seen, overruns: 0 });
    });
  });

  test('shows the same moments for a build of few live records and of many', async () => {
    const building = async (live, timing) => {
      const [time, random] = [new FakeTime(), seededRandom(1)];
      let moments = [];
      const options = { key: KEY, timing, onIo: () => moments.push(time.now()) };
      const internals = { disk: new SimulatedDisk(random), time, random, parameters: TINY };
      const database = await openWith(`/${live}-${timing}`, options, internals);
      const notes = await database.createCollection('notes', { dimensions: 2, capacity: 80, maxRecordBytes: 16 });
      await notes.upsert(Array.from({ length: 80 }, (_, number) => ({ id: number % live, vector: [1, number] })));
      await time.idle();
      vi.spyOn(CellsBuild.prototype, 'finish').mockImplementation(
        () => new Promise((done) => time.approach(time.now() + live, done)),
      );
      vi.spyOn(CellsBuild.prototype, 'close').mockResolvedValue();
      // The threads are left out, so there is no model to encode by, and the snapshot is never committed.
      vi.spyOn(CellsBuild.prototype, 'encode').mockRejectedValue(new Error('built'));
      const start = time.now();
      moments = [];
      await expect(notes.compact()).rejects.toThrow('built');
      const seen = moments.map((moment) => Math.round(1000 * (moment - start)));
      vi.restoreAllMocks();
      await database.close();
      return seen;
    };
    expect(await building(5, 'unpaced')).not.toEqual(await building(80, 'unpaced'));
    expect(await building(5, 'paced')).toEqual(await building(80, 'paced'));
  });

  test('counts work that is beyond its allowance', async () => {
    const [rare, common] = PAIRS['a rare and a common filter'];
    const [quick, slow] = await momentsOf([rare, common], 'paced', 100);
    expect(slow.overruns).toBeGreaterThan(quick.overruns);
    expect(slow.seen[0]).toBeGreaterThan(quick.seen[0]);
  });

  test.each(['cells', 'graph'])(
    'leaves every answer under %s as it is, through background work and a reopening',
    async (index) => {
      const directory = scratchDirectory();
      const internals = { parameters: { ...TINY, quickBytes: 0 } };
      const database = await openForTest(directory, { timing: 'paced', tickMicroseconds: 30 }, internals);
      const notes = await database.createCollection('notes', { dimensions: 8, maxRecordBytes: 64, index });
      const random = seededRandom(2);
      const records = Array.from({ length: 150 }, (_, id) => ({ id: `${id}`, vector: randomVector(random, 8) }));
      await notes.import(records.slice(0, 140));
      await Promise.all([notes.compact(), ...records.slice(140).map((record) => notes.upsert([record]))]);
      const found = await Promise.all(records.map(({ vector }) => notes.search(vector, { k: 1 })));
      expect(found.map(([{ id }]) => id)).toEqual(records.map(({ id }) => id));
      await expectRefusal(notes.search([1]), 'INVALID_ARGUMENT');
      const exported = [];
      for await (const { id } of notes.export()) exported.push(id);
      expect(exported).toHaveLength(150);
      expect(await database.pace(() => notes.count())).toBe(150);
      await expectRefusal(database.pace(3), 'INVALID_ARGUMENT', /function/);
      expect(notes.name).toBe('notes');
      expect((await notes.info()).timing).toEqual({
        tickMicroseconds: 30,
        rounds: expect.any(Number),
        overruns: expect.any(Number),
      });
      await database.close();
      const plain = await openForTest(directory);
      const again = await plain.collection('notes');
      expect([await again.count(), (await plain.info()).timing, (await again.info()).timing]).toEqual([
        150,
        undefined,
        undefined,
      ]);
    },
  );

  test('refuses options that make no sense', async () => {
    const opening = (options) => openForTest(scratchDirectory(), options);
    await expectRefusal(opening({ timing: 'fast' }), 'INVALID_ARGUMENT', /unpaced, paced/);
    await expectRefusal(opening({ tickMicroseconds: 100 }), 'INVALID_ARGUMENT', /only with timing/);
    await expectRefusal(opening({ timing: 'paced', tickMicroseconds: 0.05 }), 'INVALID_ARGUMENT', /at least 25/);
    await expectRefusal(opening({ timing: 'paced', tickMicroseconds: 1e6 }), 'TOO_LARGE', /at most 5000/);
  });
});

test('a miss parses a record as a hit does, and returns none', async () => {
  const notes = await (await openForTest()).createCollection('notes', { dimensions: 8 });
  expect(await notes.get(['none'])).toEqual([undefined]);
  await notes.upsert([{ id: 'one', vector: QUERY, text: 'secret' }]);
  const decode = vi.spyOn(StoredBody.prototype, 'decode');
  expect((await notes.get(['none', 'one', 'nor this'])).map((record) => record?.text)).toEqual([
    undefined,
    'secret',
    undefined,
  ]);
  expect(decode).toHaveBeenCalledTimes(3);
});

describe('the timing audit', () => {
  function audited(time) {
    const random = seededRandom(3);
    const disk = new SimulatedDisk(random);
    const resources = { parameters: { ...DEFAULT_PARAMETERS, bucketBlocks: 32 }, workBytes: 2 ** 28 };
    const few = { lessons: 1, guesses: 1 };
    const enough = { lessons: 10, guesses: 28 };
    const plan = {
      records: 100,
      rebuiltRecords: 64,
      trials: { call: enough, planted: enough, checkpoint: few, build: few },
    };
    return auditTiming(
      { disk, directory: '/audit', random, resources, report: () => undefined },
      { index: 'cells', plan, time },
    );
  }

  test('catches its planted leak and one that pacing hides, and fails one that pacing cannot', async () => {
    const time = new FakeTime();
    const lengths = { rare: 0.02, large: 30 };
    slowDown(
      Catalog.prototype,
      'matching',
      time,
      (_, filter) => lengths[JSON.stringify(filter ?? '').match(/rare|large/)?.[0]] ?? 0,
    );
    const { timing, checks } = await audited(time);
    const pairs = Object.fromEntries(timing.pairs.map((pair) => [pair.name, pair]));
    expect(checks.map(({ name, statistic, passed }) => [name, statistic, passed])).toEqual([
      ['timing', 1, false],
      ['planted', 0, true],
    ]);
    expect(pairs.tenant.paced.accuracy).toBe(1);
    expect(pairs.tenant.paced.overruns).toBeGreaterThan(0);
    expect(pairs.filter.unpaced.accuracy).toBe(1);
    expect(pairs.filter.paced.accuracy).toBeLessThan(0.9);
  });

  test('its observer finds a small difference under drift and noise, and none where there is none', () => {
    const random = seededRandom(4);
    const noise = () => random.below(100) / 1000;
    const trialsWith = (difference) =>
      Array.from({ length: 400 }, (_, drift) => {
        const isInOrder = random.below(2) === 0;
        const timeline = (isFirstKind) => {
          const request = drift + noise() + (isFirstKind ? difference : 0);
          return { called: 0, requests: [request], replied: request + noise(), next: request + 1 };
        };
        return { isInOrder, timelines: [timeline(isInOrder), timeline(!isInOrder)] };
      });
    expect(rightOrders(trialsWith(0.04), trialsWith(0.04))).toBeGreaterThan(290);
    expect(Math.abs(rightOrders(trialsWith(0), trialsWith(0)) - 200)).toBeLessThan(30);
  });
});
