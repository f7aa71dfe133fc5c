// A user's program, written against release 1.0.0. Never edit it to make it pass.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { fileAnchor, generateKey, limits, OnyxError, open, plan, recordBytes } from 'onyx-ann';

const idsOf = (records) => records.map(({ id }) => id);
const pointAt = (row) => [Math.sin(row), Math.cos(row * 1.7), Math.sin(row * 0.31), Math.cos(row * 0.013)];

/** @param {import('onyx-ann').Database} database */
async function useSmallCollection(database) {
  const notes = await database.createCollection('notes', {
    dimensions: 2,
    metric: 'l2',
    maxRecordBytes: 256,
    maxTags: 4,
    capacity: 50,
    properties: { model: 'tiny' },
    filterFields: { user: 'keyword', labels: 'tags', 'a.size': 'number', open: 'boolean', when: 'datetime' },
  });
  assert.equal(notes.name, 'notes');
  await notes.upsert([
    { id: 'a', vector: [0, 0], text: 'first', metadata: { user: 'ann', labels: ['x', 'y'], a: { size: 1 } } },
    { id: 7, vector: Float32Array.of(3, 4), metadata: { user: 'bo', open: true, when: new Date(0) } },
    { id: 'c', vector: Float64Array.of(6, 8) },
  ]);
  const [hit, next] = await notes.search([3, 4], { k: 2, withVector: true, filter: { user: { $in: ['ann', 'bo'] } } });
  assert.deepEqual([hit.id, hit.distance, hit.vector], ['7', 0, Float32Array.of(3, 4)]);
  assert.equal(hit.metadata?.when, '1970-01-01T00:00:00.000Z');
  assert.deepEqual([next.id, next.distance, next.text], ['a', 5, 'first']);
  assert.equal(await notes.count({ $or: [{ labels: { $elemMatch: { $in: ['y'] } } }, { open: true }] }), 2);
  assert.equal(await notes.count({ $and: [{ 'a.size': { $gt: 0, $lte: 1 } }, { $not: { user: 'bo' } }] }), 1);
  assert.equal(await notes.count({ user: null, $id: { $ne: 'a' } }), 1);
  assert.equal(await notes.count({ when: { $lt: new Date(1) } }), 1);
  assert.equal(await notes.update([{ id: 'a', text: null, metadata: { b: 1 }, unset: true }, { id: 'z' }]), 1);
  assert.deepEqual(await notes.get(['a', 'z'], { withVector: false }), [{ id: 'a', metadata: { b: 1 } }, undefined]);
  const page = await notes.list({ limit: 2 });
  const rest = await notes.list({ after: page.next, withVector: false });
  assert.deepEqual([idsOf([...page.records, ...rest.records]).sort(), rest.next], [['7', 'a', 'c'], undefined]);
  const batch = { deleteWhere: { user: 'bo' }, delete: ['c'], upsert: [{ id: 'd', vector: [1, 1] }] };
  assert.equal((await notes.write(batch)).deleted, 2);
  assert.equal(await notes.deleteWhere({ $id: 'd' }), 1);
  await assert.rejects(notes.upsert([{ id: 'e', vector: [1] }]), { name: 'OnyxError', code: 'INVALID_ARGUMENT' });
  await assert.rejects(notes.upsert([{ id: 'e', vector: [1, 1], text: 'x'.repeat(300) }]), { code: 'TOO_LARGE' });
  await notes.configure({ maxRecordBytes: 512, capacity: null, properties: { model: 'next' } });
  const { mode, settings, backend } = await notes.info();
  assert.deepEqual([mode, settings.maxRecordBytes, settings.capacity], ['small', 512, undefined]);
  assert.deepEqual(settings.properties, { model: 'next' });
  assert(['native', 'portable'].includes(backend.kernels) && ['io_uring', 'threads'].includes(backend.io));
}

