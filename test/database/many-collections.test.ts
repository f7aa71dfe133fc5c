import { basename } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Engine } from '../../src/database/engine/engine.js';
import { SimulatedDisk } from '../durability/simulated-disk.js';
import {
  BACKUP,
  contentOf,
  HOME,
  imageOf,
  NEW_KEY,
  openOn,
  plainRecords,
  recordsOf,
  restoreImage,
  SETTINGS,
  served,
  withDatabase,
} from '../durability/world.js';
import { expectRefusal, KEY, seededRandom } from '../support/fixtures.js';
import { readVault } from '../vault/format-reader.js';

const newDisk = () => new SimulatedDisk(seededRandom('many'));
const range = (count) => Array.from({ length: count }, (_, number) => number);
const sheetsOn = (disk, directory = HOME) => disk.files(directory).filter((path) => path.endsWith('.roster'));

async function withTenants(count, options = {}, records = 2, nameOf = (number) => `tenant ${number}`) {
  const disk = newDisk();
  const database = await openOn(disk, options);
  const content = {};
  for (const number of range(count)) {
    const collection = await database.createCollection(nameOf(number), SETTINGS);
    if (records > 0) await collection.upsert(recordsOf(number, records));
    content[collection.name] = plainRecords(recordsOf(number, records));
  }
  return { disk, database, content };
}

