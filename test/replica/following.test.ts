import { readdirSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { generateKey } from '../../src/index.js';
import { expectRefusal, KEY, openForTest, scratchDirectory, seededRandom } from '../support/fixtures.js';
import { exported } from '../support/modes.js';
import { startS3Mock } from '../support/s3-mock.js';
import { BACKGROUND, expectLevel, idle, pairOf, QUICK, recordsOf, SETTINGS, untilCheckpoint } from './pair.js';

async function inBucket() {
  const mock = await startS3Mock();
  onTestFinished(() => mock.stop());
  return { location: 's3://test/db', options: { s3: mock.s3 } };
}

/** Searches without a pause until the function that it returns is called, which gives their number. */
function keepSearching(collection) {
  let [isOver, searches] = [false, 0];
  const searching = (async () => {
    for (; !isOver; searches++) {
      const hits = await collection.search(recordsOf(searches, 1)[0].vector, { k: 2, filter: { user: 'user1' } });
      for (const { metadata } of hits) expect(metadata.user).toBe('user1');
      await new Promise((resume) => setTimeout(resume, 2));
    }
  })();
  return async () => {
    isOver = true;
    await searching;
    return searches;
  };
}

test.each([
  ['cells', { parameters: QUICK }],
  ['packed cells with words', { parameters: BACKGROUND, settings: { recordLayout: 'packed', textIndex: true } }],
  ['a graph', { parameters: BACKGROUND, settings: { index: 'graph', degree: 8 } }],
  ['cells with no anchor', { parameters: BACKGROUND, options: { anchor: undefined } }],
  ['cells in a bucket', { parameters: BACKGROUND, isInBucket: true }],
])('a replica of %s answers as its writer does, through writes, growth and erasure', async (name, setup) => {
  const pair = await pairOf({ count: 20, ...setup, ...(setup.isInBucket && (await inBucket())) });
  const { written } = pair;
  const random = seededRandom(name);
  const stop = keepSearching(pair.followed);
  for (let step = 1; step <= 24; step++) {
    const some = recordsOf(random.below(8 * step), 1 + random.below(25), step);
    await written.upsert(some);
    if (step % 3 === 0) await written.update(some.slice(0, 4).map(({ id }) => ({ id, metadata: { user: 'user2' } })));
    if (step % 4 === 0) await written.delete(some.slice(2, 6).map(({ id }) => id));
    if (step % 11 === 0) await written.deleteWhere({ user: 'user0' });
    if (step === 17) await written.compact();
    if (step % 4 === 2) await expectLevel(pair);
    else if (step % 2 === 1) await pair.replica.refresh();
  }
  await expectLevel(pair);
  expect(await stop()).toBeGreaterThan(5);
  expect(await exported(pair.followed)).toEqual(await exported(written));
  expect((await pair.followed.info()).mode).toBe('graph');
});

test.each([
  ['in the background', { parameters: BACKGROUND }],
  ['within a write', { parameters: QUICK }],
  ['in a bucket', { parameters: QUICK, isInBucket: true }],
])('checkpoints and fresh training %s cost a replica no load', async (_, setup) => {
  const pair = await pairOf({ count: 120, ...setup, ...(setup.isInBucket && (await inBucket())) });
  const { written, replica, events, loads } = pair;
  let round = 0;
  const rewriting = (count) => async () => {
    await written.upsert(recordsOf((round % 8) * 15, count, round++));
    await replica.refresh();
  };
  await untilCheckpoint(written, rewriting(1));
  while (round < 70) await rewriting(15)();
  await expectLevel(pair);
  const filesOf = (ending) =>
    new Set(events.map(({ file }) => file.match(`\\w+\\.${ending}`)?.[0]).filter(Boolean)).size;
  expect(filesOf('log')).toBeGreaterThan(3);
  // Only a new index makes it read a later snapshot.
  expect(filesOf('snapshot')).toBeGreaterThan(1);
  expect(filesOf('snapshot')).toBeLessThan(filesOf('log'));
  expect(loads()).toBe(1);
});

test('a replica that has missed several checkpoints loads again', async () => {
  const pair = await pairOf({ parameters: QUICK });
  for (const id of ['1', '2']) await untilCheckpoint(pair.written, () => pair.written.delete([id]));
  await expectLevel(pair);
  expect(pair.loads()).toBe(2);
});

test('new settings and filter fields reach a replica with no load', async () => {
  const pair = await pairOf({ settings: { filterFields: { user: 'keyword', mark: 'number' } } });
  const { written, followed } = pair;
  await written.upsert([{ ...recordsOf(1, 1)[0], metadata: { mark: 1, version: 'no number' } }]);
  await written.delete(['1']);
  await written.configure({ filterFields: { user: 'keyword', version: 'number' }, properties: { owner: 'ann' } });
  await written.upsert([{ ...recordsOf(2, 1)[0], metadata: { mark: ['no', 'number'], version: 9 } }]);
  await expectLevel(pair);
  expect([await followed.count({ version: 9 }), await followed.count({ version: 0 })]).toEqual([1, 98]);
  expect([(await followed.info()).settings.properties, pair.loads()]).toEqual([{ owner: 'ann' }, 1]);
});

test('a replica sees collections come and go, past the size of one manifest', async () => {
  const { writer, replica, followed } = await pairOf({ parameters: { ...QUICK, mostInManifest: 2 } });
  for (let number = 0; number < 9; number++) {
    await (await writer.createCollection(`c${number}`, SETTINGS)).upsert(recordsOf(0, number + 1));
    if (number % 4 === 3) await writer.dropCollection(`c${number - 2}`);
    if (number % 2 === 0) await replica.refresh();
  }
  await writer.dropCollection('notes');
  await (await writer.createCollection('notes', SETTINGS)).upsert(recordsOf(0, 2));
  await replica.refresh();
  expect(await replica.listCollections()).toEqual(await writer.listCollections());
  await expectRefusal(followed.count(), 'NOT_FOUND', /dropped/);
  expect([await (await replica.collection('notes')).count(), await (await replica.collection('c8')).count()]).toEqual([
    2, 9,
  ]);
});

test('a first read and an export find their files, though the writer has replaced them', async () => {
  const { written, followed, openReplica } = await pairOf();
  const unloaded = await (await openReplica()).collection('notes');
  await unloaded.info();
  await written.delete(['1']);
  await written.compact();
  expect([await unloaded.count(), (await exported(followed)).length]).toEqual([99, 99]);
});

test.each(['unpaced', 'paced'])('a replica follows by itself, %s', async (timing) => {
  const { written, openReplica } = await pairOf();
  const followed = await (await openReplica({ timing }, 10)).collection('notes');
  expect(await followed.count()).toBe(100);
  await written.upsert(recordsOf(100, 1));
  await vi.waitUntil(async () => (await followed.count()) === 101, 30_000);
});

test('every write is refused, and a replica only ever reads the vault', async () => {
  const { directory, shared, replica, followed, written, events } = await pairOf();
  const writes = [
    () => followed.upsert(recordsOf(0, 1)),
    () => followed.upsert([]),
    () => followed.update([{ id: '1', text: '' }]),
    () => followed.updateWhere({ user: 'user1' }, { text: '' }),
    () => followed.delete(['1']),
    () => followed.deleteWhere({ user: 'user1' }),
    () => followed.import(recordsOf(0, 1)),
    () => followed.configure({ properties: {} }),
    () => followed.tune({ recall: 0.9 }),
    () => followed.compact(),
    () => replica.createCollection('notes', SETTINGS),
    () => replica.dropCollection('absent'),
    () => replica.rotateKey(generateKey()),
    () => replica.rotateKey(generateKey(), { rewrite: false }),
  ];
  for (const write of writes) await expectRefusal(write(), 'INVALID_ARGUMENT', /read-only/);
  await written.compact();
  await replica.refresh();
  expect((await followed.verify()).records).toBe(100);
  await followed.info();
  await replica.close();
  const kinds = new Set(events.filter(({ file }) => file.startsWith(directory)).map(({ op }) => op));
  expect([...kinds].sort()).toEqual(['close', 'open', 'read', 'stat']);
  const caches = readdirSync(shared.cacheDir).filter((name) => name.includes('replica'));
  expect(caches.map((name) => readdirSync(`${shared.cacheDir}/${name}`))).toEqual([['claim']]);
  await expectRefusal(replica.refresh(), 'CLOSED');
});

test('a replica makes no database, and accepts no rollback', async () => {
  const directory = scratchDirectory();
  await expectRefusal(openForTest(directory, { readOnly: true }), 'NOT_FOUND', /no database/);
  await expectRefusal(openForTest(`${directory}/absent`, { readOnly: true }), 'NOT_FOUND', /no database/);
  for (const option of ['create', 'acceptRollback', 'trustCache']) {
    await expectRefusal(
      openForTest(directory, { readOnly: true, [option]: true }),
      'INVALID_ARGUMENT',
      new RegExp(option),
    );
  }
  expect(readdirSync(directory)).toEqual([]);
});

test('after a rotation a replica answers from what it has, and says that it needs the new key', async () => {
  const { writer, written, replica, followed, openReplica } = await pairOf();
  vi.spyOn(process, 'emitWarning').mockImplementation(() => undefined);
  onTestFinished(() => vi.restoreAllMocks());
  const key = generateKey();
  await writer.rotateKey(key, { rewrite: false });
  await written.delete(['1']);
  await idle(written);
  await expectRefusal(replica.refresh(), 'WRONG_KEY', /new key/);
  expect(await followed.count()).toBe(100);
  await expectRefusal(openReplica({ key: KEY }), 'WRONG_KEY');
  expect(await (await (await openReplica({ key })).collection('notes')).count()).toBe(99);
});
