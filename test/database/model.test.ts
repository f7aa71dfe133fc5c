import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FIELDS, pick, randomFilter, randomMetadata, several } from '../support/filter-samples.js';
import {
  expectRefusal,
  KEY,
  openForTest,
  randomVector,
  scratchDirectory,
  seededRandom,
  TINY,
} from '../support/fixtures.js';
import { exported, FULL_SIZE, idsOf } from '../support/modes.js';
import { PlainDatabase, plainDistance, plainMatches } from '../support/plain-database.js';

const DIMENSIONS = 6;
const STEPS = FULL_SIZE ? 3000 : 200;

/** With no `quickBytes`, all upkeep runs in the background. */
const VARIANTS = [
  { metric: 'cosine', index: 'graph', recordLayout: 'padded' },
  { metric: 'l2', index: 'graph', recordLayout: 'packed', quickBytes: 0 },
  { metric: 'dot', index: 'cells', recordLayout: 'padded', quickBytes: 0, autoFilter: true },
  { metric: 'l2', index: 'cells', recordLayout: 'packed', autoFilter: true },
  { metric: 'cosine', index: 'cells', recordLayout: 'packed', quickBytes: 0, changesStorage: true },
];

function randomText({ random, step, recordLayout }) {
  const long = recordLayout === 'packed' ? [random.bytes(random.below(300)).toString('hex'), 'ab'.repeat(200)] : [];
  return pick(random, ['', 'é😀', `step ${step}`, '\ud800', ...long]);
}

/** Under `autoFilter` any field may go undeclared, but for `when`: only a declared one equals a time in another zone. */
function randomFields({ random, autoFilter }) {
  const isDeclared = ([field]) => field === 'when' || !autoFilter || random.below(4) === 0;
  const unused = random.below(2) ? { unused: 'tags' } : {};
  return { autoFilter, filterFields: { ...unused, ...Object.fromEntries(Object.entries(FIELDS).filter(isDeclared)) } };
}

async function startRun(seed, { metric, index, recordLayout, quickBytes = 2 ** 24, changesStorage, autoFilter }) {
  const random = seededRandom(seed);
  const run = {
    random,
    metric,
    recordLayout,
    changesStorage,
    autoFilter,
    directory: scratchDirectory(),
    key: KEY,
    model: new PlainDatabase(metric),
    step: 0,
  };
  run.open = async () => {
    run.database = await openForTest(
      run.directory,
      { key: run.key },
      { parameters: { ...TINY, quickBytes, leastLogBytes: 2 ** 16 }, random: seededRandom(`${seed}/${run.step}`) },
    );
  };
  await run.open();
  const settings = { dimensions: DIMENSIONS, metric, index, recordLayout, maxRecordBytes: 900, ...randomFields(run) };
  run.collection = await run.database.createCollection('model', settings);
  // The ids spread out as the run goes on, so that the collection passes through every mode.
  run.id = () => `r${random.below(20 + 2 * Math.min(run.step, 300))}`;
  run.record = () => ({
    id: run.id(),
    vector: randomVector(random, DIMENSIONS),
    ...(random.below(3) ? { text: randomText(run) } : {}),
    ...(random.below(6) ? { metadata: randomMetadata(random) } : {}),
  });
  run.filter = () => (random.below(2) ? randomFilter(random) : undefined);
  return run;
}

async function write({ collection, model }, batch) {
  const expected = model.write(batch);
  expect(await collection.write(batch)).toEqual(expected);
}

async function search(run) {
  const { collection, model, random, metric } = run;
  const vector = randomVector(random, DIMENSIONS);
  const options = { k: pick(random, [1, 10, 40]), filter: run.filter(), withVector: true };
  const hits = await collection.search(vector, options);
  const exact = model.search(vector, options);
  expect(new Set(idsOf(hits)).size).toBe(exact.length);
  for (const [index, { distance, ...record }] of hits.entries()) {
    expect(record).toEqual(model.records.get(record.id));
    expect(plainMatches(record, options.filter)).toBe(true);
    expect(distance).toBeCloseTo(plainDistance(metric, vector, record.vector), 5);
    expect(distance).toBeGreaterThanOrEqual(hits[index - 1]?.distance ?? distance);
  }
  run.wanted = (run.wanted ?? 0) + exact.length;
  run.found = (run.found ?? 0) + exact.filter(({ id }) => idsOf(hits).includes(id)).length;
}

async function listAll(run) {
  const filter = run.filter();
  const orderBy = run.random.below(3)
    ? { field: 'info.size', direction: pick(run.random, ['asc', 'desc']) }
    : undefined;
  const records = [];
  let after: string | undefined;
  do {
    const page = await run.collection.list({ filter, limit: 37, after, orderBy });
    records.push(...page.records);
    after = page.next;
  } while (after);
  expect(idsOf(records).sort()).toEqual(idsOf(run.model.matching(filter)).sort());
  for (const record of records) expect(record).toEqual(run.model.records.get(record.id));
  const sign = orderBy?.direction === 'desc' ? -1 : 1;
  const ranks = records.map(({ metadata }) => sign * (metadata?.info?.size ?? sign * Infinity));
  if (orderBy) expect(ranks).toEqual(ranks.toSorted((left, right) => left - right || 0));
}

