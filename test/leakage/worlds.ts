import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeEach, expect, vi } from 'vitest';
import { openWith } from '../../src/database/open.js';
import type { IoEvent } from '../../src/index.js';
import { KEY, randomVector, scratchDirectory, seededRandom } from '../support/fixtures.js';
import { watchedAnchor, watchShapes } from './host.js';

// Two worlds, 0 and 1, agree in all that is public and differ in all that is hidden. World 0 holds 250 records with
// short text. World 1 holds other vectors with long text, and 40 of its 250 records have been deleted here and there.

export const DIMENSIONS = 64;
export const SETTINGS = { dimensions: DIMENSIONS, maxRecordBytes: 1000, filterFields: { user: 'keyword' } } as const;
/** Every tree has 64 leaves and two levels on disk. */
const TREES = { headroomFloor: 16, bucketBlocks: 32, cachedLevels: 1 };
const LARGE = { ...TREES, smallLimit: 64 };
const PARAMETERS = {
  graph: LARGE,
  cells: LARGE,
  packed: LARGE,
  words: LARGE,
  packedWords: LARGE,
  small: { ...TREES, smallLimit: 4096 },
};
const TERMS = { textIndex: true, sparseVectors: { words: { idf: true } } };
export const STORAGE = {
  graph: { index: 'graph' },
  cells: { vectorType: 'int8' },
  packed: { vectorType: 'float16', recordLayout: 'packed', maxRecordBytes: 8000 },
  words: TERMS,
  packedWords: { ...TERMS, recordLayout: 'packed', maxRecordBytes: 8000 },
  small: {},
};
/** The worlds' texts differ too much for `packed`, which has pairs of its own. */
export const MODES = ['graph', 'cells', 'small'];

export const range = (count, first = 0, step = 1) => Array.from({ length: count }, (_, index) => first + index * step);
/** Ids that both worlds hold, and ids that neither does. */
export const heldIds = (count) => range(count, 1, 6);
export const newIds = (count) => range(count, 1000);
export const vectorOf = (seed) => randomVector(seededRandom(seed), DIMENSIONS);

export function recordsOf(world: number, ids: number[], textBytes = world === 0 ? 2 : 900) {
  const random = seededRandom(`records ${world} ${ids.length}`);
  return ids.map((id) => ({
    id,
    vector: randomVector(random, DIMENSIONS),
    text: random.bytes(textBytes).toString('base64').slice(0, textBytes),
    metadata: { user: 'ann' },
  }));
}

/** Texts that differ between the worlds, record by record and in total, while the page size and all rungs agree. */
export function unevenRecordsOf(world: number, ids: number[]) {
  const random = seededRandom(`lengths ${world} ${ids.length}`);
  const [least, spread] = world === 0 ? [100, 200] : [220, 120];
  return recordsOf(world, ids, 900).map((record, index) => {
    const length = index % [40, 25][world] === 7 ? 500 + random.below(60) : least + random.below(spread);
    return { ...record, text: record.text.slice(0, length) };
  });
}

const originals = new Map<string, string>();

async function originalOf(mode: string, world: number) {
  const name = `${mode}-${world}`;
  if (originals.has(name)) return originals.get(name);
  const directory = mkdtempSync(join(tmpdir(), 'onyx-world-'));
  originals.set(name, directory);
  const database = await openWith(
    directory,
    { key: KEY },
    { parameters: PARAMETERS[mode], random: seededRandom(name) },
  );
  const collection = await database.createCollection('notes', { ...SETTINGS, ...STORAGE[mode], capacity: 256 });
  await collection.import((mode.startsWith('packed') ? unevenRecordsOf : recordsOf)(world, range(250)));
  expect(await collection.delete(world === 0 ? newIds(40) : range(40, 0, 6))).toBe(world * 40);
  await collection.compact();
  await database.close();
  return directory;
}

/** Call it at the top of a file that uses `enter`. The worlds are made once, before any leak is put in. */
export function prepareWorlds(modes = MODES) {
  afterAll(() => {
    for (const directory of originals.values()) rmSync(directory, { recursive: true, force: true });
  });
  beforeEach(async () => {
    for (const mode of modes) for (const world of [0, 1]) await originalOf(mode, world);
    watchShapes();
  });
  afterEach(() => {
    vi.restoreAllMocks();
    vi.unstubAllEnvs();
  });
}

/** A copy of a world, and the trace of whatever is done to it. */
export async function enter(mode: string, world: number, options = {}, internals = {}) {
  const root = scratchDirectory();
  const directory = join(root, 'data');
  cpSync(await originalOf(mode, world), directory, { recursive: true });
  const events: IoEvent[] = [];
  const random = seededRandom(`run ${world}`);
  const common = { key: KEY, anchor: watchedAnchor(events), onIo: (event) => events.push(event), ...options };
  const reopen = async (more = {}) => {
    const all = { random, ...internals, parameters: { ...PARAMETERS[mode], ...internals.parameters } };
    const database = await openWith(directory, { ...common, ...more }, all);
    return { database, notes: await database.collection('notes') };
  };
  // The copy's anchor is new, so it cannot vouch for the seal.
  return { mode, world, root, directory, events, reopen, ...(await reopen({ trustCache: true })) };
}
