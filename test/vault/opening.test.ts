import { describe, expect, test } from 'vitest';
import { sealChunk } from '../../src/crypto/chunk.js';
import { deriveKey, sha256 } from '../../src/crypto/keys.js';
import {
  contentOf,
  digestOf,
  furnishedDisk,
  HOME,
  imageOf,
  NEW_KEY,
  openOn,
  recordsOf,
  withDatabase,
} from '../durability/world.js';
import { expectRefusal, KEY } from '../support/fixtures.js';
import { readManifest } from './format-reader.js';

const COPIES = [`${HOME}/manifest-a`, `${HOME}/manifest-b`];
const furnished = await furnishedDisk();

function withChecksum(file) {
  sha256(file.subarray(0, 72)).copy(file, 72, 0, 8);
  return file;
}

const asNextVersion = (file) => Buffer.concat([file.subarray(0, 8), Buffer.of(3), file.subarray(9)]);

function resealed(change) {
  return (file) => {
    const { databaseId, ...manifest } = readManifest(file, KEY);
    change(manifest, manifest.collections[1]);
    const body = Buffer.alloc(file.length - 96, ' ');
    body.write(JSON.stringify(manifest));
    const key = deriveKey({ key: KEY, databaseId, collectionId: '' }, 'manifest', file.subarray(40, 72));
    return Buffer.concat([file.subarray(0, 80), sealChunk(key, 0, body, file.subarray(0, 80))]);
  };
}

const withSettings = (settings) => resealed((_, entry) => Object.assign(entry.description.settings, settings));

async function expectUntouchedRefusal(disk, code, message, options) {
  const before = digestOf(imageOf(disk));
  await expectRefusal(openOn(disk, options), code, message);
  expect(digestOf(imageOf(disk))).toEqual(before);
  expect(disk.locks.size).toBe(0);
}

describe('a vault from a newer release is UNSUPPORTED_VERSION and is left untouched', () => {
  test.each([
    ['a later format', COPIES, (file) => withChecksum(asNextVersion(file))],
    ['a later format with another header', COPIES, asNextVersion],
    ['an upgrade that reached one copy', COPIES.slice(0, 1), (file) => withChecksum(asNextVersion(file))],
    ['a required feature', COPIES, resealed((manifest) => manifest.requires.push('object-store'))],
    ['a new column type', COPIES, resealed((_, entry) => Object.assign(entry.columns[0], { type: 'f64' }))],
    ['a new index', COPIES, withSettings({ index: 'forest' })],
    ['a new setting', COPIES, withSettings({ replicas: 2 })],
    ['a new metric', COPIES, withSettings({ metric: 'hamming' })],
    ['a new language', COPIES, withSettings({ textIndex: { language: 'polish', fields: ['$text'] } })],
    ['a higher limit', COPIES, withSettings({ maxTags: 2 ** 20 })],
    ['a second log', COPIES, resealed((_, entry) => entry.logs.push(entry.logs[0]))],
  ])('%s', async (_, paths, change) => {
    const disk = furnished.afterKill();
    for (const path of paths) disk.replace(path, change(disk.contents(path)));
    await expectUntouchedRefusal(disk, 'UNSUPPORTED_VERSION', /Upgrade/);
    disk.replace(`${HOME}/lock`, undefined);
    await expectUntouchedRefusal(disk, 'UNSUPPORTED_VERSION', /Upgrade/);
  });
});

test('a wrong key is WRONG_KEY, and changes nothing', async () => {
  await expectUntouchedRefusal(furnished.afterKill(), 'WRONG_KEY', /key with id/, { key: NEW_KEY });
});

test('vault files with no manifest are CORRUPT, never a new database', async () => {
  const disk = furnished.afterKill();
  for (const path of COPIES) disk.replace(path, undefined);
  await expectUntouchedRefusal(disk, 'CORRUPT', /no manifest/, { anchor: undefined });
});

test.each(COPIES)('a lost %s is written again from its twin, and reported', async (path) => {
  const disk = furnished.afterKill();
  disk.replace(path, undefined);
  const notices = [];
  await withDatabase(disk, { onNotice: ({ code }) => notices.push(code) }, contentOf);
  expect(notices).toEqual(['MANIFEST_REPAIRED']);
  expect(disk.contents(path).equals(furnished.contents(path))).toBe(true);
});

describe("with no anchor's help, an unreadable frame", () => {
  async function damagedAt(frameFromEnd, close) {
    const disk = furnished.afterKill();
    const database = await openOn(disk);
    for (const record of recordsOf(100, 2)) await (await database.collection('small')).upsert([record]);
    if (close) await database.close();
    const later = disk.afterKill();
    const path = later.files(HOME).find((name) => name.endsWith('.log'));
    const bytes = later.contents(path);
    bytes[bytes.length - 4096 * frameFromEnd + 40] ^= 1;
    later.replace(path, bytes);
    later.marks.clear();
    return later;
  }

  test('at the end, after a crash, is dropped and reported', async () => {
    const notices = [];
    const { small } = await withDatabase(await damagedAt(1), { onNotice: ({ code }) => notices.push(code) }, contentOf);
    expect(small.map(({ id }) => id).filter((id) => id.length > 5)).toEqual(['id-100']);
    expect(notices).toEqual(['NEW_ANCHOR', 'TORN_WRITE_DROPPED']);
  });

  test('before a good one is CORRUPT', async () => {
    await expectRefusal(withDatabase(await damagedAt(2), {}, contentOf), 'CORRUPT', /damaged or cut at byte/);
  });

  test('at the end, after a clean close, is CORRUPT', async () => {
    await expectRefusal(withDatabase(await damagedAt(1, true), {}, contentOf), 'CORRUPT', /damaged or cut at byte/);
  });
});
