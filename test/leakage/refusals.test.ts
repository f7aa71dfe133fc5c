// Refusals that depend on what is stored.
import { expect, test } from 'vitest';
import { openRounds } from '../../src/clock/costs.js';
import { SimulatedDisk } from '../durability/simulated-disk.js';
import { HOME, openOn, recordsOf, SETTINGS } from '../durability/world.js';
import { expectRefusal, seededRandom } from '../support/fixtures.js';
import { smallViews } from './small-pairs.js';

const BY_TEXT = { f: { $contains: 'f' } };

/** In world 1, memory holds only the hash of a string. */
async function withString(database, world, count = 1) {
  const notes = await database.createCollection('notes', { ...SETTINGS, maxRecordBytes: 400, autoFilter: true });
  await notes.import(recordsOf(0, count).map((one) => ({ ...one, metadata: { f: 'f'.repeat([3, 300][world]) } })));
  return notes;
}

test.each([
  ['keyword', 'INVALID_ARGUMENT'],
  ['tags', 'TOO_LARGE'],
])('a list that a new %s field cannot take does not show where it lies', async (type, code) => {
  const [first, second] = await smallViews(async ({ world, open }) => {
    const database = await open();
    const notes = await database.createCollection('notes', { ...SETTINGS, maxRecordBytes: 2 ** 15, capacity: 100 });
    const records = recordsOf(0, 100);
    Object.assign(records[[0, 99][world]].metadata, { labels: [1, 2, 3] });
    await notes.upsert(records);
    await expectRefusal(notes.configure({ filterFields: { labels: type }, maxTags: 2 }), code, /labels/);
    await database.close();
  });
  expect(first).toEqual(second);
});

test('a filter with a mistake is refused alike, whether or not an earlier part has met a long string', async () => {
  const [first, second] = await smallViews(async ({ world, open }) => {
    const database = await open();
    const notes = await withString(database, world);
    await expectRefusal(notes.deleteWhere({ $or: [BY_TEXT, { group: 'no number' }] }), 'INVALID_ARGUMENT');
    await database.close();
  });
  expect(first).toEqual(second);
});

test('paced timing allows a search that meets a long string as long as one that is answered', async () => {
  const allowed = [0, 0];
  await smallViews(async ({ world, open }) => {
    const database = await open();
    const notes = await withString(database, world);
    await notes.count();
    const round = {
      extend(ticks) {
        allowed[world] += ticks;
      },
    };
    openRounds.add(round);
    const [{ status }] = await Promise.allSettled([notes.search([1, 0, 0, 0], { filter: BY_TEXT })]);
    openRounds.delete(round);
    expect(status).toBe(['fulfilled', 'rejected'][world]);
    await database.close();
  });
  expect(allowed[0]).toBeGreaterThan(0);
  expect(allowed[1]).toBe(allowed[0]);
});

test('the host cannot turn such a refusal into a wrong answer by damaging a tree', async () => {
  const [disk, notices] = [new SimulatedDisk(seededRandom(1)), []];
  const database = await openOn(disk, { onNotice: ({ code }) => notices.push(code) });
  const notes = await withString(database, 1, 40);
  const tree = disk.files(HOME).find((path) => path.endsWith('.record'));
  disk.replace(tree, Buffer.alloc(disk.contents(tree).length));
  await expectRefusal(notes.list({ filter: { $not: BY_TEXT }, limit: 5 }), 'INVALID_ARGUMENT', /autoFilter.text/);
  expect(notices).toContain('CACHE_DISCARDED');
  await database.close();
});
