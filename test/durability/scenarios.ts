import { expect } from 'vitest';
import { KEY } from '../support/fixtures.js';
import { SimulatedDisk } from './simulated-disk.js';
import {
  BACKUP,
  contentOf,
  HOME,
  imageOf,
  NEW_KEY,
  openOn,
  outcomeOf,
  plainRecords,
  recordsOf,
  restoreImage,
  SETTINGS,
  served,
  withDatabase,
} from './world.js';

// A scenario runs `act` on a copy of the furnished disk, which `arrange` may change first. `after` says what the content
// then is. One that is `cold` opens the database itself; one that `needsRoom` cannot be reopened on a full disk.

export function upserted(records, added) {
  return plainRecords([...records.filter(({ id }) => !added.some((record) => record.id === id)), ...added]);
}

export function onCollection(name, call, change = (records) => records) {
  return {
    act: async ({ database }) => call(await database.collection(name)),
    after: (content) => ({ ...content, [name]: change(content[name]) }),
  };
}

export function adding(name, method, added) {
  return onCollection(
    name,
    (collection) => collection[method](added),
    (records) => upserted(records, added),
  );
}

function forBothKinds(name) {
  const keeping = (test) => (records) => records.filter(test);
  const replacement = recordsOf(5, 2, 7);
  return {
    [`upsert (${name})`]: adding(name, 'upsert', recordsOf(1, 3, 2)),
    [`import (${name})`]: adding(name, 'import', recordsOf(1, 6, 3)),
    [`delete (${name})`]: onCollection(
      name,
      (collection) => collection.delete(['id-1', 'absent']),
      keeping(({ id }) => id !== 'id-1'),
    ),
    [`update (${name})`]: onCollection(
      name,
      (collection) => collection.update([{ id: 'id-4', text: 'new' }]),
      (records) => records.map((record) => (record.id === 'id-4' ? { ...record, text: 'new' } : record)),
    ),
    [`write (${name})`]: onCollection(
      name,
      (collection) => collection.write({ deleteWhere: { group: 1 }, upsert: replacement }),
      (records) => upserted(keeping(({ metadata }) => metadata.group !== 1)(records), replacement),
    ),
    [`compaction (${name})`]: onCollection(name, (collection) => collection.compact()),
  };
}

async function openAndRead(session, options) {
  session.database = await openOn(session.disk, options);
  await contentOf(session.database, served);
}

/** The disk of a process that was killed with a frame half written and the manifest's second copy torn. */
async function crashed(disk) {
  const database = await openOn(disk);
  await contentOf(database, served);
  const killed = disk.afterKill();
  for (const path of killed.files(HOME).filter((name) => name.endsWith('.log'))) {
    const log = killed.find(path);
    log.change({ offset: log.bytes.length, bytes: disk.random.bytes(5000) });
  }
  killed.find(`${HOME}/manifest-b`).change({ offset: 512, bytes: Buffer.alloc(512) });
  killed.replace(`${HOME}/${'0'.repeat(16)}-${'0'.repeat(16)}.snapshot`, Buffer.alloc(100));
  return killed;
}

async function restored(disk) {
  const image = imageOf(disk);
  await withDatabase(disk, {}, async (database) => {
    for (const name of ['small', 'graph']) await (await database.collection(name)).delete(['id-0']);
  });
  restoreImage(disk, image);
  return disk;
}

/** Half a backup never opens, and a whole one holds everything. */
async function checkBackup(disk, content, acknowledged) {
  const options = { directory: BACKUP, create: false, anchor: new SimulatedDisk().anchor };
  const { value, error } = await outcomeOf(withDatabase(disk, options, contentOf));
  if (acknowledged || !error) expect(error ?? value).toEqual(content);
  else expect(['NOT_FOUND', 'CORRUPT']).toContain(error.code);
}

/** Every switch writes a sheet. */
const IN_SHEETS = {
  parameters: { mostInManifest: 0 },
  async arrange(disk) {
    await withDatabase(disk, IN_SHEETS.options, (database) => database.rotateKey(KEY, { rewrite: false }));
    return disk;
  },
  options: { parameters: { mostInManifest: 0 } },
};

const INCREMENTAL = { incremental: true };
const contentOfBackup = (disk) =>
  withDatabase(disk, { directory: BACKUP, create: false, anchor: new SimulatedDisk().anchor }, contentOf);

