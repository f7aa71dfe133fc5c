// What a bucket must do on any store. The mock runs these under `npm test`, and real servers under `test:cluster`.
import { describe, expect, onTestFinished, test } from 'vitest';
import { openWith } from '../../../src/database/open.js';
import { readFully, writeFully } from '../../../src/disk/transfer.js';
import { BucketStorage } from '../../../src/vault/bucket/bucket-storage.js';
import { WriteBrake } from '../../../src/vault/custody.js';
import { contentOf, PARAMETERS, plainRecords, recordsOf, SETTINGS, served } from '../../durability/world.js';
import { startProxy } from '../../support/faulty-proxy.js';
import { expectRefusal, KEY, scratchDirectory, seededRandom } from '../../support/fixtures.js';

export const bytesOf = (length, seed = length) => seededRandom(seed).bytes(length);
export const put = (store, name, bytes) => store.create(name, (file) => writeFully(file, bytes, 0), bytes.length);
export const append = (store, name, offset, bytes) => store.append(name, offset, bytes, new WriteBrake());

export async function whole(store, name) {
  const file = await store.open(name);
  const bytes = Buffer.alloc(await file.size());
  expect(await readFully(file, bytes, 0)).toBe(true);
  await file.close();
  return bytes;
}

export async function locked(location, s3, onIo?) {
  const store = new BucketStorage(location, s3, onIo);
  const lock = await store.lock();
  onTestFinished(() => lock.release());
  return Object.assign(store, { unlock: () => lock.release() });
}

export async function openBucket(location, s3, options = {}, parameters = {}) {
  const all = { key: KEY, s3, cacheDir: scratchDirectory(), workMemory: 2 ** 26, ...options };
  const database = await openWith(location, all, { parameters: { ...PARAMETERS, ...parameters } });
  onTestFinished(() => database.close().catch(() => undefined));
  return database;
}

/** A proxy for the length of a test, and the options that lead through it. */
export async function proxied(server, more = {}) {
  const proxy = await startProxy(server.endpoint);
  onTestFinished(() => proxy.stop());
  return Object.assign(proxy, { s3: { ...server.s3, endpoint: proxy.endpoint, ...more } });
}

/** Holds back the first request that `matches`, until `letGo` is called. */
export function holdFirst(proxy, matches) {
  const held = {};
  const released = new Promise((resolve) => Object.assign(held, { letGo: () => resolve(undefined) }));
  held.arrived = new Promise((resolve) => {
    proxy.onRequest = (request) => {
      if (!matches(request)) return undefined;
      proxy.onRequest = () => undefined;
      resolve(request);
      return released;
    };
  });
  return held;
}

export const isFrame = ({ method, url, body }) => method === 'PUT' && url.includes('/frames/') && body.length > 0;

function testDatabases(serverOf) {
  test('a database keeps its records through writes, a compaction, a drop and reopening', async () => {
    const { s3, location } = serverOf();
    const place = `${location()}/a b+c&d=é'(1)`;
    const first = await openBucket(place, s3);
    const notes = await first.createCollection('notes', SETTINGS);
    await first.createCollection('other', SETTINGS);
    await notes.import(recordsOf(0, 50));
    await notes.compact();
    await notes.upsert(recordsOf(50, 2));
    await notes.delete(['id-0']);
    await first.dropCollection('other');
    await first.close();
    const second = await openBucket(`${place}/`, s3, { create: false });
    expect(await contentOf(second, served)).toEqual({ notes: plainRecords(recordsOf(1, 51)) });
    expect(await (await second.collection('notes')).verify()).toMatchObject({ records: 51 });
  });

  test('a second writer fences the first, which then stores nothing and closes quietly', async () => {
    const { s3, location } = serverOf();
    const place = location();
    const old = await openBucket(place, s3);
    const notes = await old.createCollection('notes', SETTINGS);
    await notes.upsert(recordsOf(0, 2));
    await old.createCollection('other', SETTINGS);
    const young = await openBucket(place, s3);
    await expectRefusal(old.dropCollection('other'), 'LOCKED', /taken over/);
    await expectRefusal(notes.upsert(recordsOf(9, 1)), 'LOCKED', /taken over/);
    await old.close();
    await (await young.collection('notes')).upsert(recordsOf(2, 1));
    expect(await contentOf(young)).toEqual({ notes: plainRecords(recordsOf(0, 3)), other: [] });
  });

  test('an open with the wrong key, or of a missing database or bucket, fences nobody', async () => {
    const { s3, location } = serverOf();
    const place = location();
    const notes = await (await openBucket(place, s3)).createCollection('notes', SETTINGS);
    await expectRefusal(openBucket(place, s3, { key: new Uint8Array(32) }), 'WRONG_KEY');
    await expectRefusal(openBucket(location(), s3, { create: false }), 'NOT_FOUND', /no database/);
    await expectRefusal(openBucket('s3://missing/db', s3, { create: false }), 'NOT_FOUND');
    await notes.upsert(recordsOf(0, 1));
  });
}

