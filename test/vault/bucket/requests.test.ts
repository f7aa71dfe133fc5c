import { inspect } from 'node:util';
import { afterAll, afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { addressOf } from '../../../src/vault/bucket/address.js';
import { BucketStorage } from '../../../src/vault/bucket/bucket-storage.js';
import { partBytesFor } from '../../../src/vault/bucket/upload.js';
import { recordsOf, SETTINGS } from '../../durability/world.js';
import { expectRefusal } from '../../support/fixtures.js';
import { startS3Mock } from '../../support/s3-mock.js';
import { bytesOf, isFrame, locked, openBucket, proxied, put, whole } from './contract.js';

const mock = await startS3Mock();
afterAll(() => mock.stop());
afterEach(() => {
  Object.assign(mock, { pageKeys: 1000, ignoresConditions: false, token: undefined });
  vi.unstubAllEnvs();
});

/** Does `fault` to the next requests that match, as many `times`. Returns what is left of them. */
function inject(proxy, matches, fault, times = 1) {
  const left = { times };
  proxy.onRequest = (request) => (matches(request) && left.times > 0 && left.times-- ? fault : undefined);
  return left;
}

async function notesBehindProxy(s3 = {}) {
  const proxy = await proxied(mock, s3);
  const database = await openBucket(mock.location(), proxy.s3);
  return { proxy, database, notes: await database.createCollection('notes', SETTINGS) };
}

describe('a location', () => {
  test.each([
    ['s3://my-bucket', {}, 'https://my-bucket.s3.us-east-1.amazonaws.com'],
    ['s3://my.bucket/a', { AWS_DEFAULT_REGION: 'eu-west-1' }, 'https://s3.eu-west-1.amazonaws.com/my.bucket'],
    ['s3://abc/a', { AWS_REGION: 'cn-north-1', AWS_DEFAULT_REGION: 'x' }, 'https://abc.s3.cn-north-1.amazonaws.com.cn'],
    ['s3://abc/a', { AWS_ENDPOINT_URL: 'http://127.0.0.1:1/' }, 'http://127.0.0.1:1/abc'],
    [
      's3://abc',
      { AWS_ENDPOINT_URL: 'http://a.test', AWS_ENDPOINT_URL_S3: 'https://b.test/s3' },
      'https://b.test/s3/abc',
    ],
  ])('%s under %j lies at %s', (location, env, url) => {
    expect(addressOf(location, {}, env).bucketUrl).toBe(url);
  });

  test.each([
    ['s3://', {}, /not a bucket's name/],
    ['s3://My_Bucket/a', {}, /not a bucket's name/],
    ['s3://ann:secret@abc/a', {}, /^An s3:\/\/ location takes no host/],
    ['s3://abc--use1-az4--x-s3/a', {}, /directory bucket/],
    ['s3://abc/a/../b', {}, /prefix/],
    ['s3://abc/a//b', {}, /prefix/],
    ['s3://abc/a', { endpoint: '127.0.0.1:9000' }, /must be a URL/],
    ['s3://abc/a', { endpoint: 'http://ann:secret@127.0.0.1:1' }, /no user name/],
    ['s3://abc/a', { region: 'a/b' }, /region/],
    ['s3://abc/a', { accessKeyId: 'a' }, /Unknown key "accessKeyId"/],
    ['s3://abc/a', { credentials: 'secret' }, /s3.credentials must be/],
    ['s3://abc/a', { credentials: { accessKeyId: 'a\nb', secretAccessKey: 'secret' } }, /line ends/],
    ['s3://abc/a', { keepSeconds: 1 }, /at least 10/],
  ])('%s with %j is refused before any request', async (location, s3, message) => {
    const before = mock.requests.length;
    const error = await expectRefusal(openBucket(location, { ...mock.s3, ...s3 }), 'INVALID_ARGUMENT', message);
    expect(error.message).not.toMatch(/secret(?!AccessKey)/);
    expect(mock.requests).toHaveLength(before);
  });

  test('a missing bucket is named, and not made', async () => {
    await expectRefusal(openBucket('s3://missing/db', mock.s3), 'NOT_FOUND', /NoSuchBucket.*create the bucket/);
  });

  test('a store that is not running is named', async () => {
    const stopped = await startS3Mock();
    await stopped.stop();
    await expectRefusal(openBucket(mock.location(), stopped.s3), 'IO', /ECONNREFUSED.*127\.0\.0\.1/);
  });

  test('a store that ignores If-None-Match is refused, and nothing is left in it', async () => {
    mock.ignoresConditions = true;
    const objects = mock.objects.size;
    await expectRefusal(openBucket(mock.location(), mock.s3), 'IO', /ignores If-None-Match/);
    expect(mock.objects.size).toBe(objects);
  });

  test('a redirect is not followed, and the right region is named', async () => {
    const proxy = await proxied(mock);
    const headers = { location: mock.endpoint, 'x-amz-bucket-region': 'eu-west-1' };
    proxy.onRequest = () => ({ status: 301, code: 'PermanentRedirect', headers });
    await expectRefusal(openBucket(mock.location(), proxy.s3), 'IO', /region eu-west-1/);
  });
});

describe('credentials', () => {
  const temporary = (sessionToken, expiration?) => ({ ...mock.s3.credentials, sessionToken, expiration });

  test('come from the environment, and from nowhere else', async () => {
    for (const [name, value] of Object.entries(mock.env)) vi.stubEnv(name, value);
    mock.token = 'from-the-environment';
    vi.stubEnv('AWS_SESSION_TOKEN', mock.token);
    await openBucket(mock.location(), undefined);
    vi.stubEnv('AWS_ACCESS_KEY_ID', '');
    await expectRefusal(openBucket(mock.location(), undefined), 'INVALID_ARGUMENT', /AWS_ACCESS_KEY_ID/);
  });

  test('are asked for again, once, when the store says that they have expired', async () => {
    mock.token = 'first';
    const credentials = vi.fn(async () => temporary(mock.token));
    const { notes } = await notesBehindProxy({ credentials });
    mock.token = 'second';
    await notes.upsert(recordsOf(0, 1));
    expect(credentials).toHaveBeenCalledTimes(2);
  });

  test('are renewed before they expire', async () => {
    const credentials = vi.fn(() => temporary('a', new Date(Date.now() + 3_600_000)));
    const store = new BucketStorage(mock.location(), { ...mock.s3, credentials });
    await store.list();
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 3_500_000 });
    onTestFinished(() => void vi.useRealTimers());
    await store.list();
    expect(credentials).toHaveBeenCalledTimes(2);
  });

  test('that stay expired fail a write, and writes go on once they are renewed', async () => {
    let token = 'first';
    const { notes } = await notesBehindProxy({ credentials: () => temporary(token) });
    await notes.upsert(recordsOf(0, 1));
    mock.token = 'second';
    await expectRefusal(notes.upsert(recordsOf(1, 1)), 'IO', /ExpiredToken.*Renew/);
    token = mock.token;
    await notes.upsert(recordsOf(2, 1));
    expect(await notes.count()).toBe(2);
  });

  test('do not show when the store is logged', async () => {
    const store = await locked(mock.location(), mock.s3);
    expect(inspect(store, { depth: 20 })).not.toContain(mock.s3.credentials.secretAccessKey);
  });
});

describe('a write', () => {
  test.each([
    { status: 503, code: 'SlowDown' },
    { status: 500, code: 'InternalError' },
    { status: 409, code: 'ConditionalRequestConflict' },
    { status: 400, code: 'RequestTimeout' },
    'lose reply',
  ])('is stored once after %j, twice over', async (fault) => {
    const { proxy, notes } = await notesBehindProxy();
    const left = inject(proxy, isFrame, fault, 2);
    await notes.upsert(recordsOf(0, 1));
    expect([left.times, await notes.verify()]).toMatchObject([0, { records: 1, frames: 1 }]);
  });

  test('is sent again to a store that stays silent', async () => {
    const { proxy, notes } = await notesBehindProxy({ retrySeconds: 2 });
    const left = inject(proxy, isFrame, new Promise(() => undefined));
    await notes.upsert(recordsOf(0, 1));
    expect([left.times, await notes.count()]).toEqual([0, 1]);
  });

  test('backs off, gives up, and stops later writes since it is in doubt', async () => {
    const { proxy, notes } = await notesBehindProxy({ retrySeconds: 1 });
    const left = inject(proxy, isFrame, { status: 503, code: 'SlowDown' }, 100);
    await expectRefusal(notes.upsert(recordsOf(0, 1)), 'IO', /SlowDown/);
    expect(100 - left.times).toBeLessThan(8);
    await expectRefusal(notes.upsert(recordsOf(0, 1)), 'IO', /Reopen/);
  });

  test('that was refused outright stops nothing', async () => {
    const { proxy, notes } = await notesBehindProxy();
    inject(proxy, isFrame, { status: 403, code: 'AccessDenied' });
    await expectRefusal(notes.upsert(recordsOf(0, 1)), 'IO', /AccessDenied/);
    await notes.upsert(recordsOf(1, 1));
    expect(await notes.verify()).toMatchObject({ records: 1, frames: 1 });
  });

  test("quotes none of the store's own words", async () => {
    const { proxy, notes } = await notesBehindProxy();
    inject(proxy, isFrame, { status: 403, code: '\u001b[2J run this' });
    expect((await expectRefusal(notes.upsert(recordsOf(0, 1)), 'IO', /status 403/)).message).not.toContain('run this');
  });
});

describe('an upload in parts', () => {
  const isCompletion = ({ method, url }) => method === 'POST' && url.includes('uploadId');
  const large = bytesOf(8 * 2 ** 20 + 1);

  test('takes an error inside a 200 for an error', async () => {
    const proxy = await proxied(mock);
    const store = await locked(mock.location(), proxy.s3);
    const left = inject(proxy, isCompletion, { status: 200, code: 'InternalError' });
    await put(store, 'large', large);
    expect([left.times, (await whole(store, 'large')).equals(large)]).toEqual([0, true]);
    inject(proxy, isCompletion, { status: 200, code: 'InvalidPart' });
    await expectRefusal(put(store, 'other', large), 'IO', /InvalidPart/);
    expect([await store.list(), mock.uploads.size]).toEqual([['large'], 0]);
  });

  test('never replaces an object', async () => {
    const store = await locked(mock.location(), mock.s3);
    await put(store, 'taken', bytesOf(10));
    for (const bytes of [bytesOf(10, 'other'), large])
      await expectRefusal(put(store, 'taken', bytes), 'IO', /is taken/);
    expect(await whole(store, 'taken')).toEqual(bytesOf(10));
  });

  test("keeps within S3's limits, and refuses at once what cannot", async () => {
    for (const bytes of [1, 80e9, 221e9, 5 * 2 ** 40]) {
      expect(bytes / partBytesFor(bytes)).toBeLessThanOrEqual(10_000);
      expect(partBytesFor(bytes)).toSatisfy((part) => part >= 5 * 2 ** 20 && part <= 5 * 2 ** 30);
    }
    const store = await locked(mock.location(), mock.s3);
    await expectRefusal(store.create('huge', vi.fn(), 5 * 2 ** 40 + 1), 'TOO_LARGE');
  });
});

describe('a listing', () => {
  function withFrames(count) {
    const location = mock.location();
    const path = location.slice('s3://'.length);
    mock.store(`${path}/a.log`, Buffer.alloc(0));
    for (let offset = 0; offset < count; offset++) {
      mock.store(`${path}/frames/a.log/000000000-${String(offset).padStart(15, '0')}`, Buffer.of(offset));
    }
    return { location, keys: () => [...mock.objects.keys()].filter((key) => key.startsWith(`${path}/`)) };
  }

  test('goes on past 1,000 keys, and so does a deletion', async () => {
    const { location, keys } = withFrames(2100);
    const store = await locked(location, mock.s3);
    const file = await store.open('a.log');
    expect(await file.size()).toBe(2100);
    await file.close();
    await store.tenure.disposal.now('a.log');
    expect(keys()).toEqual([expect.stringContaining('/writer/')]);
  });

  test.each([
    ['half its XML', '<ListBucketResult><IsTruncated>false</IsTruncated>'],
    ['an error', '<Error><Code>InternalError</Code></Error>'],
    [
      'an empty page',
      '<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>IQ==</NextContinuationToken></ListBucketResult>',
    ],
  ])('is not taken for whole when a 200 has %s', async (_, text) => {
    const proxy = await proxied(mock);
    inject(proxy, ({ url }) => url.includes('list-type'), { status: 200, headers: {}, body: Buffer.from(text) });
    expect(await whole(new BucketStorage(withFrames(3).location, proxy.s3), 'a.log')).toEqual(Buffer.of(0, 1, 2));
  });

  test('with a frame missing before others is damage', async () => {
    const { location, keys } = withFrames(3);
    mock.objects.delete(keys()[2]);
    await expectRefusal(whole(new BucketStorage(location, mock.s3), 'a.log'), 'CORRUPT', /frame at byte 1\b/);
  });
});