/** Since the earlier backup, both collections have had a write, and `more` has happened. */
function addingToBackup(more) {
  let earlier: object;
  return {
    async arrange(disk) {
      await withDatabase(disk, {}, async (database) => {
        await database.backup(BACKUP);
        earlier = await contentOf(database);
        for (const name of ['small', 'graph']) await (await database.collection(name)).upsert(recordsOf(0, 2, 4));
        await more(database, disk);
      });
      return disk;
    },
    act: ({ database }) => database.backup(BACKUP, INCREMENTAL),
    async check(disk, content, acknowledged) {
      expect(acknowledged ? [content] : [earlier, content]).toContainEqual(await contentOfBackup(disk.afterKill()));
      const next = disk.afterKill();
      const backUp = (database) => database.backup(BACKUP, INCREMENTAL).then(() => contentOf(database));
      const current = await withDatabase(next, {}, backUp);
      expect(next.files(BACKUP)).toHaveLength(7);
      expect(await contentOfBackup(next.afterPowerCut())).toEqual(current);
    },
  };
}

/** The second opening takes up the first one's seal, which adds a frame to the backup's log. */
async function rehearseTwice(_database, disk) {
  const options = { directory: BACKUP, cacheDir: '/rehearsal', anchor: new SimulatedDisk().anchor };
  for (let time = 0; time < 2; time++) await withDatabase(disk, options, (copy) => contentOf(copy, served));
}

export const SCENARIOS = {
  'creating a database': {
    cold: true,
    needsRoom: true,
    arrange: (disk) => new SimulatedDisk(disk.random),
    act: openAndRead,
  },
  'creating a collection, which grows the manifest': {
    act: ({ database }) => database.createCollection('third', { ...SETTINGS, properties: { note: 'x'.repeat(5000) } }),
    after: (content) => ({ ...content, third: [] }),
  },
  'dropping a collection': {
    act: ({ database }) => database.dropCollection('graph'),
    after: ({ small }) => ({ small }),
  },
  ...forBothKinds('small'),
  ...forBothKinds('graph'),
  search: onCollection('graph', async (collection) => {
    const [{ id, vector }] = recordsOf(7, 1);
    expect(await collection.search(vector, { k: 1 })).toMatchObject([{ id, distance: 0 }]);
  }),
  'growth into trees': adding('small', 'upsert', recordsOf(100, 20)),
  'growth of the capacity': adding('graph', 'upsert', recordsOf(100, 30)),
  configure: onCollection('small', (collection) => collection.configure({ maxRecordBytes: 80 })),
  'key rotation': { act: ({ database }) => database.rotateKey(NEW_KEY), newKey: NEW_KEY },
  'creating a collection, which merges sheets': {
    ...IN_SHEETS,
    async act({ database }) {
      await (await database.collection('small')).compact();
      await database.createCollection('third', SETTINGS);
    },
    after: (content) => ({ ...content, third: [] }),
  },
  'dropping a collection that a sheet lists': {
    ...IN_SHEETS,
    act: ({ database }) => database.dropCollection('graph'),
    after: ({ small }) => ({ small }),
  },
  erasure: {
    ...IN_SHEETS,
    act: ({ database }) => database.rotateKey(NEW_KEY, { rewrite: ['small'] }),
    newKey: NEW_KEY,
  },
  backup: { act: ({ database }) => database.backup(BACKUP), check: checkBackup },
  'a first incremental backup': {
    act: ({ database }) => database.backup(BACKUP, INCREMENTAL),
    async check(disk, content, acknowledged) {
      await checkBackup(disk.afterKill(), content, acknowledged);
      await withDatabase(disk.afterKill(), {}, (database) => database.backup(BACKUP, INCREMENTAL));
    },
  },
  'an incremental backup': addingToBackup(async (database) => (await database.collection('small')).compact()),
  'an incremental backup after a rehearsal': addingToBackup(rehearseTwice),
  close: { act: ({ database }) => database.close() },
  'taking up a seal': { cold: true, act: openAndRead },
  recovery: { cold: true, arrange: crashed, act: openAndRead },
  'accepting a rollback': {
    cold: true,
    needsRoom: true,
    arrange: restored,
    act: (session) => openAndRead(session, { acceptRollback: true }),
    retryWith: { acceptRollback: true },
  },
};
