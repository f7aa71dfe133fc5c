import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { expectRefusal } from '../support/fixtures.js';
import * as leaks from './leaks.js';
import { testPairs } from './pairs.js';
import { heldIds, newIds, prepareWorlds, range, recordsOf, SETTINGS, STORAGE, vectorOf } from './worlds.js';

prepareWorlds();

const importOfForty = {
  leak: leaks.readingInputOnlyWhereItLands,
  leakModes: ['small'],
  async run({ notes, world }) {
    await notes.import(recordsOf(world, world === 0 ? range(40, 210) : newIds(40)));
    expect(await notes.count()).toBe(250);
  },
};

const passOverOldSnapshot = { leak: leaks.sizingToLiveCount, leakNeedsCompaction: true };

testPairs([
  {
    name: 'two data sets through import, growth, compaction, close and recovery',
    leak: leaks.sizingToLiveCount,
    modes: ['graph', 'cells'],
    async run({ database, mode, world, directory, reopen }) {
      const grown = await database.createCollection('grown', { ...SETTINGS, ...STORAGE[mode] });
      await grown.import(recordsOf(world, range(60)));
      expect((await grown.info()).mode).toBe('small');
      // The live counts differ, but reach the same rung of the capacity ladder.
      await grown.import(recordsOf(world, range(150, [60, 0][world])));
      expect((await grown.info()).mode).toBe('graph');
      await grown.delete([newIds, heldIds][world](10));
      await grown.compact();
      await grown.upsert(recordsOf(world, [3]));
      await database.close();
      rmSync(join(directory, 'cache'), { recursive: true });
      const recovered = await reopen();
      expect(await (await recovered.database.collection('grown')).count()).toBe([210, 140][world]);
      await recovered.database.close();
    },
  },
  { name: 'imports into a run of free slots and into scattered ones', ...importOfForty },
  {
    name: 'the same imports, with memory for a third of their records',
    ...importOfForty,
    modes: ['small'],
    options: { workMemory: 32_000 },
  },
  {
    name: 'an import that is FULL and one that fits',
    leak: leaks.refusingAtOnce,
    modes: ['small'],
    async run({ notes, world }) {
      const work = notes.import(recordsOf(world, newIds(40)));
      await (world === 0 ? expectRefusal(work, 'FULL') : work);
    },
  },
  {
    name: 'new settings over two data sets',
    leak: leaks.sizingToLiveCount,
    run: ({ notes }) => notes.configure({ maxRecordBytes: 960, filterFields: { user: 'tags' } }),
  },
  {
    name: 'settings that the first record does not fit, and that the last does not',
    leak: leaks.stoppingAtFirstLongRecord,
    modes: ['small'],
    async run({ database, world }) {
      const wide = await database.createCollection('wide', { ...SETTINGS, maxRecordBytes: 2 ** 15, capacity: 100 });
      const records = recordsOf(world, range(100), 2);
      records[[0, 99][world]].text = 'x'.repeat(2000);
      await wide.upsert(records);
      await expectRefusal(wide.configure({ maxRecordBytes: 1000 }), 'TOO_LARGE');
    },
  },
  {
    name: 'new keys over two data sets',
    leak: leaks.sizingToLiveCount,
    async run({ database, notes, world }) {
      await notes.count();
      await database.rotateKey(new Uint8Array(32).fill(world));
    },
  },
  {
    name: 'backups of two data sets',
    ...passOverOldSnapshot,
    run: ({ database, root }) => database.backup(join(root, 'backup')),
  },
  {
    name: 'exports and verifications of two data sets',
    ...passOverOldSnapshot,
    async run({ notes, world }) {
      let exported = 0;
      for await (const _record of notes.export()) exported++;
      expect([exported, (await notes.verify()).records]).toEqual(Array(2).fill([250, 210][world]));
    },
  },
  {
    name: 'the seals that two workloads leave',
    leak: leaks.unpaddedStash,
    modes: ['graph', 'cells'],
    run: ({ notes, world }) => notes.search(vectorOf(world), { filter: { user: ['ann', 'nobody'][world] } }),
  },
  {
    name: 'collections with short names and properties and with long ones, made, changed and dropped',
    leak: leaks.unpaddedManifest,
    modes: ['small'],
    async run({ database, world }) {
      // Names sort one way in one world and the other way in the other. Properties are padded in steps of 192 bytes.
      const names = range(8).map((index) => (world === 0 ? `${index}` : `${9 - index}`.padEnd(255, 'n')));
      const properties = { note: 'p'.repeat(world * 180) };
      for (const name of names) await database.createCollection(name, { dimensions: 2, properties });
      await (await database.collection(names[0])).configure({ properties: { note: 'q'.repeat(world * 170) } });
      await database.dropCollection(names[1]);
      await database.rotateKey(new Uint8Array(32));
    },
  },
]);
