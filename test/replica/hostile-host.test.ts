import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { memoryAnchor } from '../../src/vault/anchor.js';
import { expectRefusal, openForTest, scratchDirectory, TINY } from '../support/fixtures.js';
import { expectLevel, pairOf, recordsOf, SETTINGS } from './pair.js';

beforeEach(() => void vi.spyOn(process, 'emitWarning').mockImplementation(() => undefined));
afterEach(() => void vi.restoreAllMocks());

/** Returns a function that puts these files back as they are now. */
function remember(directory: string, pattern: RegExp) {
  const paths = readdirSync(directory).flatMap((name) => (pattern.test(name) ? [join(directory, name)] : []));
  const contents = paths.map((path) => readFileSync(path));
  return () => {
    for (const [position, path] of paths.entries()) writeFileSync(path, contents[position]);
  };
}

/** A pair whose writer can be made to die between a sync and its swap. */
async function mortalPair() {
  const anchor = memoryAnchor();
  const fate = { isDead: false };
  const compareAndSwap = (...values) =>
    fate.isDead ? Promise.reject(new Error('dead')) : anchor.compareAndSwap(...values);
  const pair = await pairOf({ options: { anchor: { read: anchor.read, compareAndSwap } } });
  const successor = async () => {
    await pair.writer.close();
    return (await openForTest(pair.directory, { anchor })).collection('notes');
  };
  return { ...pair, fate, successor };
}

test('a frame counts only once the anchor covers it', async () => {
  const { written, replica, followed, fate, successor } = await mortalPair();
  fate.isDead = true;
  await expectRefusal(written.delete(['1']), 'IO');
  await replica.refresh();
  expect(await followed.count()).toBe(100);
  expect(await (await successor()).count()).toBe(99);
  await replica.refresh();
  expect(await followed.count()).toBe(99);
});

test('an authentic frame of an abandoned history is never applied', async () => {
  const { directory, written, replica, followed, fate, successor } = await mortalPair();
  const withoutFrame = remember(directory, /\.log$/);
  fate.isDead = true;
  await expectRefusal(written.delete(['1']), 'IO');
  const abandoned = remember(directory, /\.log$/);
  withoutFrame();
  await (await successor()).delete(['2']);
  const real = remember(directory, /\.log$/);
  const held = async () => (await followed.get(['1', '2'])).map((record) => record?.id);
  abandoned();
  await expectRefusal(replica.refresh(), 'ROLLED_BACK');
  expect(await held()).toEqual(['1', '2']);
  real();
  await replica.refresh();
  expect(await held()).toEqual(['1', undefined]);
});

test.each([
  ['log', /\.log$/, ({ written }) => written.delete(['1'])],
  ['manifest', /^manifest/, ({ writer }) => writer.createCollection('more', SETTINGS)],
])('a host that holds back the %s is noticed, while searches go on', async (_, files, write) => {
  const pair = await pairOf();
  const holdBack = remember(pair.directory, files);
  await write(pair);
  const release = remember(pair.directory, files);
  holdBack();
  for (const _again of [1, 2]) await expectRefusal(pair.replica.refresh(), 'ROLLED_BACK', /holding this replica back/);
  expect(vi.mocked(process.emitWarning).mock.calls).toEqual([[expect.stringContaining('ROLLED_BACK'), 'OnyxWarning']]);
  expect(await pair.followed.count()).toBe(100);
  await expectRefusal(
    pair.openReplica().then(async (late) => (await late.collection('notes')).count()),
    'ROLLED_BACK',
  );
  release();
  await expectLevel(pair);
});

test('with no anchor, a replica still never goes back', async () => {
  const pair = await pairOf({ options: { anchor: undefined } });
  const holdBack = remember(pair.directory, /\.log$/);
  for (const id of ['1', '2']) await pair.written.delete([id]);
  await pair.replica.refresh();
  holdBack();
  await expectRefusal(pair.replica.refresh(), 'ROLLED_BACK');
  expect(await pair.followed.count()).toBe(98);
});

test('a replica follows a writer that has accepted an older copy', async () => {
  const parameters = { ...TINY, mostInManifest: 2 };
  const pair = await pairOf({ parameters });
  const { directory, writer, replica } = pair;
  for (const name of ['a', 'b', 'c']) await writer.createCollection(name, SETTINGS);
  const copy = scratchDirectory();
  cpSync(directory, copy, { recursive: true });
  await pair.written.upsert(recordsOf(100, 3));
  await writer.createCollection('abandoned', SETTINGS);
  await replica.refresh();
  await writer.close();
  rmSync(directory, { recursive: true });
  cpSync(copy, directory, { recursive: true });
  const restored = await openForTest(directory, { ...pair.shared, acceptRollback: true }, { parameters });
  await expectLevel({ ...pair, written: await restored.collection('notes') });
  expect([await pair.followed.count(), await replica.listCollections()]).toEqual([100, ['a', 'b', 'c', 'notes']]);
});
