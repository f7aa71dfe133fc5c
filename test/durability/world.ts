import { sha256 } from '../../src/crypto/keys.js';
import { openWith } from '../../src/database/open.js';
import { KEY, randomVector, seededRandom } from '../support/fixtures.js';
import { SimulatedDisk } from './simulated-disk.js';

export const HOME = '/data/db';
export const BACKUP = '/elsewhere/backup';
export const NEW_KEY = new Uint8Array(32).fill(9);
export const PARAMETERS = { smallLimit: 24, headroomFloor: 8, bucketBlocks: 32, cachedLevels: 0 };
export const SETTINGS = {
  dimensions: 4,
  metric: 'l2',
  maxRecordBytes: 64,
  degree: 4,
  filterFields: { group: 'number' },
};

export const PACKED = { ...SETTINGS, index: 'cells', recordLayout: 'packed', maxRecordBytes: 4000 };

/** `ONYX_SWEEP=whole` tries every case; otherwise a seeded sample runs. `ONYX_SEED` picks other random choices. */
export const WHOLE = process.env.ONYX_SWEEP === 'whole';
export const SEED = process.env.ONYX_SEED ?? '1';

export function sampleOf(items, count, random) {
  const left = [...items];
  if (WHOLE || left.length <= count) return left;
  return Array.from({ length: count }, () => left.splice(random.below(left.length), 1)[0]);
}

export function tally(line) {
  if (WHOLE) process.stdout.write(`${line}\n`);
}

export function recordsOf(first, count, version = 0) {
  return Array.from({ length: count }, (_, index) => {
    const number = first + index;
    const vector = randomVector(seededRandom(`${number}/${version}`), SETTINGS.dimensions);
    return { id: `id-${number}`, vector, text: `text ${number}.${version}`, metadata: { group: number % 5 } };
  });
}

export function openOn(disk, { directory = HOME, parameters = {}, ...options } = {}) {
  const internals = { disk, parameters: { ...PARAMETERS, ...parameters } };
  return openWith(directory, { key: KEY, anchor: disk.anchor, workMemory: 2 ** 26, ...options }, internals);
}

export async function withDatabase(disk, options, use) {
  const database = await openOn(disk, options);
  try {
    return await use(database);
  } finally {
    await database.close();
  }
}

/** A cleanly closed database with a small and a graph collection, each with a snapshot and three frames of log. */
export async function furnishedDisk(random = seededRandom(SEED), more = {}) {
  const disk = new SimulatedDisk(random);
  await withDatabase(disk, {}, async (database) => {
    for (const [name, count] of Object.entries({ small: 8, graph: 50, ...more })) {
      const collection = await database.createCollection(name, name === 'packed' ? PACKED : SETTINGS);
      await collection.import(recordsOf(0, count));
      await collection.upsert(recordsOf(count - 1, 2, 1));
      await collection.delete(['id-2']);
      await collection.update([
        { id: 'id-3', text: name === 'packed' ? random.bytes(200).toString('hex') : 'updated' },
      ]);
    }
  });
  return disk;
}

export function plainRecords(records) {
  return records
    .map((record) => ({ ...record, vector: [...record.vector] }))
    .sort((left, right) => (left.id < right.id ? -1 : 1));
}

export async function exported(collection) {
  const records = [];
  for await (const record of collection.export()) records.push(record);
  return plainRecords(records);
}

/** The records as the trees, or a small collection's memory, hold them. */
export async function served(collection) {
  const { records } = await collection.list({ limit: Math.max(1, await collection.count()) });
  return plainRecords(records);
}

/** Every record of every collection, by name. */
export async function contentOf(database, read = exported) {
  const content = {};
  for (const name of await database.listCollections()) content[name] = await read(await database.collection(name));
  return content;
}

export function imageOf(disk, directory = HOME) {
  return new Map(disk.files(directory).map((path) => [path, disk.contents(path)]));
}

/** An image in a form that is quick to compare. */
export function digestOf(image) {
  return new Map([...image].map(([path, bytes]) => [path, sha256(bytes).toString('hex')]));
}

/** Puts back the files of an image, in place of all that are there. The anchor stays as it is. */
export function restoreImage(disk, image) {
  for (const path of disk.files(HOME)) disk.replace(path, undefined);
  for (const [path, bytes] of image) disk.replace(path.replace(BACKUP, HOME), bytes);
}

/** What a call came to, as `{ value }` or `{ error }`. */
export function outcomeOf(call) {
  return call.then(
    (value) => ({ value }),
    (error) => ({ error }),
  );
}