/** @param {import('onyx-ann').Database} database */
async function useLargeCollection(database, name, settings) {
  const points = await database.createCollection(name, { dimensions: 4, maxRecordBytes: 32, ...settings });
  const rows = Array.from({ length: 4200 }, (_, row) => ({ vector: pointAt(row) }));
  const phases = [];
  const options = { count: rows.length, signal: new AbortController().signal };
  assert.equal(await points.import(rows, { ...options, onProgress: ({ phase }) => phases.push(phase) }), rows.length);
  assert(phases.length > 0);
  const info = await points.info();
  assert.equal(info.mode, 'graph');
  const { effort, disk, hints, memory, query } = info;
  const figures = [effort.beam, effort.candidates, effort.rerank, disk.vaultBytes, disk.treeBytes, info.capacity];
  figures.push(hints.hintBytes, hints.pruningHintBytes, memory.budgetBytes, memory.usedBytes, memory.buildBytes);
  figures.push(query.requests, query.readBytes, query.writeBytes, query.rounds, info.settings.degree);
  assert(figures.every(Number.isFinite), String(figures));
  for (const asked of [{}, { candidates: 128 }, { candidates: 96, rerank: 48, beam: 4 }]) {
    const hits = await points.search(pointAt(1234), { k: 3, ...asked });
    assert.deepEqual([hits.length, hits[0].id], [3, '1234']);
  }
  const tuned = await points.tune({ recall: 0.8, k: 5, queries: [1, 2, 3, 4].map(pointAt) });
  assert(tuned.reached && tuned.recall >= 0.8 && tuned.curve[0].effort.candidates > 0);
  await points.configure({ effort: tuned.effort });
  await points.configure({ effort: { candidates: 64, rerank: 32, beam: 4 } });
  assert.equal(await points.delete([1234]), 1);
  await points.compact();
  assert.notEqual((await points.search(pointAt(1234)))[0].id, '1234');
  assert.equal((await points.verify()).records, rows.length - 1);
}

/** @param {import('onyx-ann').Database} database */
async function useReadyGraph(database) {
  const ring = await database.createCollection('ring', { dimensions: 4, maxRecordBytes: 32 });
  const rows = Array.from({ length: 4200 }, (_, row) => ({ vector: pointAt(row) }));
  await ring.import(rows, { graph: rows.map((_, row) => [(row + 1) % rows.length, (row * 7 + 3) % rows.length]) });
  assert.equal((await ring.search(pointAt(5))).length, 10);
  await database.dropCollection('ring');
}

/** @returns {import('onyx-ann').Anchor} */
function anchorInMemory() {
  const values = new Map();
  return {
    read: (name) => values.get(name),
    async compareAndSwap(name, old, next) {
      if (String(values.get(name)) !== String(old)) return false;
      values.set(name, Uint8Array.from(next));
      return true;
    },
  };
}

const [directory] = process.argv.slice(2);
const [data, copy, key, newKey] = [join(directory, 'data'), join(directory, 'copy'), generateKey(), generateKey()];
const anchor = fileAnchor(join(directory, 'anchor'));
const events = [];
await assert.rejects(open(data, { key, create: false }), { code: 'NOT_FOUND' });
const database = await open(data, {
  key,
  anchor,
  cacheDir: join(directory, 'trees'),
  workMemory: 2 ** 28,
  acceptRollback: false,
  trustCache: false,
  onIo: (event) => events.push(event),
  onNotice: ({ code, message }) => assert(code && message),
  onProgress: ({ done }) => assert(done >= 0),
});
await assert.rejects(open(data, { key }), { code: 'LOCKED' });
await useSmallCollection(database);
await useLargeCollection(database, 'plain', {});
await useLargeCollection(database, 'hinted', { metric: 'l2', hintBytes: 2, pruningHintBytes: 4, memory: 2 ** 24 });
await (await database.collection('hinted')).configure({ degree: 16 });
await useReadyGraph(database);
await assert.rejects(database.createCollection('notes', { dimensions: 2 }), { code: 'ALREADY_EXISTS' });
await assert.rejects(database.collection('ring'), (error) => error instanceof OnyxError && error.code === 'NOT_FOUND');
assert.deepEqual(await database.listCollections(), ['hinted', 'notes', 'plain']);
await database.backup(copy);
await database.rotateKey(newKey);
await database.close();
await assert.rejects(database.listCollections(), { code: 'CLOSED' });
assert(events.some(({ op, file, offset, length }) => op === 'write' && file && offset >= 0 && length > 0));

await assert.rejects(open(data, { key, anchor }), { code: 'WRONG_KEY' });
const restored = await open(copy, { key, anchor: anchorInMemory() });
for await (const record of (await restored.collection('notes')).export()) assert.equal(record.id, 'a');
assert.equal(await (await restored.collection('plain')).count(), 4199);
await restored.close();

const planned = plan({ count: 1_000_000, dimensions: 128, maxRecordBytes: 32, effort: { candidates: 64 } });
assert(planned.mode === 'graph' && planned.capacity >= 1_000_000 && planned.disk.vaultBytes > 0);
assert(recordBytes({ id: 'a', text: 'four' }) >= 5);
assert(limits.dimensions >= 16_384 && limits.k >= 10_000 && limits.maxRecordBytes >= 2 ** 20);
assert.equal(new OnyxError('IO', 'failed', { cause: 1 }).cause, 1);
