// Usage: node vault.js write|check DIRECTORY. One machine writes a database, and another checks that it is whole and
// searches well. Between them the collections use every index, vector type and metric.
import assert from 'node:assert/strict';
import { open } from 'onyx-ann';
import { KEY, vectorOf } from '../promises/contents.js';

const ROWS = 4300;
const DIMENSIONS = 44;
const QUERIES = 20;
const COLLECTIONS = {
  halves: { index: 'cells', vectorType: 'float16', metric: 'cosine', recordLayout: 'packed' },
  bytes: { index: 'cells', vectorType: 'int8', metric: 'dot', recordLayout: 'padded' },
  floats: { index: 'graph', vectorType: 'float32', metric: 'l2', recordLayout: 'padded', degree: 16 },
};

const product = (one, other) => one.reduce((sum, value, at) => sum + value * other[at], 0);
const DISTANCES = {
  cosine: (one, other) => -product(one, other) / Math.sqrt(product(other, other)),
  dot: (one, other) => -product(one, other),
  l2: (one, other) => product(other, other) - 2 * product(one, other),
};

/** Rows lie in 50 clusters, as embeddings do. */
function pointOf(row) {
  const centre = vectorOf(1_000_000 + (row % 50), DIMENSIONS);
  return vectorOf(row, DIMENSIONS).map((value, at) => centre[at] + value / 2);
}

const records = Array.from({ length: ROWS }, (_, row) => ({
  id: `row-${row}`,
  vector: pointOf(row),
  text: `This is row ${row}. `.repeat(8),
  metadata: { user: `user-${row % 3}`, size: row },
}));

async function write(database) {
  const common = { dimensions: DIMENSIONS, maxRecordBytes: 256, filterFields: { user: 'keyword', size: 'number' } };
  for (const [name, settings] of Object.entries(COLLECTIONS)) {
    const collection = await database.createCollection(name, { ...common, ...settings });
    await collection.import(records.slice(0, -20));
    await collection.upsert(records.slice(-20));
  }
}

async function recallOf(collection, distance) {
  let found = 0;
  for (let query = 0; query < QUERIES; query++) {
    const vector = pointOf(ROWS + query);
    const ranked = records.map(({ id, vector: other }) => ({ id, score: distance(vector, other) }));
    const nearest = ranked.sort((one, other) => one.score - other.score).slice(0, 10);
    const hits = await collection.search(vector, { k: 10 });
    found += nearest.filter(({ id }) => hits.some((hit) => hit.id === id)).length;
  }
  return found / (10 * QUERIES);
}

async function check(database) {
  for (const [name, { metric }] of Object.entries(COLLECTIONS)) {
    const collection = await database.collection(name);
    const { mode, backend } = await collection.info();
    assert.notEqual(mode, 'small');
    assert.equal((await collection.verify()).records, ROWS);
    for (const { id, text } of [records[7], records.at(-1)]) assert.equal((await collection.get([id]))[0].text, text);
    assert.equal(await collection.count({ user: 'user-1', size: { $lt: 300 } }), 100);
    const recall = await recallOf(collection, DISTANCES[metric]);
    console.log(`${name}: recall ${recall} on ${process.arch}, with ${backend.kernels} kernels and ${backend.io}`);
    assert(recall >= 0.9);
  }
}

const [action, directory] = process.argv.slice(2);
const database = await open(directory, { key: KEY });
await { write, check }[action](database);
await database.close();