describe('the roster', () => {
  test('follows a model through creates, drops, settings, writes, new keys and reopening', async () => {
    const [disk, random, model] = [newDisk(), seededRandom('steps'), new Map()];
    const options = { key: KEY, memory: 200_000, parameters: { mostInManifest: 2 } };
    let database = await openOn(disk, options);
    for (const step of range(250)) {
      const name = `tenant ${random.below(24)}`;
      const choice = random.below(12);
      if (!model.has(name)) {
        await database.createCollection(name, SETTINGS);
        model.set(name, []);
      } else if (choice < 3) {
        await database.dropCollection(name);
        model.delete(name);
      } else if (choice < 5) await (await database.collection(name)).configure({ properties: { step } });
      else if (choice < 6) await (await database.collection(name)).compact();
      else if (choice < 10) {
        await (await database.collection(name)).upsert(recordsOf(step, 1));
        model.get(name).push(...recordsOf(step, 1));
      } else if (choice < 11) {
        options.key = random.bytes(32);
        await database.rotateKey(options.key, { rewrite: [name] });
      } else {
        await database.close();
        database = await openOn(disk, options);
      }
      expect(await database.listCollections()).toEqual([...model.keys()].sort());
    }
    const expected = Object.fromEntries([...model].map(([name, records]) => [name, plainRecords(records)]));
    expect(await contentOf(database, served)).toEqual(expected);
    expect(await withDatabase(disk.afterPowerCut(), options, contentOf)).toEqual(expected);
    await database.close();
    expect(sheetsOn(disk).length).toBeGreaterThan(0);
    expect(disk.files(HOME).filter((path) => /snapshot|log$/.test(path))).toHaveLength(2 * model.size);
    const read = readVault((name) => disk.contents(`${HOME}/${name}`), options.key);
    expect(Object.fromEntries(read.map(({ name, records }) => [name, plainRecords(records)]))).toEqual(expected);
  });

  test('writes about as much for a create or a drop among 600 collections as among 100', async () => {
    let written = 0;
    const onIo = ({ op, length }) => {
      if (op === 'write') written += length;
    };
    const { database, disk } = await withTenants(0, { onIo });
    const bytesEach = async (numbers, call) => {
      written = 0;
      for (const number of numbers) await call(`tenant ${number}`);
      return written / numbers.length;
    };
    const create = (name) => database.createCollection(name, SETTINGS);
    const few = await bytesEach(range(100), create);
    expect(await bytesEach(range(600).slice(100), create)).toBeLessThan(1.3 * few);
    expect(await bytesEach(range(100), (name) => database.dropCollection(name))).toBeLessThan(few);
    expect(sheetsOn(disk).length).toBeLessThanOrEqual(2 * 6);
  });

  test('shows the host nothing of the names, nor of properties of one step', async () => {
    const traces = [];
    for (const nameOf of [(number) => `${number}`, (number) => `${99 - number}${'"\n'.repeat(100)}`]) {
      const events = [];
      const onIo = ({ op, file, offset, length }) =>
        events.push([op, basename(file).replace(/[0-9a-f]{16}/g, ''), offset, length]);
      const { database, disk } = await withTenants(40, { onIo, memory: 200_000 }, 1, nameOf);
      await (await database.collection(nameOf(3))).configure({ properties: { note: nameOf(3).slice(0, 50) } });
      await database.rotateKey(KEY, { rewrite: false });
      await database.close();
      await withDatabase(disk, { onIo }, () => undefined);
      traces.push(events);
    }
    expect(traces[0].some(([, file]) => file.endsWith('.roster'))).toBe(true);
    expect(traces[0]).toEqual(traces[1]);
  });

  test.each(['a', 'b'])('outlives damage to copy %s of a sheet, and is mended', async (copy) => {
    const { disk, database, content } = await withTenants(20);
    await database.close();
    const path = sheetsOn(disk).find((name) => name.endsWith(`${copy}.roster`));
    disk.replace(path, Buffer.alloc(disk.contents(path).length));
    const notices = [];
    await withDatabase(disk, { onNotice: ({ code }) => notices.push(code) }, async (opened) => {
      const collection = await opened.collection('tenant 0');
      if (copy === 'b') await expectRefusal(collection.verify(), 'CORRUPT', /Any compaction/);
      if (copy === 'b') await collection.compact();
      await collection.verify();
      expect(await contentOf(opened)).toEqual(content);
    });
    expect(notices).toEqual(copy === 'a' ? ['MANIFEST_REPAIRED'] : []);
    expect(disk.files(HOME)).not.toContain(path);
  });

  test('is CORRUPT with both copies of a sheet gone, and nothing is removed', async () => {
    const { disk, database } = await withTenants(20);
    await database.close();
    for (const path of sheetsOn(disk)) disk.replace(path, undefined);
    const files = disk.files(HOME);
    await expectRefusal(openOn(disk), 'CORRUPT', /roster is missing/);
    expect(disk.files(HOME)).toEqual(files);
  });

  test('lets collections be dropped on a full disk', async () => {
    const { disk, database } = await withTenants(34, {}, 0);
    disk.isFull = () => true;
    for (const number of range(30)) await database.dropCollection(`tenant ${number}`);
    expect(await withDatabase(disk.afterKill(), {}, (opened) => opened.listCollections())).toHaveLength(4);
  });

  test('goes into a backup whole, with the writes of collections that have left memory', async () => {
    const { disk, database, content } = await withTenants(40, { memory: 200_000 });
    await database.backup(BACKUP);
    await database.close();
    expect(sheetsOn(disk, BACKUP)).toHaveLength(2);
    restoreImage(disk, imageOf(disk, BACKUP));
    expect(await withDatabase(disk, { acceptRollback: true }, contentOf)).toEqual(content);
  });

  test('is rewritten whole by a rotation', async () => {
    const { disk, database, content } = await withTenants(40, { memory: 200_000 });
    await database.rotateKey(NEW_KEY);
    await database.close();
    await expectRefusal(openOn(disk), 'WRONG_KEY');
    expect(await withDatabase(disk, { key: NEW_KEY }, contentOf)).toEqual(content);
  });
});

