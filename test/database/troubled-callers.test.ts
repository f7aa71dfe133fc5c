import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Resident } from '../../src/database/serving/resident.js';
import { plan } from '../../src/index.js';
import { ANCHOR_DEADLINE_MS, memoryAnchor } from '../../src/vault/anchor.js';
import { expectRefusal, openForTest } from '../support/fixtures.js';
import { collectionIn, exported, idsOf, MODES } from '../support/modes.js';

const [, WITH_TREES] = MODES;
const never = () => new Promise(() => undefined);

function watchWarnings() {
  const spy = vi.spyOn(process, 'emitWarning').mockImplementation(() => undefined);
  onTestFinished(() => spy.mockRestore());
  return () => spy.mock.calls.map(([message]) => message);
}

/** A source that gives one record and then nothing more, and a promise of the moment at which it stalls. */
function stalling(record) {
  let onStall: () => void;
  const stalled = new Promise<void>((resolve) => {
    onStall = resolve;
  });
  async function* source() {
    yield record;
    onStall();
    await never();
  }
  return { source: source(), stalled };
}

describe.each(MODES)('in a $mode collection', (mode) => {
  test('export gives the records that match its filter, and no others', async () => {
    const { collection, records } = await collectionIn(mode, { filterFields: { user: 'keyword' } });
    await collection.upsert(records(12).map((record, n) => ({ ...record, metadata: { user: n % 4 ? 'bo' : 'ann' } })));
    await collection.delete([4]);
    expect(idsOf(await exported(collection, { filter: { user: 'ann' } }))).toEqual(['0', '8']);
    expect(idsOf(await exported(collection, { filter: { $id: { $in: [4, 5] } } }))).toEqual(['5']);
    expect(await exported(collection, { filter: {} })).toHaveLength(11);
    await expectRefusal(exported(collection, { filter: { team: 'a' } }), 'INVALID_ARGUMENT', /filterFields/);
    await expectRefusal(exported(collection, { filter: { user: undefined } }), 'INVALID_ARGUMENT', /undefined/);
  });

  test('copies of one vector come in one order, whatever k is, and after a reopening', async () => {
    const state = await collectionIn(mode);
    const copy = state.vector();
    const copies = Array.from({ length: 100 }, (_, n) => ({ id: `copy-${(n * 37) % 100}`, vector: copy }));
    await state.collection.import([...state.records(300), ...copies.slice(0, 90)]);
    await state.collection.upsert(copies.slice(90));
    const all = idsOf(await state.collection.search(copy, { k: 100 }));
    expect(new Set(all)).toEqual(new Set(idsOf(copies)));
    const collection = await state.reopen();
    for (const k of [1, 10, 20, 50, 90]) expect(idsOf(await collection.search(copy, { k }))).toEqual(all.slice(0, k));
  });
});

test('each call warns once of an argument that it ignores, and never shows its value', async () => {
  const { database, collection, records, vector } = await collectionIn(MODES[0]);
  const warnings = watchWarnings();
  const extra = { filter: { user: 'secret' } };
  await collection.export(undefined).next();
  await collection.export({ filter: undefined, other: undefined }).return();
  expect(warnings()).toEqual([]);
  for (const _ of [1, 2]) {
    await collection.upsert(records(1), extra);
    await collection.update([], extra);
    await collection.delete([], extra);
    await collection.deleteWhere({ $id: 'none' }, extra);
    await collection.count(undefined, extra);
    await collection.search(vector(), {}, extra);
    await collection.compact(extra);
    await collection.verify(extra);
    await collection.info(extra);
    await database.listCollections(extra);
    await exported(collection, { withVector: false });
  }
  const calls = 'upsert update delete deleteWhere count search compact verify info listCollections'.split(' ');
  expect(warnings()).toEqual([
    ...calls.map((call) => `${call} ignores the option "filter" that it was given.`),
    'export ignores the option "withVector" that it was given.',
  ]);
});

test('a callback whose promise rejects gives a warning, and the work goes on', async () => {
  const warnings = watchWarnings();
  const rejecting = async () => {
    throw new Error('no');
  };
  const callbacks = { onProgress: rejecting, onIo: rejecting };
  const { collection, records, vector } = await collectionIn(WITH_TREES, {}, callbacks);
  expect(await collection.import(records(100), { onProgress: rejecting })).toBe(100);
  await collection.tune({ recall: 0.1, queries: [vector()], onProgress: rejecting });
  const named = warnings().map((message) => message.split(' ')[1]);
  expect(named.sort()).toEqual(['onIo', 'onProgress', 'onProgress', 'onProgress']);
});

