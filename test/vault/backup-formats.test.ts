// What an incremental backup has to know of the format of the backup that it adds to.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectRefusal, KEY, openForTest, scratchDirectory, TINY } from '../support/fixtures.js';
import { readManifest } from './format-reader.js';

const INCREMENTAL = { incremental: true };
const manifestIn = (directory, key) => readManifest(readFileSync(join(directory, 'manifest-a')), key);

test('a backup of format 1 is marked as format 2 before it gets a frame that release 1.0 would misread', async () => {
  const [directory, backup] = [scratchDirectory(), scratchDirectory()];
  const key = readFileSync(new URL('../fixtures/format-1/test.key', import.meta.url));
  cpSync(new URL('../fixtures/format-1/vault', import.meta.url), directory, { recursive: true });
  const versions = new Set();
  const onIo = ({ op, file }) => {
    const addsFrames = op === 'write' && file.startsWith(backup) && file.endsWith('.log');
    if (addsFrames && isAdding) versions.add(manifestIn(backup, key).version);
  };
  let isAdding = false;
  const database = await openForTest(directory, { key, onIo });
  await database.backup(backup);
  await database.backup(backup, INCREMENTAL);
  expect(manifestIn(backup, key).version).toBe(1);
  await (await database.collection('small 😀')).delete(['1']);
  isAdding = true;
  await database.backup(backup, INCREMENTAL);
  expect([...versions]).toEqual([2]);
});

test('a backup that has had writes during a rewrite of its own is not overwritten', async () => {
  const [database, backup] = [await openForTest(), scratchDirectory()];
  await (await database.createCollection('notes', { dimensions: 2 })).upsert([{ id: 'a', vector: [1, 2] }]);
  await database.backup(backup);

  const restored = await openForTest(backup, {}, { parameters: { ...TINY, quickBytes: 0 } });
  const notes = await restored.collection('notes');
  await Promise.all([notes.compact(), notes.upsert([{ id: 'only here', vector: [3, 4] }])]);
  await restored.close();
  expect(manifestIn(backup, KEY).collections[0].logs[0].head.frames).toBeGreaterThan(0);
  await expectRefusal(database.backup(backup, INCREMENTAL), 'ALREADY_EXISTS', /holds writes that this database lacks/);
});