describe('under `memory`', () => {
  test('the least recently used leave, and their handles go on working', async () => {
    const { database, content } = await withTenants(30, { memory: 400_000 });
    const handles = await Promise.all(Object.keys(content).map((name) => database.collection(name)));
    for (const collection of [...handles, ...handles]) {
      await handles[0].count();
      expect(await served(collection)).toEqual(content[collection.name]);
      expect((await database.info()).memory.usedBytes).toBeLessThanOrEqual(400_000);
    }
    const { collections, loaded } = await database.info();
    expect([collections, loaded > 2, loaded < 13]).toEqual([30, true, true]);
    expect(await database.collection('tenant 1')).toBe(handles[1]);
  });

  test('trees are sealed when they leave, so that they need no load and hold no file', async () => {
    const phases = [];
    const onProgress = ({ phase }) => phases.push(phase);
    const { disk, database, content } = await withTenants(4, { memory: 1, onProgress }, 40);
    phases.length = 0;
    expect(await contentOf(database, served)).toEqual(content);
    expect(phases).toEqual([]);
    expect((await database.info()).loaded).toBe(1);
    await database.close();
    expect(disk.openFiles).toBe(0);
  });

  test('at most 200 with trees stay, however much memory there is, and the least recently used leaves', async () => {
    // Real trees for so many would take a minute to build.
    const hasTrees = vi.spyOn(Engine.prototype, 'loaded', 'get').mockReturnValue({ bytes: 0, hasTrees: true });
    const close = vi.spyOn(Engine.prototype, 'close');
    onTestFinished(() => void vi.restoreAllMocks());
    const { database } = await withTenants(200, {}, 0);
    const use = async (number) => (await database.collection(`tenant ${number}`)).count();
    await use(0);
    expect(close).not.toHaveBeenCalled();
    await database.createCollection('one more', SETTINGS);
    expect((await database.info()).loaded).toBe(200);
    await use(0);
    await use(2);
    expect(close).toHaveBeenCalledTimes(1);
    // Those with no trees do not count.
    hasTrees.mockReturnValue({ bytes: 0, hasTrees: false });
    await use(1);
    expect([(await database.info()).loaded, close.mock.calls.length]).toEqual([201, 1]);
  });

  test('calls that overlap with unloading keep their order, and lose nothing', async () => {
    const { disk, database, content } = await withTenants(4, { memory: 1 }, 30);
    const handles = await Promise.all(Object.keys(content).map((name) => database.collection(name)));
    const work = async (collection, number) => {
      for (const round of range(6)) {
        const [first, last] = [recordsOf(number, 30, round + 10), recordsOf(number, 30, round)];
        await Promise.all([collection.upsert(first.slice(0, 2)), collection.upsert(last.slice(0, 2))]);
        content[collection.name] = plainRecords([...last.slice(0, 2), ...recordsOf(number + 2, 28)]);
        expect(await served(collection)).toEqual(content[collection.name]);
      }
    };
    await Promise.all(handles.map(work));
    expect(await withDatabase(disk.afterPowerCut(), {}, contentOf)).toEqual(content);
  });

  test('a log that is cut back while its collection is out of memory is noticed, even with no anchor', async () => {
    const { disk, database } = await withTenants(20, { memory: 1, anchor: undefined });
    for (const path of disk.files(HOME).filter((name) => name.endsWith('.log'))) disk.replace(path, Buffer.alloc(0));
    await expectRefusal((await database.collection('tenant 18')).count(), 'CORRUPT');
  });
});

describe('erasure', () => {
  test('lets writes and searches go on, and keeps cursors', async () => {
    const { disk, database } = await withTenants(2, { parameters: { quickBytes: 0 } }, 40);
    const collection = await database.collection('tenant 0');
    const page = await collection.list({ limit: 10 });
    let isErasing = true;
    const erasing = database.rotateKey(NEW_KEY, { rewrite: ['tenant 0'] }).finally(() => {
      isErasing = false;
    });
    let writes = 0;
    while (isErasing) {
      const [record] = recordsOf(0, 1, ++writes);
      await collection.upsert([record]);
      expect((await collection.get([record.id]))[0].text).toBe(record.text);
    }
    await erasing;
    expect(writes).toBeGreaterThan(1);
    const rest = await collection.list({ limit: 100, after: page.next });
    expect(new Set([...page.records, ...rest.records].map(({ id }) => id)).size).toBe(40);
    expect(rest.records).toHaveLength(30);
    const { 'tenant 0': records } = await withDatabase(disk.afterPowerCut(), { key: NEW_KEY }, contentOf);
    expect(records[0].text).toBe(`text 0.${writes}`);
  });

  test('refuses a name that is not there before it changes the key', async () => {
    const { disk, database } = await withTenants(1);
    await expectRefusal(database.rotateKey(NEW_KEY, { rewrite: ['absent'] }), 'NOT_FOUND', /"absent"/);
    await expectRefusal(database.rotateKey(NEW_KEY, { rewrite: 'tenant 0' }), 'INVALID_ARGUMENT', /list/);
    await database.close();
    await withDatabase(disk, {}, contentOf);
  });
});
