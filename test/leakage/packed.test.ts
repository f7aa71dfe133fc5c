import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { exported } from '../support/modes.js';
import * as leaks from './leaks.js';
import { testPairs } from './pairs.js';
import { heldIds, newIds, prepareWorlds, range, SETTINGS, STORAGE, unevenRecordsOf, vectorOf } from './worlds.js';

// The two worlds' records differ in length, and so in their pages and tails. Only the rungs agree.
const modes = ['packed'];
prepareWorlds(modes);

/** Short records in one world. In the other, each has a tail. */
function shortOrLong(world, ids) {
  return unevenRecordsOf(1, range(8 * ids.length))
    .sort((left, right) => right.text.length - left.text.length)
    .slice(0, ids.length)
    .map((record, index, [longest]) => ({ ...record, id: ids[index], text: world === 0 ? 'a' : longest.text }));
}

testPairs(
  [
    {
      name: 'reads of records on many pages, and of one record with a tail',
      leak: leaks.readingEachPageOnce,
      async run({ notes, world }) {
        await notes.search(vectorOf(world));
        expect((await notes.get(world === 0 ? heldIds(6) : Array(6).fill(7))).filter(Boolean)).toHaveLength(6);
      },
    },
    {
      name: 'upserts of records that share a page, and of records with tails',
      leak: leaks.unpaddedTails,
      run: ({ notes, world }) => notes.upsert(shortOrLong(world, [newIds, heldIds][world](5))),
    },
    {
      name: 'updates that shorten records, and updates that give them tails',
      leak: leaks.unpaddedTails,
      run: ({ notes, world }) => notes.update(shortOrLong(world, heldIds(5)).map(({ id, text }) => ({ id, text }))),
    },
    {
      name: 'a batch larger than the headroom, over two data sets',
      leak: leaks.skippingPadding,
      run: ({ notes, world }) => notes.upsert(unevenRecordsOf(world, heldIds(40))),
    },
    { name: 'the seals of few tails and of many', leak: leaks.unpaddedTailsInSeal, run: ({ notes }) => notes.count() },
    {
      name: 'two data sets through import, compaction and recovery',
      leak: leaks.sizingToPagesInUse,
      async run({ database, world, directory, reopen }) {
        const fresh = await database.createCollection('fresh', { ...SETTINGS, ...STORAGE.packed });
        await fresh.import(unevenRecordsOf(world, range(200)));
        await fresh.delete([newIds, heldIds][world](10));
        await fresh.compact();
        await fresh.upsert(shortOrLong(world, [3]));
        await database.close();
        rmSync(join(directory, 'cache'), { recursive: true });
        const recovered = await reopen();
        expect(await (await recovered.database.collection('fresh')).count()).toBe([200, 190][world]);
        await recovered.database.close();
      },
    },
    {
      name: 'exports of two data sets, with memory for a third of their pages',
      leak: leaks.joiningOnlyWhereRecordsLie,
      options: { workMemory: 64_000 },
      async run({ notes, world }) {
        expect(await exported(notes)).toHaveLength([250, 210][world]);
      },
    },
  ].map((pair) => ({ ...pair, modes })),
);
