import { expect } from 'vitest';
import { expectRefusal } from '../support/fixtures.js';
import * as leaks from './leaks.js';
import { testPairs } from './pairs.js';
import { heldIds, newIds, prepareWorlds, recordsOf } from './worlds.js';

prepareWorlds();

/** World 0 has room for 6 more records, and world 1 for 46. A graph's log takes up to 22, and more need a new snapshot. */
function overfilling(count: number, snapshots: number) {
  return async ({ notes, world, events }) => {
    const write = notes.upsert(recordsOf(world, newIds(count)));
    await (world === 0 ? expectRefusal(write, 'FULL') : write);
    const created = events.filter(({ op, file }) => op === 'create' && file.endsWith('.snapshot'));
    if (world === 1) expect(created).toHaveLength(snapshots);
  };
}

testPairs([
  {
    name: 'upserts of new ids and of old ones',
    leak: leaks.deletingOldRecordsFirst,
    async run({ notes, world }) {
      await notes.upsert(recordsOf(world, [newIds, heldIds][world](2)));
      expect(await notes.count()).toBe([252, 210][world]);
    },
  },
  {
    name: 'upserts of short text and of long',
    leak: leaks.compressingFrames,
    run: ({ notes, world }) => notes.upsert(recordsOf(world, newIds(4))),
  },
  {
    name: 'a batch of many ids and of one id repeated',
    leak: leaks.droppingRepeatsBeforeCounting,
    run: ({ notes, world }) => notes.upsert(recordsOf(world, world === 0 ? newIds(4) : [7, 7, 7, 7])),
  },
  {
    name: 'updates that hit and updates that miss',
    leak: leaks.skippingIdleCommits,
    async run({ notes, world }) {
      const updates = [heldIds, newIds][world](4).map((id) => ({ id, text: 'changed' }));
      expect(await notes.update(updates)).toBe([4, 0][world]);
    },
  },
  {
    name: 'new vectors for records that exist and for some that do not',
    leak: leaks.droppingUnwantedRows,
    async run({ notes, world }) {
      const updates = recordsOf(world, [heldIds, newIds][world](4)).map(({ id, vector }) => ({ id, vector }));
      expect(await notes.update(updates)).toBe([4, 0][world]);
    },
  },
  {
    name: 'calls that share a frame, on many ids of which some are refused, and on one id',
    leak: leaks.droppingSupersededRows,
    async run({ notes, world }) {
      const records = recordsOf(world, world === 0 ? newIds(9) : Array(9).fill(1));
      const results = await Promise.allSettled(records.map((record) => notes.upsert([record])));
      expect(results.filter(({ reason }) => reason?.code === 'FULL')).toHaveLength([3, 0][world]);
    },
  },
  {
    name: 'an update that fits and one that is TOO_LARGE for what is stored',
    leak: leaks.skippingIdleCommits,
    async run({ notes, world }) {
      const update = notes.update([{ id: 1, metadata: { note: 'x'.repeat(200) } }]);
      await (world === 0 ? update : expectRefusal(update, 'TOO_LARGE'));
    },
  },
  {
    name: 'deletes that hit, and repeated ones that miss',
    leak: leaks.skippingIdleCommits,
    async run({ notes, world }) {
      expect(await notes.delete(world === 0 ? heldIds(30) : Array(30).fill(1000))).toBe([30, 0][world]);
    },
  },
  {
    name: 'deleting all and deleting none by a filter, and the search after it',
    leak: leaks.skippingIdleCommits,
    async run({ notes, world }) {
      expect(await notes.deleteWhere({ user: ['ann', 'nobody'][world] })).toBe([250, 0][world]);
      expect(await notes.search(recordsOf(0, [1])[0].vector)).toHaveLength([0, 10][world]);
    },
  },
  {
    name: 'writes of all three parts, with much to remove and with nothing',
    leak: leaks.compressingFrames,
    async run({ notes, world }) {
      const ids = [heldIds, newIds][world](4);
      const batch = { deleteWhere: { user: ['ann', 'nobody'][world] }, delete: ids, upsert: recordsOf(world, ids) };
      expect(await notes.write(batch)).toEqual({ deleted: [250, 0][world] });
    },
  },
  { name: 'a write to the log that is FULL and one that fits', leak: leaks.refusingAtOnce, run: overfilling(7, 0) },
  {
    name: 'a rewrite that is FULL and one that fits',
    leak: leaks.refusingAtOnce,
    modes: ['graph'],
    run: overfilling(30, 1),
  },
  {
    name: 'the same, where slots are used again',
    leak: leaks.refusingAtOnce,
    modes: ['cells', 'small'],
    run: overfilling(30, 0),
  },
]);
