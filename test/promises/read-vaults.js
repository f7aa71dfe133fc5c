// Usage: node read-vaults.js DIRECTORY. It opens what write-vaults.js left there, checks all of it, changes it, and
// checks it again. It asks only for what is promised: nothing about files, index kinds, sizes or the order of an export.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileAnchor, open } from 'onyx-ann';
import { databases, expectedRecords, FILTERS, KEY, recordOf, vectorOf } from './contents.js';

const QUERIES = 10;
const LEAST_RECALL = 0.85;

const dot = (left, right) => left.reduce((sum, value, axis) => sum + value * right[axis], 0);
const DISTANCES = {
  cosine: (left, right) => 1 - dot(left, right) / Math.sqrt(dot(left, left) * dot(right, right)),
  l2: (left, right) => Math.hypot(...Array.from(left, (value, axis) => value - right[axis])),
  dot: (left, right) => -dot(left, right),
};

const idsOf = (records) => records.map(({ id }) => id);
const matching = (records, matches) => [...records.values()].filter(({ metadata }) => matches(metadata ?? {}));

async function checkRecords(collection, records) {
  const exported = [];
  for await (const record of collection.export()) exported.push(record);
  assert.equal(exported.length, records.size);
  for (const record of exported) assert.deepEqual(record, records.get(record.id));
  assert.equal(new Set(idsOf(exported)).size, records.size);
  // An export reads the vault, and `get` reads the trees.
  assert.deepEqual(await collection.get([...records.keys(), 'note-6']), [...records.values(), undefined]);
  assert.equal(await collection.count(), records.size);
  for (const [filter, matches] of FILTERS)
    assert.equal(await collection.count(filter), matching(records, matches).length);
  await collection.verify();
}

async function checkSearches(collection, records, { dimensions, metric }) {
  let [found, wanted] = [0, 0];
  for (let round = 0; round < QUERIES; round++) {
    const query = vectorOf(900_000 + round, dimensions);
    const [filter, matches] = FILTERS[round] ?? [undefined, () => true];
    const distanceOf = ({ vector }) => DISTANCES[metric](query, vector);
    const allowed = new Map(matching(records, matches).map((record) => [record.id, distanceOf(record)]));
    const nearest = [...allowed.keys()].sort((left, right) => allowed.get(left) - allowed.get(right)).slice(0, 10);
    const hits = await collection.search(query, { filter, withVector: true });
    assert.equal(hits.length, nearest.length);
    for (const { distance, ...record } of hits) {
      assert.deepEqual(record, records.get(record.id));
      assert(
        Math.abs(distance - allowed.get(record.id)) < 1e-4,
        `${record.id} is filtered out, or not at ${distance}.`,
      );
    }
    found += hits.filter(({ id }) => nearest.includes(id)).length;
    wanted += nearest.length;
  }
  assert(found >= LEAST_RECALL * wanted, `Searches found ${found} of ${wanted} neighbours.`);
}

/** A listing that the release began goes on from its cursor, and skips and repeats nothing. */
async function checkCursors(collection, records, pages) {
  for (const { filter, ids, next } of pages) {
    const listed = [...ids];
    for (let after = next; after !== undefined; ) {
      const page = await collection.list({ filter, after, limit: 500, withVector: false });
      listed.push(...idsOf(page.records));
      after = page.next;
    }
    assert.deepEqual(listed.sort(), idsOf(matching(records, filter ? FILTERS[0][1] : () => true)).sort());
  }
}

async function checkCollection(collection, records, { settings }) {
  const today = (await collection.info()).settings;
  for (const [name, value] of Object.entries(settings)) {
    if (name === 'effort') assert.deepEqual({ ...today.effort, ...value }, today.effort);
    else assert.deepEqual(today[name], value, `The setting ${name} changed.`);
  }
  await checkRecords(collection, records);
  await checkSearches(collection, records, settings);
}

async function change(collection, records, { dimensions, capacity }) {
  const added = [recordOf(50_001, dimensions), recordOf(8, dimensions, 3)];
  await collection.upsert(added);
  for (const record of added) records.set(record.id, record);
  assert.equal(await collection.update([{ id: 'note-8', text: 'later' }]), 1);
  records.get('note-8').text = 'later';
  assert.equal(await collection.delete(['note-9']), Number(records.delete('note-9')));
  if (capacity === undefined) return;
  const tooMany = Array.from({ length: capacity + 1 - records.size }, (_, row) => recordOf(60_000 + row, dimensions));
  await assert.rejects(collection.upsert(tooMany), { code: 'FULL' });
}

async function checkDatabase(directory, name, collections, reported) {
  const contents = new Map(collections.map((wanted) => [wanted.name, expectedRecords(wanted)]));
  async function visit(stage, action) {
    const anchor = fileAnchor(join(directory, `${name}.anchor`));
    const database = await open(join(directory, name), { key: KEY, anchor, create: false });
    assert.deepEqual((await database.listCollections()).sort(), [...contents.keys()].sort());
    for (const [collectionName, records] of contents) {
      try {
        await action(await database.collection(collectionName), records, reported[collectionName]);
      } catch (cause) {
        throw new Error(`"${collectionName}" in the ${name} database fails ${stage}.`, { cause });
      }
    }
    await database.close();
  }
  await visit('as the release left it', async (collection, records, told) => {
    await checkCollection(collection, records, told);
    await checkCursors(collection, records, told.pages);
    await change(collection, records, told.settings);
  });
  await visit('after writes', async (collection, records, told) => {
    await checkCollection(collection, records, told);
    await collection.compact();
  });
  await visit('after a compaction', checkCollection);
}

const [directory] = process.argv.slice(2);
const reported = JSON.parse(readFileSync(join(directory, 'reported.json'), 'utf8'));
for (const [name, collections] of Object.entries(databases(reported.size))) {
  await checkDatabase(directory, name, collections, reported[name]);
  console.log(`The ${name} database opens whole: ${collections.length} collections.`);
}
