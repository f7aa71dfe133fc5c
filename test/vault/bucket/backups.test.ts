import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { contentOf, NEW_KEY, recordsOf, SETTINGS, served } from '../../durability/world.js';
import { expectRefusal, scratchDirectory } from '../../support/fixtures.js';
import { startS3Mock } from '../../support/s3-mock.js';
import { contentAt, filled, testBackups } from './backups.js';
import { openBucket } from './contract.js';

const INCREMENTAL = { incremental: true };
const mock = await startS3Mock();
afterAll(() => mock.stop());
testBackups(() => mock, { points: 1 });

describe('an incremental backup', () => {
  async function backedUp(parameters = {}) {
    const [home, backup] = ['data', 'backup'].map((name) => join(scratchDirectory(), name));
    const made = await filled(home, mock.s3, {}, parameters);
    await made.database.backup(backup, INCREMENTAL);
    return { ...made, home, backup };
  }

  test('follows new and dropped collections, also beyond what the manifest lists itself, and keeps nothing else', async () => {
    const { database, backup } = await backedUp();
    for (let number = 0; number < 18; number++) await database.createCollection(`c${number}`, SETTINGS);
    await database.backup(backup, INCREMENTAL);
    await database.dropCollection('notes');
    await (await database.collection('c3')).upsert(recordsOf(0, 1));
    await database.backup(backup, INCREMENTAL);
    // Two files for each collection, for the roster's sheet and for the manifest; and the lock.
    expect(readdirSync(backup)).toHaveLength(2 * (19 + 1 + 1) + 1);
    expect(await contentAt(backup, mock.s3)).toEqual(await contentOf(database));
  });

  test('goes on from one that has been opened and searched', async () => {
    const { database, notes, backup } = await backedUp();
    const cacheDir = scratchDirectory();
    for (let round = 0; round < 3; round++) {
      for (let time = 0; time < 2; time++) {
        const rehearsal = await openBucket(backup, mock.s3, { cacheDir });
        expect(await contentOf(rehearsal, served)).toEqual(await contentOf(database));
        await rehearsal.close();
      }
      await notes.upsert(recordsOf(round, 1, 2));
      await database.backup(backup, INCREMENTAL);
    }
  });

  test('refuses a place that holds anything else, and changes nothing there', async () => {
    const { database, notes, home, backup } = await backedUp();
    const [papers, stranger] = [join(scratchDirectory(), 'papers'), mock.location()];
    mkdirSync(papers);
    writeFileSync(join(papers, 'letter'), '');
    const theirs = await filled(stranger, mock.s3);
    await expectRefusal(database.backup(papers, INCREMENTAL), 'ALREADY_EXISTS', /holds no backup/);
    await expectRefusal(database.backup(stranger, INCREMENTAL), 'ALREADY_EXISTS', /another database/);
    await expectRefusal(database.backup(stranger), 'ALREADY_EXISTS', /not empty/);
    await expectRefusal(database.backup(home, INCREMENTAL), 'ALREADY_EXISTS', /itself/);
    expect(readdirSync(papers)).toEqual(['letter']);
    await theirs.notes.upsert(recordsOf(0, 1));
    await notes.delete(['id-0']);
    await database.rotateKey(NEW_KEY);
    await expectRefusal(database.backup(backup, INCREMENTAL), 'ALREADY_EXISTS', /another key/);
    expect((await contentAt(backup, mock.s3)).notes).toHaveLength(50);
  });

  test.each([
    ['a write', ({ notes }) => notes.upsert(recordsOf(50, 1))],
    ['a compaction', ({ notes }) => notes.compact()],
    ['a collection', ({ database }) => database.createCollection('third', SETTINGS)],
  ])('in the wrong direction is refused after %s, and fences nobody', async (_, change) => {
    const [home, backup] = [mock.location(), join(scratchDirectory(), 'backup')];
    const live = await filled(home, mock.s3);
    await live.database.backup(backup);
    await change(live);
    await expectRefusal((await openBucket(backup, mock.s3)).backup(home, INCREMENTAL), 'ALREADY_EXISTS', /lacks/);
    await live.notes.upsert(recordsOf(51, 1));
  });

  test.each([4097, 1])(
    'is refused, and leaves the earlier one, if the log is damaged %i bytes before its end',
    async (back) => {
      const { database, notes, home, backup } = await backedUp();
      const earlier = await contentOf(database);
      for (const first of [50, 51]) await notes.upsert(recordsOf(first, 1));
      const paths = readdirSync(home).map((name) => join(home, name));
      const log = paths.find((path) => path.endsWith('.log') && readFileSync(path).length > 0);
      const bytes = readFileSync(log);
      bytes[bytes.length - back] ^= 1;
      writeFileSync(log, bytes);
      await expectRefusal(database.backup(backup, INCREMENTAL), 'CORRUPT');
      expect(await contentAt(backup, mock.s3)).toEqual(earlier);
    },
  );

  test('does not build on one that has lost a file', async () => {
    const { database, backup } = await backedUp();
    rmSync(
      join(
        backup,
        readdirSync(backup).find((name) => name.endsWith('.snapshot')),
      ),
    );
    await expectRefusal(database.backup(backup, INCREMENTAL), 'CORRUPT', /has lost/);
  });

  test('checks its options, but only warns of what release 1.0 ignored', async () => {
    const { database, backup } = await backedUp();
    await expectRefusal(database.backup(backup, { incremental: 'yes' }), 'INVALID_ARGUMENT', /true or false/);
    await expectRefusal(database.backup(backup, { incremental: true, quick: true }), 'INVALID_ARGUMENT', /quick/);
    const warn = vi.spyOn(process, 'emitWarning').mockImplementationOnce(() => undefined);
    await database.backup(`${backup}-2`, { quick: true });
    expect(warn.mock.calls[0][0]).toMatch(/backup ignores/);
  });
});
