// Backups between directories and buckets, on any store.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { memoryAnchor } from '../../../src/vault/anchor.js';
import { contentOf, outcomeOf, recordsOf, SEED, SETTINGS, sampleOf, served } from '../../durability/world.js';
import { expectRefusal, scratchDirectory, seededRandom } from '../../support/fixtures.js';
import { openBucket, proxied } from './contract.js';

const INCREMENTAL = { incremental: true };

export async function filled(location, s3, options = {}, parameters = {}) {
  const database = await openBucket(location, s3, options, parameters);
  const [notes, other] = [
    await database.createCollection('notes', SETTINGS),
    await database.createCollection('other', SETTINGS),
  ];
  await notes.import(recordsOf(0, 50));
  await notes.upsert(recordsOf(0, 1, 1));
  return { database, notes, other };
}

/** Opens it under an anchor of its own, and checks every byte. */
export async function contentAt(location, s3) {
  const database = await openBucket(location, s3, { create: false, anchor: memoryAnchor() });
  await contentOf(database, (collection) => collection.verify());
  return contentOf(database).finally(() => database.close());
}

/** `points` is how many of a backup's requests are tried as the last that gets through. */
export function testBackups(serverOf, { points }) {
  const placeOf = (kind) => (kind === 'bucket' ? serverOf().location() : join(scratchDirectory(), 'vault'));

  describe('an incremental backup', () => {
    test.each([
      ['directory', 'bucket'],
      ['bucket', 'directory'],
    ])('of a %s to a %s copies only what is new, and restores', async (source, target) => {
      const [{ s3 }, backup, anchor] = [serverOf(), placeOf(target), memoryAnchor()];
      const written = [];
      const onIo = ({ op, file, length }) => op === 'write' && file.startsWith(backup) && written.push([file, length]);
      const { database, notes, other } = await filled(placeOf(source), s3, { anchor, onIo });
      await database.backup(backup);
      await notes.upsert(recordsOf(50, 1));
      written.length = 0;
      await database.backup(backup, INCREMENTAL);
      expect(
        written
          .filter(([file]) => !/manifest|writer|unfinished/.test(file))
          .map(([, length]) => length)
          .filter(Boolean),
      ).toEqual([4096]);
      await other.upsert(recordsOf(0, 2));
      await notes.compact();
      await database.backup(backup, INCREMENTAL);
      const content = await contentOf(database);
      await notes.delete(['id-1']);
      await database.close();

      const [home, copy] = [placeOf(source), await openBucket(backup, s3, { create: false })];
      await copy.backup(home);
      await expectRefusal(openBucket(home, s3, { anchor }), 'ROLLED_BACK');
      const restored = await openBucket(home, s3, { anchor, acceptRollback: true });
      expect(await contentOf(restored, served)).toEqual(content);
      await copy.close();
      await (await restored.collection('notes')).upsert(recordsOf(60, 1));
      await restored.backup(backup, INCREMENTAL);
      expect(await contentAt(backup, s3)).toEqual(await contentOf(restored));
    });

    test('to a bucket that is interrupted leaves the earlier one or the new, and the next one finishes', async () => {
      const [{ s3 }, proxy] = [serverOf(), await proxied(serverOf(), { retrySeconds: 0 })];
      const { database, notes, other } = await filled(placeOf('directory'), s3);
      const [earlier, template] = [await contentOf(database), placeOf('directory')];
      await database.backup(template);
      await notes.upsert(recordsOf(50, 1));
      await other.import(recordsOf(0, 30));
      const [later, copy] = [await contentOf(database), await openBucket(template, s3)];
      async function interruptedAt(point) {
        const backup = placeOf('bucket');
        await copy.backup(backup);
        let requests = 0;
        proxy.onRequest = () => (requests++ < point ? undefined : requests === point + 1 ? 'lose reply' : 'drop');
        const { error } = await outcomeOf(database.backup(backup, { ...INCREMENTAL, s3: proxy.s3 }));
        if (point % 2 === 0)
          expect(error ? [earlier, later] : [later], `at ${point}`).toContainEqual(await contentAt(backup, s3));
        await database.backup(backup, INCREMENTAL);
        expect(await contentAt(backup, s3), `at ${point}`).toEqual(later);
        return requests;
      }
      const all = Array(await interruptedAt(Number.POSITIVE_INFINITY)).keys();
      for (const point of sampleOf(all, points, seededRandom(SEED))) await interruptedAt(point);
    });
  });
}