describe('an import whose source stalls', () => {
  test.each(['records', 'graph'])('ends at once when its signal aborts, while it waits for %s', async (part) => {
    const database = await openForTest();
    const collection = await database.createCollection('notes', { dimensions: 2, degree: 4 });
    const record = { id: 'a', vector: [1, 2] };
    const { source, stalled } = stalling(part === 'graph' ? [] : record);
    const [running, waiting] = [new AbortController(), new AbortController()];
    const [records, graph] = part === 'graph' ? [[record], source] : [source, undefined];
    const first = collection.import(records, { signal: running.signal, graph });
    const second = collection.import([record], { signal: waiting.signal });
    await stalled;
    waiting.abort(new Error('second'));
    await expect(second).rejects.toThrow('second');
    running.abort(new Error('first'));
    await expect(first).rejects.toThrow('first');
    await collection.upsert([{ ...record, id: 'b' }]);
    expect(idsOf(await exported(collection))).toEqual(['b']);
    await database.close();
  });

  test('holds up no other collection, however many there are', async () => {
    const database = await openForTest();
    const controllers = [];
    const imports = [];
    for (let number = 0; number < 34; number++) {
      const collection = await database.createCollection(`${number}`, { dimensions: 2, maxRecordBytes: 16 });
      const { source, stalled } = stalling({ vector: [1, 2] });
      controllers.push(new AbortController());
      imports.push(collection.import(source, { signal: controllers[number].signal }).catch((error) => error.name));
      await stalled;
    }
    const other = await database.createCollection('other', { dimensions: 2 });
    await other.compact();
    await other.verify();
    for (const controller of controllers) controller.abort();
    expect(new Set(await Promise.all(imports))).toEqual(new Set(['AbortError']));
  });
});

test('an anchor that never answers holds up no search, and fails the write at its deadline', async () => {
  const real = memoryAnchor();
  let onAsked: (() => void) | undefined;
  const compareAndSwap = (...values) => (onAsked ? (onAsked() ?? never()) : real.compareAndSwap(...values));
  const { collection, records, vector } = await collectionIn(WITH_TREES, {}, { anchor: { ...real, compareAndSwap } });
  await collection.upsert(records(20));
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const asked = new Promise<void>((resolve) => {
    onAsked = resolve;
  });
  const refusal = expectRefusal(collection.compact(), 'IO', /anchor does not answer/);
  await asked;
  expect(await collection.search(vector())).toHaveLength(10);
  expect(await exported(collection)).toHaveLength(20);
  vi.advanceTimersByTime(ANCHOR_DEADLINE_MS);
  await refusal;
  expect(await collection.search(vector())).toHaveLength(10);
});

test('a bug in applying a durable write reaches the caller, and loses nothing', async () => {
  const { collection, records } = await collectionIn(WITH_TREES);
  await collection.upsert(records(40));
  const spy = vi.spyOn(Resident.prototype, 'apply').mockImplementationOnce(() => {
    throw new TypeError('a bug');
  });
  onTestFinished(() => spy.mockRestore());
  await expect(collection.upsert(records(1, 'late-'))).rejects.toThrow('a bug');
  expect(idsOf(await collection.get(['late-0']))).toEqual(['late-0']);
});

test.each([
  [40e6, 768],
  [20e6, 1536],
])('plan refuses a graph of %d records of %d dimensions, which no build could hold', async (count, dimensions) => {
  await expectRefusal((async () => plan({ count, dimensions, degree: 32 }))(), 'TOO_LARGE', /4 GiB/);
});

test('a rotation waits for an import whose source writes to another collection', async () => {
  const database = await openForTest();
  const [log, notes] = [
    await database.createCollection('log', { dimensions: 1 }),
    await database.createCollection('notes', { dimensions: 1 }),
  ];
  let rotating: Promise<void>;
  async function* source() {
    rotating = database.rotateKey(new Uint8Array(32));
    await new Promise((resume) => setTimeout(resume, 10));
    await log.upsert([{ id: 'started', vector: [1] }]);
    yield { vector: [1] };
  }
  await notes.import(source());
  await rotating;
  expect([await log.count(), await notes.count()]).toEqual([1, 1]);
});
