import { setImmediate as nextTurn } from 'node:timers/promises';
import { beforeEach, expect } from 'vitest';
import { Job } from '../../src/database/engine/job.js';
import { Throttle } from '../../src/database/engine/throttle.js';
import * as leaks from './leaks.js';
import { testPairs } from './pairs.js';
import { heldIds, newIds, prepareWorlds, range, SETTINGS, STORAGE, unevenRecordsOf } from './worlds.js';

// The clock decides how a job's requests interleave with those of other calls. So here each job is held at its start
// until the writes that it has to catch up with are done. All that its pace is computed from is added to the trace.
const modes = ['packed'];
prepareWorlds(modes);

let held: { gate: Promise<void>; events: object[] };

beforeEach(() => {
  leaks.wrap(Job.prototype, 'work', (work) => held.gate.then(work));
  leaks.wrap(Throttle.prototype, 'delayFor', (_, share) => {
    held.events.push({ op: 'hold back', file: 'pace', offset: share, length: 0 });
    return 0;
  });
  leaks.wrap(Throttle.prototype, 'reach', (reach, done) => {
    held.events.push({ op: 'reach', file: 'pace', offset: done, length: 0 });
    reach(done);
  });
});

/** One world's writes change records, and the other's change nothing. */
async function writeMeanwhile(collection, world) {
  const ids = [heldIds, newIds][world](3);
  await collection.upsert(unevenRecordsOf(world, [1]));
  await collection.update(ids.map((id) => ({ id, text: 'changed' })));
  expect(await collection.delete(ids)).toBe([3, 0][world]);
}

/** `start` returns the collection once the job has begun, and the call that ends with the job if there is one. */
function during(task, start) {
  return async (place) => {
    let open: () => void;
    const gate = new Promise<void>((resolve) => {
      open = resolve;
    });
    held = { gate, events: place.events };
    try {
      const { collection = place.notes, ended } = (await start(place)) ?? {};
      await writeMeanwhile(collection, place.world);
      const { background } = await collection.info();
      open();
      await ended;
      while ((await collection.info()).background) await nextTurn();
      expect(background?.task).toBe(task);
    } finally {
      open();
    }
  };
}

testPairs(
  [
    {
      name: 'checkpoints after deletions that hit and deletions that miss',
      leak: leaks.checkpointingByDeadRows,
      run: during('checkpoint', async ({ notes, world }) => {
        for (let id = 2; !(await notes.info()).background; id += 3) await notes.delete([world === 0 ? id : 1000]);
      }),
    },
    {
      name: 'training afresh, over two data sets',
      leak: leaks.catchingUpWithoutPadding,
      parameters: { leastLogBytes: 2 ** 22 },
      run: during('training', async ({ database, world }) => {
        const collection = await database.createCollection('fixed', { ...SETTINGS, ...STORAGE.packed, capacity: 512 });
        await collection.import(unevenRecordsOf(world, range(80)));
        for (const first of range(10, 0, 8)) await collection.upsert(unevenRecordsOf(world, range(8, world * first)));
        return { collection };
      }),
    },
    {
      name: 'growth of collections that pass their rung at different writes',
      leak: leaks.growingAtTheExactCount,
      parameters: { leastLogBytes: 2 ** 22, headroomFloor: 64 },
      run: during('growth', async ({ database, world }) => {
        const collection = await database.createCollection('grown', { ...SETTINGS, ...STORAGE.packed });
        await collection.import(unevenRecordsOf(0, range(126)));
        for (const id of range(12, 120 + 6 * world)) await collection.upsert(unevenRecordsOf(world, [id]));
        return { collection };
      }),
    },
    {
      name: 'compactions of two data sets',
      leak: leaks.pacingByLiveRecords,
      run: during('compact', ({ notes }) => ({ ended: notes.compact() })),
    },
    {
      name: 'changes of the index, over two data sets',
      leak: leaks.catchingUpWithoutPadding,
      run: during('configure', ({ notes }) => ({ ended: notes.configure({ index: 'graph' }) })),
    },
  ].map((pair) => ({ ...pair, modes, parameters: { quickBytes: 0, leastLogBytes: 80_000, ...pair.parameters } })),
);
