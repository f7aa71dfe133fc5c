import { describe, expect, test } from 'vitest';
import { limits } from '../../src/index.js';
import { expectRefusal } from '../support/fixtures.js';
import { collectionIn, exported, idsOf, MODES } from '../support/modes.js';

describe.each(MODES)('in $mode mode', (mode) => {
  test("readers see each of a document's versions whole, in order, and no older than the last acknowledged", async () => {
    const { collection, records, vector } = await collectionIn(mode, { filterFields: { doc: 'keyword' } });
    await collection.upsert(records(100));
    const replace = (version) =>
      collection.write({
        deleteWhere: { doc: 'a' },
        upsert: records(4, `v${version}-`).map((record) => ({ ...record, metadata: { doc: 'a', version } })),
      });
    await replace(0);
    let newest = 0;
    const readers = [
      () => collection.search(vector(), { filter: { doc: 'a' } }),
      async () => (await collection.list({ filter: { doc: 'a' }, limit: 9 })).records,
      async () => (await exported(collection)).filter(({ metadata }) => metadata),
    ].map(async (read) => {
      while (newest < 25) {
        const least = newest;
        const versions = (await read()).map(({ metadata }) => metadata.version);
        expect(versions).toEqual(Array(4).fill(versions[0]));
        expect(versions[0]).toBeGreaterThanOrEqual(least);
        newest = Math.max(newest, versions[0]);
      }
    });
    const writer = async () => {
      for (let version = 1; version <= 25; version++) {
        await replace(version);
        newest = Math.max(newest, version);
      }
    };
    await Promise.all([...readers, writer()]);
  });

  test('searches are answered while a rewrite is under way', async () => {
    const { collection, records, vector } = await collectionIn(mode);
    await collection.upsert(records(100));
    const phases = new Set();
    let phase: string | undefined;
    const onProgress = (progress) => {
      phase = progress.phase;
    };
    let done = false;
    const importing = collection.import(records(6000, 'more'), { onProgress }).finally(() => {
      done = true;
    });
    while (!done) {
      expect(await collection.search(vector())).toHaveLength(10);
      phases.add(phase);
    }
    await importing;
    expect([...phases]).toEqual(expect.arrayContaining(['training', 'loading']));
  });

  test('close waits for the calls in flight, and refuses later ones', async () => {
    const state = await collectionIn(mode);
    const { collection, database } = state;
    await collection.upsert(state.records(3, 'early'));
    const paused = collection.export();
    await paused.next();
    const calls = [
      ...state.records(20).map((record) => collection.upsert([record])),
      collection.search(state.vector()),
    ];
    const closing = database.close();
    await expectRefusal(collection.count(), 'CLOSED');
    await expectRefusal(database.listCollections(), 'CLOSED');
    await closing;
    await Promise.all(calls);
    await expectRefusal(paused.next(), 'CLOSED');
    expect(await (await state.reopen()).count()).toBe(23);
  });

  test('an export keeps its moment through later writes and compactions', async () => {
    const { collection, records } = await collectionIn(mode, { maxRecordBytes: 20_000 });
    await collection.upsert(records(120));
    const seen = [];
    for await (const record of collection.export()) {
      if (seen.push(record) > 1) continue;
      await collection.deleteWhere({ $id: { $exists: true } });
      await collection.compact();
    }
    expect(idsOf(seen).sort()).toEqual(idsOf(records(120)).sort());
  });

  test('a collection can import its own export', async () => {
    const { collection, records } = await collectionIn(mode);
    await collection.upsert(records(5));
    expect(await collection.import(collection.export())).toBe(5);
    expect(await collection.count()).toBe(5);
  });
});

test('the queue is bounded, and the event loop turns while it drains', async () => {
  const { collection, vector } = await collectionIn(MODES[0]);
  const query = vector();
  let answered = 0;
  const calls = Array.from({ length: limits.queuedCalls }, () => collection.search(query).then(() => answered++));
  await expectRefusal(collection.search(query), 'BUSY');
  await new Promise(setImmediate);
  expect(answered).toBeLessThan(limits.queuedCalls);
  await Promise.all(calls);
  expect(await collection.search(query)).toEqual([]);
});

test('searches in flight share their rounds', async () => {
  let reads = 0;
  let submissions = 0;
  let open = false;
  const onIo = ({ op, file, length }) => {
    if (op !== 'read' || !file.endsWith('.record') || length > 1024) return;
    reads++;
    if (open) return;
    open = true;
    submissions++;
    queueMicrotask(() => {
      open = false;
    });
  };
  const { collection, records, vector } = await collectionIn({ parameters: { smallLimit: 0 } }, {}, { onIo });
  await collection.import(records(3000));
  await Promise.all(Array.from({ length: 16 }, () => collection.search(vector(), { k: 1 })));
  expect(reads).toBeGreaterThanOrEqual(16);
  expect(submissions).toBeLessThan(8);
});
