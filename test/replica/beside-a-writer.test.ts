// What the commands that only read do on a replica: back up, verify, and meet an anchor that is not the writer's.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { memoryAnchor } from '../../src/vault/anchor.js';
import { UNFINISHED_BACKUP } from '../../src/vault/storage.js';
import { expectRefusal, openForTest, scratchDirectory, TINY } from '../support/fixtures.js';
import { startS3Mock } from '../support/s3-mock.js';
import { pairOf, recordsOf, SETTINGS } from './pair.js';

async function countIn(backup: string) {
  const database = await openForTest(backup, { readOnly: true, cacheDir: scratchDirectory() }, { parameters: TINY });
  return (await (await database.collection('notes')).verify()).records;
}

test('a replica backs up what it has not followed yet, and adds to that backup later', async () => {
  const { writer, written, replica } = await pairOf({ count: 10 });
  const backup = scratchDirectory();
  await writer.createCollection('gone', SETTINGS);
  await written.delete(['1']);
  await replica.backup(backup);
  expect(await countIn(backup)).toBe(9);
  await writer.dropCollection('gone');
  await written.upsert(recordsOf(10, 2));
  await replica.backup(backup, { incremental: true });
  expect(await countIn(backup)).toBe(11);
});

test('an interrupted backup is the earlier one to a replica too, and to a backup of it', async () => {
  const { writer, written } = await pairOf({ count: 10 });
  const [backup, restored] = [scratchDirectory(), scratchDirectory()];
  await writer.backup(backup);
  const manifests = readdirSync(backup).flatMap((name) => (name.startsWith('manifest') ? [join(backup, name)] : []));
  const earlier = manifests.map((path) => readFileSync(path));
  await written.delete(['1']);
  await writer.backup(backup, { incremental: true });
  for (const [position, path] of manifests.entries()) writeFileSync(path, earlier[position]);
  expect(await countIn(backup)).toBe(9);
  writeFileSync(join(backup, UNFINISHED_BACKUP), '');
  await (await openForTest(backup, { readOnly: true }, { parameters: TINY })).backup(restored);
  expect([await countIn(backup), await countIn(restored)]).toEqual([10, 10]);
});

test('a backup whose files the writer removes is BUSY, and not CORRUPT', async () => {
  const { written, openReplica } = await pairOf({ count: 10 });
  const mock = await startS3Mock();
  onTestFinished(() => mock.stop());
  // The backup asks for credentials once it knows what to copy.
  const credentials = () => written.compact().then(() => mock.s3.credentials);
  const backingUp = (await openReplica()).backup('s3://test/backup', { s3: { ...mock.s3, credentials } });
  await expectRefusal(backingUp, 'BUSY', /through the writer/);
});

test("with an anchor that is not the writer's, a reader is told, and a backup is whole", async () => {
  const [anchor, copy] = [memoryAnchor(), new Map()];
  let isCopying = true;
  const compareAndSwap = (name, old, next) => {
    if (isCopying) copy.set(name, next);
    return anchor.compareAndSwap(name, old, next);
  };
  const { written, openReplica } = await pairOf({ count: 10, options: { anchor: { ...anchor, compareAndSwap } } });
  isCopying = false;
  for (const id of ['1', '2']) await written.delete([id]);
  const seenWith = async (read) => {
    const notices = [];
    const replica = await openReplica({
      anchor: { ...anchor, read },
      onNotice: ({ message }) => notices.push(message),
    });
    return { replica, count: await (await replica.collection('notes')).count(), notices };
  };
  expect(await seenWith(anchor.read)).toMatchObject({ count: 8, notices: [] });
  const { replica, ...seen } = await seenWith((name) => copy.get(name));
  expect(seen).toEqual({ count: 10, notices: [expect.stringMatching(/later writes than the anchor knows/)] });
  const backup = scratchDirectory();
  await replica.backup(backup);
  expect(await countIn(backup)).toBe(8);
});

test("a bucket's replica verifies the second copy of each sheet", async () => {
  const mock = await startS3Mock();
  onTestFinished(() => mock.stop());
  const parameters = { ...TINY, mostInManifest: 1 };
  const { writer, openReplica } = await pairOf({
    count: 3,
    parameters,
    location: 's3://test/db',
    options: { s3: mock.s3 },
  });
  await writer.createCollection('other', SETTINGS);
  const verify = async () => (await (await openReplica()).collection('notes')).verify();
  expect((await verify()).records).toBe(3);
  const sheets = [...mock.objects.keys()].filter((key) => /^test\/db\/[^/]+\.roster$/.test(key)).sort();
  mock.objects.get(sheets.at(-1)).body[0] ^= 1;
  await expectRefusal(verify(), 'CORRUPT');
});