function testFiles(serverOf) {
  test('a large file goes up in parts, though every reply is lost once and every beginning repeated', async () => {
    const proxy = await proxied(serverOf());
    const store = await locked(serverOf().location(), proxy.s3);
    const seen = new Set();
    proxy.onRequest = ({ method, url }) => {
      if (method === 'POST' && url.endsWith('uploads=')) return 'repeat';
      return seen.has(method + url) || !seen.add(method + url) ? undefined : 'lose reply';
    };
    const bytes = bytesOf(9 * 2 ** 20 + 5);
    await put(store, 'large', bytes);
    expect([...seen].filter((line) => line.includes('partNumber'))).toHaveLength(2);
    expect((await whole(store, 'large')).equals(bytes)).toBe(true);
    expect(await uploadsOf(store, 'large')).toBe(0);
  });

  test('the next writer aborts the upload of one that died', async () => {
    const { s3, location } = serverOf();
    const [place, proxy] = [location(), await proxied(serverOf(), { retrySeconds: 0 })];
    const dying = await locked(place, proxy.s3);
    proxy.onRequest = ({ method, url }) => (method === 'PUT' || url.endsWith('uploads=') ? undefined : 'drop');
    await expectRefusal(put(dying, 'large', bytesOf(8 * 2 ** 20 + 1)), 'IO');
    expect(await uploadsOf(new BucketStorage(place, s3), 'large')).toBe(1);
    const next = await locked(place, s3);
    expect(await uploadsOf(next, 'large')).toBe(0);
    expect(await next.list()).toEqual([]);
  });

  test('a reader follows a log by one listing, and a new one reads it in far fewer requests than frames', async () => {
    const { s3, location } = serverOf();
    const [place, events] = [location(), []];
    const writer = await locked(place, s3);
    const reader = () => new BucketStorage(place, s3, ({ op }) => events.push(op));
    const bytes = bytesOf(131 * 4096);
    await put(writer, 'a.log', bytes.subarray(0, 4096));
    const following = await reader().open('a.log');
    for (let offset = 4096; offset < bytes.length; offset += 4096) {
      await append(writer, 'a.log', offset, bytes.subarray(offset, offset + 4096));
      if (offset % (32 * 4096) > 0) continue;
      events.length = 0;
      expect(await following.size()).toBe(offset + 4096);
      expect(events).toEqual(['list']);
    }
    events.length = 0;
    expect((await whole(reader(), 'a.log')).equals(bytes)).toBe(true);
    expect(events).toEqual(['stat', 'list', 'read', 'read', 'read', 'read', 'read']);
    await writer.remove('a.log');
    expect(await writer.objects.list('frames/a.log/')).toEqual([]);
  });

  test('a log that was cut goes on from there, for a reader that had seen more too', async () => {
    const { s3, location } = serverOf();
    const [place, start] = [location(), bytesOf(8192)];
    const writer = await locked(place, s3);
    await put(writer, 'a.log', Buffer.alloc(0));
    await append(writer, 'a.log', 0, start);
    await append(writer, 'a.log', 8192, bytesOf(4096));
    const reader = new BucketStorage(place, s3);
    expect(await whole(reader, 'a.log')).toHaveLength(12_288);
    await writer.cut('a.log', 4096, new WriteBrake());
    await append(writer, 'a.log', 4096, bytesOf(4096, 'new'));
    const expected = Buffer.concat([start.subarray(0, 4096), bytesOf(4096, 'new')]);
    for (const store of [reader, writer, await locked(place, s3)])
      expect(await whole(store, 'a.log')).toEqual(expected);
  });
}

