import { expect, test } from 'vitest';
import { expectRefusal } from '../support/fixtures.js';
import { SimulatedDisk } from './simulated-disk.js';
import {
  BACKUP,
  contentOf,
  digestOf,
  furnishedDisk,
  HOME,
  imageOf,
  openOn,
  outcomeOf,
  recordsOf,
  restoreImage,
  SETTINGS,
  served,
  withDatabase,
} from './world.js';

const furnished = await furnishedDisk();

const upsert = async (database, first = 200) => (await database.collection('small')).upsert(recordsOf(first, 1));
const compact = async (database) => (await database.collection('small')).compact();
const CHANGES = {
  'an upsert': upsert,
  'a compaction': compact,
  'a new collection': (database) => database.createCollection('third', SETTINGS),
  'a dropped collection': (database) => database.dropCollection('graph'),
};

/** Whether reading the graph collection builds new trees rather than taking up the sealed ones. */
async function loads(disk, options) {
  let loaded = false;
  const onIo = ({ op, file }) => {
    loaded ||= op === 'create' && file.endsWith('.traversal');
  };
  await served(await (await openOn(disk, { ...options, onIo })).collection('graph'));
  return loaded;
}

test.each(Object.keys(CHANGES))('a vault from before %s is ROLLED_BACK, after a close or a crash', async (name) => {
  const disk = furnished.afterKill();
  const old = imageOf(disk);
  const database = await openOn(disk);
  await CHANGES[name](database);
  const crashed = disk.afterPowerCut();
  await database.close();
  for (const later of [crashed, disk]) {
    restoreImage(later, old);
    await expectRefusal(withDatabase(later, {}, contentOf), 'ROLLED_BACK', /acceptRollback/);
    expect(digestOf(imageOf(later))).toEqual(digestOf(old));
    const forgetful = { anchor: new SimulatedDisk().anchor };
    expect((await withDatabase(later, forgetful, contentOf)).small).toHaveLength(8);
  }
});

test('an acknowledged last frame cannot pass for a torn one', async () => {
  const disk = furnished.afterKill();
  await upsert(await openOn(disk));
  const crashed = disk.afterPowerCut();
  const path = crashed.files(HOME).find((name) => name.endsWith('.log'));
  const damaged = crashed.contents(path).subarray(0, -1);
  crashed.replace(path, damaged);
  await expectRefusal(withDatabase(crashed, {}, contentOf), 'CORRUPT');
  expect(crashed.contents(path).equals(damaged)).toBe(true);
});

test('an emptied directory does not pass for a new database', async () => {
  const disk = furnished.afterKill();
  restoreImage(disk, new Map());
  await expectRefusal(openOn(disk), 'ROLLED_BACK');
});

test('a seal is honoured once, and only on the word of the anchor or of trustCache', async () => {
  const unaware = () => new SimulatedDisk().anchor;
  expect(await loads(furnished.afterKill(), { anchor: unaware() })).toBe(true);
  expect(await loads(furnished.afterKill(), { anchor: unaware(), trustCache: true })).toBe(false);

  const disk = furnished.afterKill();
  const sealed = imageOf(disk);
  expect(await loads(disk)).toBe(false);
  const replayed = disk.afterKill();
  for (const [path, bytes] of sealed) if (path.includes('/cache/')) replayed.replace(path, bytes);
  expect(await loads(replayed.afterKill())).toBe(true);
  expect(await loads(replayed.afterKill(), { trustCache: true })).toBe(true);
  restoreImage(replayed, sealed);
  await expectRefusal(loads(replayed.afterKill()), 'ROLLED_BACK');
  expect(await loads(replayed.afterKill(), { acceptRollback: true })).toBe(true);
});

test('a seal whose use cannot be committed is not used', async () => {
  const disk = furnished.afterKill();
  disk.onRequest = (op, path) => op === 'write' && path.endsWith('.log');
  expect(await loads(disk)).toBe(true);
});

test.each(Object.keys(CHANGES))('after a restore, a history abandoned with %s is refused', async (name) => {
  const disk = furnished.afterKill();
  const database = await openOn(disk);
  await database.backup(BACKUP);
  const backedUp = await contentOf(database);
  await upsert(database, 300);
  // The last commit reaches the disk but not the anchor, which makes it the highest that can be abandoned.
  disk.onRequest = (op) => op === 'anchor-swap';
  await expectRefusal(CHANGES[name](database), 'IO');
  const later = disk.afterKill();
  const abandoned = imageOf(later);

  restoreImage(later, imageOf(later, BACKUP));
  await expectRefusal(openOn(later), 'ROLLED_BACK');
  await (await openOn(later, { acceptRollback: true })).close();
  expect(await withDatabase(later.afterKill(), {}, contentOf)).toEqual(backedUp);

  const mixed = later.afterKill();
  for (const [path, bytes] of abandoned) if (path.endsWith('.log')) mixed.replace(path, bytes);
  expect((await outcomeOf(withDatabase(mixed, {}, contentOf))).error?.code).toMatch(/CORRUPT|ROLLED_BACK/);
  restoreImage(later, abandoned);
  await expectRefusal(openOn(later), 'ROLLED_BACK');
});

test('of two copies that share an anchor, only the first to commit goes on', async () => {
  const [one, two] = [furnished.afterKill(), furnished.afterKill()];
  const [first, second] = [await openOn(one), await openOn(two, { anchor: one.anchor })];
  for (const database of [first, second]) await contentOf(database);
  await upsert(first);
  await expectRefusal(upsert(second), 'ROLLED_BACK', /Another copy/);
  await expectRefusal(upsert(second), 'IO', /Reopen/);
});

test("a rewrite by a second copy is refused, and does not undo the first copy's writes", async () => {
  const [first, second] = [furnished.afterKill(), furnished.afterKill()];
  const [one, other] = [await openOn(first), await openOn(second, { anchor: first.anchor })];
  await (await other.collection('small')).count();
  await upsert(one);
  await expectRefusal(compact(other), 'ROLLED_BACK', /Another copy/);
  await upsert(one, 201);
  const expected = await contentOf(one);
  expect(await withDatabase(first.afterKill(), {}, contentOf)).toEqual(expected);
});

test('a switch that the host has withheld cannot undo a later write, even if its job had caught up with others', async () => {
  const disk = furnished.afterKill();
  let before: SimulatedDisk;
  let withheld: ReturnType<typeof imageOf>;
  disk.onRequest = (op, path) => {
    if (op === 'write' && path.endsWith('manifest-a')) before ??= disk.afterKill();
    if (op === 'anchor-swap' && path.endsWith('/manifest')) withheld ??= imageOf(disk);
    return false;
  };
  await withDatabase(disk, { parameters: { quickBytes: 0 } }, async (database) => {
    const small = await database.collection('small');
    await Promise.all([small.compact(), small.upsert(recordsOf(200, 1))]);
  });
  const shownAtOnce = before.afterKill();
  restoreImage(shownAtOnce, withheld);
  expect((await withDatabase(shownAtOnce, {}, contentOf)).small).toHaveLength(9);

  await upsert(await openOn(before), 300);
  const shownLater = before.afterKill();
  restoreImage(shownLater, withheld);
  await expectRefusal(withDatabase(shownLater, {}, contentOf), 'ROLLED_BACK');
});
