import { DEFAULT_PARAMETERS } from '../../src/database/planning/capacity.js';
import { openForTest, randomVector, scratchDirectory, seededRandom, TINY } from './fixtures.js';

/** `npm run test:full` sets this, to run the large cases at their full size and with the product's own parameters. */
export const FULL_SIZE = process.env.ONYX_TEST_FULL === '1';

/** With no room for small collections, even an empty one has trees after its first write. */
export const MODES = [
  { mode: 'small', parameters: DEFAULT_PARAMETERS },
  { mode: 'graph', parameters: FULL_SIZE ? { smallLimit: 0 } : { ...TINY, smallLimit: 0 } },
];

/** A new collection, in its mode from the start, and a way to close and reopen it. */
export async function collectionIn({ parameters }, settings = {}, options = {}) {
  const directory = scratchDirectory();
  const all = { dimensions: 8, maxRecordBytes: 128, ...settings };
  const random = seededRandom('modes');
  const state = { directory, random, vector: () => randomVector(random, all.dimensions) };
  state.database = await openForTest(directory, options, { parameters });
  state.collection = await state.database.createCollection('notes', all);
  await state.collection.upsert([{ id: 0, vector: state.vector() }]);
  await state.collection.delete([0]);
  state.records = (count, prefix = '') =>
    Array.from({ length: count }, (_, index) => ({ id: `${prefix}${index}`, vector: state.vector() }));
  state.reopen = async () => {
    await state.database.close();
    state.database = await openForTest(directory, options, { parameters });
    state.collection = await state.database.collection('notes');
    return state.collection;
  };
  return state;
}

export async function exported(collection, options?) {
  const records = [];
  for await (const record of collection.export(options)) records.push(record);
  return records.sort((left, right) => (left.id < right.id ? -1 : 1));
}

export const idsOf = (records) => records.map(({ id }) => id);
