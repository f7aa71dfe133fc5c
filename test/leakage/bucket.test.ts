import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { memoryAnchor } from '../../src/vault/anchor.js';
import { startS3Mock } from '../support/s3-mock.js';
import { openBucket } from '../vault/bucket/contract.js';
import { hostView } from './host.js';
import { compressingFrames, skippingIdleCommits } from './leaks.js';
import { enter, heldIds, newIds, prepareWorlds, range, recordsOf, vectorOf } from './worlds.js';

const TREES = { headroomFloor: 16, bucketBlocks: 32, cachedLevels: 1, smallLimit: 64 };

const mock = await startS3Mock();
afterAll(() => mock.stop());
prepareWorlds(['cells']);

const WORKLOADS = {
  async 'writes, searches and a reopening'({ notes, world, reopen }) {
    await notes.upsert(recordsOf(world, world === 0 ? heldIds(3) : newIds(3)));
    expect(await notes.delete(world === 0 ? newIds(2) : heldIds(2))).toBe(2 * world);
    await notes.search(vectorOf(world), { k: 3 });
    expect(await (await reopen()).count()).toBe([250, 211][world]);
  },
  async 'a log that is long enough for a bundle'({ notes, world, reopen, events }) {
    for (const id of range(66, 1, 2)) await notes.delete([world === 0 ? 5000 : id]);
    await (await reopen()).verify();
    expect(events.some(({ op, file }) => op === 'read' && file.includes('-from-'))).toBe(true);
  },
  async 'incremental backups around a write and a compaction'({ notes, database, world, root, location }) {
    const backUp = async () => {
      for (const place of [`${location}/backup`, join(root, 'backup')])
        await database.backup(place, { incremental: true });
    };
    await backUp();
    await notes.upsert(recordsOf(world, world === 0 ? heldIds(3) : newIds(3)));
    await backUp();
    await notes.compact();
    await backUp();
  },
};

/** What Onyx reports, in order; and what the store itself was asked, which may arrive in any order within a round. */
async function viewOf(workload, world) {
  const { database: original, root } = await enter('cells', world);
  const [location, events] = [mock.location(), []];
  await original.backup(`${location}/db`, { s3: mock.s3 });
  await original.close();
  mock.requests.length = 0;
  const options = { anchor: memoryAnchor(), cacheDir: join(root, 'trees'), onIo: (event) => events.push(event) };
  const place = { world, root, location, events };
  place.reopen = async () => {
    await place.database?.close();
    place.database = await openBucket(`${location}/db`, mock.s3, options, TREES);
    return place.database.collection('notes');
  };
  place.notes = await place.reopen();
  await workload(place);
  await place.database.close();
  const token = location.split('/').at(-1);
  const unplaced = events.map((event) =>
    event.file.startsWith('s3:') ? { ...event, file: event.file.replace(token, '') } : event,
  );
  const asked = mock.requests.map((line) => line.replaceAll(token, '').replace(/[0-9a-f]{16}/g, '#')).sort();
  return { ...hostView(unplaced, root), asked };
}

describe('in a bucket', () => {
  test.each(Object.keys(WORKLOADS))('%s look the same', async (name) => {
    const first = await viewOf(WORKLOADS[name], 0);
    expect(first.asked.length).toBeGreaterThan(20);
    expect(await viewOf(WORKLOADS[name], 1)).toEqual(first);
  });

  test.each([compressingFrames, skippingIdleCommits])('the store tells the worlds apart under %o', async (leak) => {
    leak();
    const [workload] = Object.values(WORKLOADS);
    expect((await viewOf(workload, 1)).asked).not.toEqual((await viewOf(workload, 0)).asked);
  });
});