async function updateWhere({ collection, model, random, record }) {
  const { text, metadata, vector } = record();
  const [filter, change] = [{ $and: [randomFilter(random), { user: 'ann' }] }, { text, metadata, vector }];
  if (random.below(4)) change.vector = undefined;
  const call = collection.updateWhere(filter, change, { limit: 8 });
  if (model.matching(filter).length > 8) await expectRefusal(call, 'TOO_LARGE');
  else expect(await call).toBe(model.updateWhere(filter, change));
}

async function facetsAndGroups({ collection, model, random, filter, autoFilter }) {
  if (!autoFilter) return;
  const chosen = filter();
  const groups = model.byValue('labels', chosen);
  const facets = await collection.facets('labels', { filter: chosen });
  expect(new Map(facets.map(({ value, count }) => [value, count]))).toEqual(
    new Map([...groups].map(([value, records]) => [value, records.length])),
  );
  const options = { groupBy: 'labels', groups: 3, groupSize: 2, filter: chosen };
  const found = await collection.searchGroups(randomVector(random, DIMENSIONS), options);
  expect(found).toHaveLength(Math.min(3, groups.size));
  for (const { value, hits } of found) {
    expect(hits).toHaveLength(Math.min(2, groups.get(value).length));
    expect(idsOf(groups.get(value))).toEqual(expect.arrayContaining(idsOf(hits)));
  }
}

async function reopen(run) {
  await run.database.close();
  if (run.random.below(3) === 0) rmSync(join(run.directory, 'cache'), { recursive: true, force: true });
  await run.open();
  run.collection = await run.database.collection('model');
}

async function update({ collection, model, random, record }) {
  const updates = several(random, 4, record).map((each) => (random.below(8) ? { ...each, vector: undefined } : each));
  const expected = model.update(updates);
  expect(await collection.update(updates)).toBe(expected);
}

/** Calls that wait together share a frame. Their ids are few, so that they meet. */
function burst(run) {
  const id = () => `r${run.random.below(12)}`;
  const record = () => ({ ...run.record(), id: id() });
  const batch = () => write(run, { delete: several(run.random, 2, id), upsert: several(run.random, 2, record) });
  return Promise.all(several(run.random, 8, () => (run.random.below(3) ? batch() : update({ ...run, record }))));
}

function randomChanges({ random, changesStorage }) {
  const storage = { index: pick(random, ['cells', 'graph']), recordLayout: pick(random, ['padded', 'packed']) };
  return { maxRecordBytes: 900 + random.below(99), ...(changesStorage && storage) };
}

async function amidWrites(run, work) {
  await burst(run);
  await write(run, { deleteWhere: { $and: [randomFilter(run.random), { user: 'bo' }] }, upsert: [run.record()] });
  await burst(run);
  await work;
}

const CALLS = [
  [20, (run) => write(run, { upsert: several(run.random, 4, run.record) })],
  [5, (run) => write(run, { delete: several(run.random, 5, run.id) })],
  [
    3,
    (run) =>
      write(run, {
        deleteWhere: { $and: [randomFilter(run.random), { user: 'bo' }] },
        delete: [run.id()],
        upsert: [run.record()],
      }),
  ],
  [1, (run) => write(run, { upsert: several(run.random, 120, run.record) })],
  [20, search],
  [3, listAll],
  [4, reopen],
  [2, (run) => amidWrites(run, run.collection.compact())],
  [2, (run) => amidWrites(run, run.collection.configure(randomChanges(run)))],
  [2, (run) => amidWrites(run, run.collection.configure(randomFields(run)))],
  [3, updateWhere],
  [3, facetsAndGroups],
  [4, burst],
  [2, async (run) => expect(await exported(run.collection)).toEqual(run.model.sorted())],
  [
    6,
    async ({ collection, model, filter }, chosen = filter()) =>
      expect(await collection.count(chosen)).toBe(model.matching(chosen).length),
  ],
  [
    6,
    async ({ collection, model, random, id }, ids = several(random, 6, id)) =>
      expect(await collection.get(ids)).toEqual(ids.map((each) => model.records.get(each))),
  ],
  [6, update],
  [
    1,
    async ({ collection, model, random, record }) => {
      const records = several(random, 40, record);
      expect(await collection.import(records)).toBe(records.length);
      model.write({ upsert: records });
    },
  ],
  [
    1,
    async (run) => {
      run.key = run.random.bytes(32);
      await run.database.rotateKey(run.key);
    },
  ],
].flatMap(([weight, call]) => Array(weight).fill(call));

test.each(VARIANTS)('random calls under %j agree with a plain database, through every mode', async (variant) => {
  const run = await startRun(`${process.env.ONYX_TEST_SEED ?? 1}/${JSON.stringify(variant)}`, variant);
  const seen = new Set();
  for (; run.step < STEPS; run.step++) {
    await pick(run.random, CALLS)(run);
    seen.add((await run.collection.info()).mode);
  }
  await reopen(run);
  expect(await exported(run.collection)).toEqual(run.model.sorted());
  expect((await run.collection.verify()).records).toBe(run.model.records.size);
  expect([...seen]).toEqual(expect.arrayContaining(['small', 'graph']));
  expect(run.found / run.wanted).toBeGreaterThan(0.97);
});