function testLateWrites(serverOf) {
  async function withFrameInFlight() {
    const [place, proxy] = [serverOf().location(), await proxied(serverOf())];
    const old = await locked(place, proxy.s3);
    await put(old, 'a.log', Buffer.alloc(0));
    const held = holdFirst(proxy, isFrame);
    const late = append(old, 'a.log', 0, bytesOf(4096));
    await held.arrived;
    return { late, letGo: held.letGo, young: await locked(place, serverOf().s3) };
  }

  test("a fenced writer's frame in flight is refused once the new writer has found the log's end", async () => {
    const { late, letGo, young } = await withFrameInFlight();
    expect(await whole(young, 'a.log')).toHaveLength(0);
    letGo();
    await expectRefusal(late, 'LOCKED');
    await append(young, 'a.log', 0, bytesOf(8192));
    expect(await whole(young, 'a.log')).toEqual(bytesOf(8192));
  });

  test('if it lands before that, the new writer sees it', async () => {
    const { late, letGo, young } = await withFrameInFlight();
    letGo();
    await late;
    expect(await whole(young, 'a.log')).toEqual(bytesOf(4096));
  });

  test.each([0, 3])('its manifest in flight never counts, after %i newer ones', async (count) => {
    const [place, proxy] = [serverOf().location(), await proxied(serverOf())];
    const old = await locked(place, proxy.s3);
    await old.writeManifest(bytesOf(100, 0));
    const held = holdFirst(proxy, ({ method }) => method === 'PUT');
    const late = old.writeManifest(bytesOf(100, 'late'));
    await held.arrived;
    const young = await locked(place, serverOf().s3);
    for (let number = 1; number <= count; number++) await young.writeManifest(bytesOf(100, number));
    held.letGo();
    await expectRefusal(late, 'LOCKED');
    expect(await whole(new BucketStorage(place, serverOf().s3), 'manifest')).toEqual(bytesOf(100, count));
  });

  test('of several that lock at once, exactly one can write', async () => {
    const { s3, location } = serverOf();
    const place = location();
    await (await locked(place, s3)).writeManifest(bytesOf(100));
    const tries = await Promise.allSettled([1, 2, 3, 4].map(() => locked(place, s3)));
    const codes = [];
    for (const { value: store, reason } of tries) {
      codes.push(
        reason?.code ??
          (await store.confirmLock().then(
            () => 'writes',
            ({ code }) => code,
          )),
      );
    }
    expect(codes.sort()).toEqual(['LOCKED', 'LOCKED', 'LOCKED', 'writes']);
  });
}

async function uploadsOf({ objects: { requests } }, key) {
  const query = { uploads: '', prefix: requests.address.prefix + key };
  const { body } = await requests.send({
    method: 'GET',
    query,
    io: { op: 'list' },
    root: 'ListMultipartUploadsResult',
  });
  return body.toString().split('<Upload>').length - 1;
}

/** `serverOf` gives the server, which has started by the time that a test runs. */
export function testContract(serverOf) {
  describe('databases', () => testDatabases(serverOf));
  describe('files', () => testFiles(serverOf));
  describe('fencing', () => testLateWrites(serverOf));
}
