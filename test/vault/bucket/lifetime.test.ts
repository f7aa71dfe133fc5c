import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, describe, expect, test, vi } from 'vitest';
import { memoryAnchor } from '../../../src/vault/anchor.js';
import { BucketStorage } from '../../../src/vault/bucket/bucket-storage.js';
import { findManifest } from '../../../src/vault/manifest/find-manifest.js';
import { recordsOf, SETTINGS } from '../../durability/world.js';
import { expectRefusal, KEY, scratchDirectory } from '../../support/fixtures.js';
import { startS3Mock } from '../../support/s3-mock.js';
import { append, bytesOf, holdFirst, isFrame, locked, openBucket, proxied, put, whole } from './contract.js';

const mock = await startS3Mock();
afterAll(() => mock.stop());
afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

const namesUnder = (location) =>
  [...mock.objects.keys()]
    .flatMap((key) => (`s3://${key}`.startsWith(`${location}/`) ? [key.split('/')[2]] : []))
    .sort();

/** A log that a manifest may list, and that has then been removed. */
async function withRemovedLog(s3 = mock.s3, beforeRemoval = async (_store) => undefined) {
  const location = mock.location();
  const store = await locked(location, s3);
  await put(store, 'a.log', bytesOf(4096));
  await append(store, 'a.log', 4096, bytesOf(8192));
  await store.writeManifest(bytesOf(100));
  const kept = await beforeRemoval(store);
  await store.remove('a.log');
  return { location, store, kept };
}

describe('a replaced file', () => {
  test('stays readable to others until its time is up, and to the writer while it has it open', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout'] });
    const { location, store, kept } = await withRemovedLog(mock.s3, (writer) => writer.open('a.log'));
    expect(await store.list()).toEqual(['manifest']);
    vi.advanceTimersByTime(599_000);
    expect(await whole(new BucketStorage(location, mock.s3), 'a.log')).toHaveLength(12_288);
    vi.advanceTimersByTime(2000);
    await store.confirmLock();
    expect(await kept.read(Buffer.alloc(12_288), 0)).toBe(12_288);
    await kept.close();
    await store.unlock();
    expect(namesUnder(location)).toEqual(['manifest', 'writer']);
  });

  test('outlasts its writer, and a later one deletes it once it is old enough', async () => {
    const { location, store } = await withRemovedLog();
    await store.unlock();
    const removeAgain = async () => {
      const next = await locked(location, mock.s3);
      await next.settleManifest();
      await next.remove('a.log');
      await next.unlock();
      return namesUnder(location);
    };
    expect(await removeAgain()).toContain('a.log');
    mock.objects.get(`${location.slice(5)}/replaced/a.log`).at = new Date(Date.now() - 602_000);
    await (await locked(location, mock.s3)).unlock();
    expect(namesUnder(location), 'a note by itself deletes nothing').toContain('a.log');
    expect(await removeAgain()).toEqual(['manifest', 'writer']);
  });

  test('lets no late frame back in when it is deleted', async () => {
    const [location, proxy] = [mock.location(), await proxied(mock)];
    const old = await locked(location, proxy.s3);
    await put(old, 'a.log', Buffer.alloc(0));
    const held = holdFirst(proxy, isFrame);
    const late = append(old, 'a.log', 0, bytesOf(4096));
    await held.arrived;
    const young = await locked(location, mock.s3);
    await whole(young, 'a.log');
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 10_000 });
    await young.tenure.disposal.now('a.log');
    held.letGo();
    await expectRefusal(late, 'LOCKED');
  });
});

test('searches and other reads make no request to the store, and onIo reports each one that is made', async () => {
  const [location, events] = [mock.location(), []];
  mock.requests.length = 0;
  const database = await openBucket(location, mock.s3, { onIo: (event) => events.push(event) });
  const notes = await database.createCollection('notes', SETTINGS);
  await notes.import(recordsOf(0, 50));
  await notes.upsert(recordsOf(50, 1));
  const made = mock.requests.length;
  for (const { id, vector } of recordsOf(45, 6)) expect(await notes.search(vector, { k: 1 })).toMatchObject([{ id }]);
  await Promise.all([notes.get(['id-1']), notes.list(), notes.count({ group: 1 })]);
  expect(mock.requests).toHaveLength(made);
  const reported = events.filter(({ file }) => file.startsWith(`${location}/`));
  expect(reported).toHaveLength(made);
  const sizes = new Map(reported.filter(({ op }) => op === 'write').map(({ file, length }) => [file, length]));
  for (const [key, { body }] of mock.objects) {
    if (`s3://${key}`.startsWith(location)) expect(sizes.get(`s3://${key}`), key).toBe(body.length);
  }
});

test('taking over, and finding the newest manifest, cost the same for one collection as for many', async () => {
  const costs = [];
  for (const count of [1, 12]) {
    const location = mock.location();
    const database = await openBucket(location, mock.s3);
    for (let number = 0; number < count; number++) await database.createCollection(`c${number}`, SETTINGS);
    const store = new BucketStorage(location, mock.s3);
    await findManifest(store, KEY);
    mock.requests.length = 0;
    await findManifest(store, KEY);
    expect(mock.requests).toEqual([expect.stringContaining('max-keys=1')]);
    await (await store.lock()).release();
    costs.push(mock.requests.length);
  }
  expect(costs[1]).toBe(costs[0]);
});

test("the trees go into the user's cache directory, where the next process takes them up", async () => {
  const home = scratchDirectory();
  vi.stubEnv('XDG_CACHE_HOME', home);
  const [location, options] = [mock.location(), { cacheDir: undefined, anchor: memoryAnchor() }];
  const first = await openBucket(location, mock.s3, options);
  await (await first.createCollection('notes', SETTINGS)).import(recordsOf(0, 50));
  await first.close();
  expect([readdirSync(join(home, 'onyx')).length, existsSync('s3:')]).toEqual([1, false]);
  mock.requests.length = 0;
  expect(await (await (await openBucket(location, mock.s3, options)).collection('notes')).count()).toBe(50);
  expect(mock.requests.filter((line) => line.includes('.snapshot'))).toEqual([]);
});

test('a fenced writer on the same machine is not in the way of its successor, by its trees or by closing', async () => {
  const [location, shared] = [mock.location(), { anchor: memoryAnchor(), cacheDir: scratchDirectory() }];
  const old = await openBucket(location, mock.s3, shared);
  const notes = await old.createCollection('notes', SETTINGS);
  await notes.import(recordsOf(0, 50));
  await notes.upsert(recordsOf(50, 1));
  const young = await (await openBucket(location, mock.s3, shared)).collection('notes');
  expect(await young.count()).toBe(51);
  await old.close();
  await young.upsert(recordsOf(51, 1));
  expect(await young.verify()).toMatchObject({ records: 52 });
});

test('under paced timing a commit makes the same requests, however soon it follows the last', async () => {
  const notes = await (await openBucket(mock.location(), mock.s3, { timing: 'paced' })).createCollection(
    'notes',
    SETTINGS,
  );
  await notes.upsert(recordsOf(0, 1));
  mock.requests.length = 0;
  for (const first of [1, 2]) await notes.upsert(recordsOf(first, 1));
  expect(mock.requests.map((line) => line.slice(0, 3))).toEqual(['GET', 'PUT', 'GET', 'GET', 'PUT', 'GET']);
});
