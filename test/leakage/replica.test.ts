import { expect, test } from 'vitest';
import * as replay from '../../src/database/replica/replay.js';
import { NO_BLOCK } from '../../src/oram/block-store.js';
import { untilCheckpoint } from '../replica/pair.js';
import { hostView } from './host.js';
import { wrap } from './leaks.js';
import { enter, heldIds, newIds, prepareWorlds, recordsOf, unevenRecordsOf, vectorOf } from './worlds.js';

const modes = ['graph', 'cells', 'packed'];
prepareWorlds(modes);

/** What the host sees of a replica alone. One world's writes change records, and the other's add some or miss. */
async function viewOf(mode: string, world: number) {
  const { root, notes, database, reopen } = await enter(
    mode,
    world,
    {},
    { pollMs: Number.POSITIVE_INFINITY, parameters: { leastLogBytes: 0 } },
  );
  const events = [];
  const onIo = (event) => events.push(event);
  const replica = await reopen({ readOnly: true, cacheDir: `${root}/replica`, onIo });
  const ids = [heldIds, newIds][world](6);
  const records = (mode === 'packed' ? unevenRecordsOf : recordsOf)(world, ids.slice(0, 2));
  const steps = [
    async () => expect(await notes.delete(ids.slice(2))).toBe([4, 0][world]),
    () => notes.upsert(records),
    () => notes.update([ids[0], ids[1 + world]].map((id) => ({ id, text: 'changed' }))),
    () => notes.configure({ filterFields: { user: 'keyword', other: 'keyword' } }),
    () => mode === 'graph' || untilCheckpoint(notes, () => notes.delete([ids[5]])),
    () => notes.deleteWhere({ $id: ids[world === 0 ? 0 : 4] }),
    () => notes.compact(),
  ];
  try {
    await replica.notes.count();
    for (const step of steps) {
      await step();
      await replica.database.refresh();
    }
    await replica.notes.search(vectorOf(world));
    expect(await replica.notes.count()).toBe(await notes.count());
  } finally {
    await replica.database.close();
    await database.close();
  }
  return hostView(events, root);
}

test.each(modes)('replicas of two %s collections that differ only in secrets look the same', async (mode) => {
  const [first, second] = [await viewOf(mode, 0), await viewOf(mode, 1)];
  const logs = new Set(first.vault.flatMap((line) => line.match(/\S+\.log/) ?? []));
  expect([logs.size, Object.keys(first.trees).length]).toEqual(mode === 'graph' ? [2, 6] : [3, 4]);
  expect(first).toEqual(second);
});

test('a replica that skipped the padding of a frame would be told apart', async () => {
  wrap(replay, 'writeBlocks', (write, serving, changes) =>
    write(serving, { groups: changes.groups.map(withoutPadding) }),
  );
  expect(await viewOf('cells', 0)).not.toEqual(await viewOf('cells', 1));
});

function withoutPadding(group) {
  const kept = [...group.slots.keys()].filter((row) => group.slots[row] !== NO_BLOCK);
  const rows = Buffer.concat(kept.map((row) => group.rows.subarray(row * group.width, (row + 1) * group.width)));
  return { ...group, slots: Uint32Array.from(kept, (row) => group.slots[row]), rows };
}
