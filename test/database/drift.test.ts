import { expect, it } from 'vitest';
import { DEFAULT_PARAMETERS } from '../../src/database/planning/capacity.js';
import { DIMENSIONS, ordinary, topic, zeros } from '../search/graph/drifting-vectors.js';
import { openForTest, scratchDirectory } from '../support/fixtures.js';

/** Each of these stays short of twice the first count, at which the index would be trained afresh in any case. */
const ORDERS = {
  'zero vectors': () => [zeros(4500), ordinary(2000, 1)],
  'another topic': () => [ordinary(4500, 1), topic(2000, 2)],
};

const recordsOf = (vectors, prefix) => vectors.map((vector, index) => ({ id: `${prefix}${index}`, vector }));

async function selfFinders(collection, records) {
  const sample = records.filter((_, index) => index % 20 === 0);
  const hits = await Promise.all(sample.map(({ vector }) => collection.search(vector, { k: 1 })));
  return hits.filter(([hit], index) => hit.id === sample[index].id).length;
}

it.each([
  ['zero vectors', 'import', 'graph'],
  ['another topic', 'upsert', 'graph'],
  ['zero vectors', 'upsert', 'cells'],
  ['another topic', 'upsert', 'cells'],
])('records that follow %s by %s find themselves under %s, after a load too', async (order, way, index) => {
  const [first, later] = ORDERS[order]();
  const directory = scratchDirectory();
  const open = () => openForTest(directory, {}, { parameters: DEFAULT_PARAMETERS });
  const database = await open();
  const settings = { dimensions: DIMENSIONS, maxRecordBytes: 64, capacity: 6500, index };
  const collection = await database.createCollection('notes', settings);
  await collection.import(recordsOf(first, 'first'));
  const records = recordsOf(later, 'later').slice(0, way === 'import' ? 2000 : 400);
  if (way === 'import') await collection.import(records);
  else for (let done = 0; done < records.length; done += 40) await collection.upsert(records.slice(done, done + 40));
  const least = 0.97 * (records.length / 20);
  expect(await selfFinders(collection, records)).toBeGreaterThanOrEqual(least);
  await database.close();
  expect(await selfFinders(await (await open()).collection('notes'), records)).toBeGreaterThanOrEqual(least);
});
