import { existsSync } from 'node:fs';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { temporaryDirectory, testServer } from '../test-server.js';
import { wordVector } from '../word-vectors.js';

beforeEach(({ skip }) => {
  skip(!existsSync(new URL('node_modules', import.meta.url)), 'run npm install in test/server/clients first');
});

async function mem0At(url: string) {
  // mem0 prints each refusal that it swallows; the tests read them from the server's log.
  const printing = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => printing.mockRestore());
  const { offlineMem0 } = await import('./offline-mem0.js');
  return offlineMem0({ url, dimensions: 64, directory: temporaryDirectory() });
}

test('mem0ai keeps all 600 memories of one entity', async () => {
  const server = await testServer();
  const { memory, remember } = await mem0At(server.url);
  const ids = new Set<string>();
  for (let day = 0; day < 600; day++) ids.add(await remember(`climbed "Mount Fuji" on day ${day}`, 'u1'));
  const filter = { must: { key: 'data', match: { value: 'Mount Fuji' } } };
  const { points } = await server.ok('POST', '/collections/memories_entities/points/scroll', { filter });
  expect(new Set(points[0].payload.linkedMemoryIds)).toEqual(ids);
  const { results } = await memory.getAll({ filters: { user_id: 'u1' }, topK: 1000 });
  expect(new Set(results.map(({ id }) => id))).toEqual(ids);
  expect(ids.size).toBe(600);
});

test('mem0ai adds, searches, filters, updates and deletes', async () => {
  const server = await testServer();
  const { memory, remember } = await mem0At(server.url);
  const tea = await remember('likes green tea from "Mount Fuji"', 'u1', { topic: ['food', 'drink'] });
  const chess = await remember('plays chess and likes puzzles', 'u1', { topic: 'games' });
  await remember('likes green tea too', 'u2');
  const found = async (query: string, filters = {}) =>
    (await memory.search(query, { filters: { user_id: 'u1', ...filters } })).results.map(({ id }) => id);

  expect(await found('likes green tea')).toEqual([tea, chess]);
  expect(await found('likes green tea', { topic: 'games' })).toEqual([chess]);
  await memory.update(chess, 'plays go');
  expect((await memory.get(chess))?.memory).toBe('plays go');
  expect((await server.ok('GET', '/collections/memories_entities')).points_count).toBeGreaterThan(0);
  await memory.delete(tea);
  expect((await memory.getAll({ filters: { user_id: 'u1' } })).results).toMatchObject([{ id: chess }]);
  await memory.deleteAll({ userId: 'u1' });
  expect((await server.ok('GET', '/collections/memories')).points_count).toBe(1);

  // Refused are only its second attempts to create a collection, and a write with inference, which it repeats without.
  const refusals = server.logs.map((text) => JSON.parse(text)).filter(({ msg }) => msg === 'refused');
  expect(new Set(refusals.map(({ route, reason }) => `${route} ${reason}`))).toEqual(
    new Set(['upsert_points unsupported', 'create_collection already_exists']),
  );
});

test('@llamaindex/qdrant adds, queries, filters and deletes', async () => {
  const { QdrantVectorStore } = await import('@llamaindex/qdrant');
  const { TextNode } = await import('@llamaindex/core/schema');
  const { BaseEmbedding } = await import('@llamaindex/core/embeddings');
  class WordEmbedding extends BaseEmbedding {
    async getTextEmbedding(text: string) {
      return wordVector(text);
    }
  }
  const { url } = await testServer();
  const store = new QdrantVectorStore({ url, collectionName: 'nodes', embeddingModel: new WordEmbedding() });
  const texts = ['red apple', 'red car', `blue ${'sea '.repeat(2000)}`];
  const nodes = texts.map((text, index) => {
    const relationships = { SOURCE: { nodeId: `document-${index % 2}`, metadata: {} } };
    return new TextNode({
      text,
      embedding: wordVector(text),
      metadata: { year: 2020 + index, topic: ['all', `t${index}`] },
      relationships,
    });
  });
  await store.add(nodes);
  const found = async (...filters: object[]) => {
    const query = { queryEmbedding: wordVector('red apple'), similarityTopK: 5, mode: 'default', filters: { filters } };
    return (await store.query(query)).nodes.map(({ text }) => text);
  };

  expect(await found()).toEqual(texts);
  expect(await found({ key: 'year', operator: '>', value: 2020 })).toEqual(texts.slice(1));
  expect(
    await found({ key: 'topic', operator: 'in', value: ['t0', 't1'] }, { key: 'year', operator: '!=', value: 2020 }),
  ).toEqual(['red car']);
  await store.delete('document-0');
  expect(await found()).toEqual(['red car']);
});

test('@mastra/qdrant upserts, queries, filters, updates and deletes', async () => {
  process.env.MASTRA_TELEMETRY_DISABLED = '1';
  const { QdrantVector } = await import('@mastra/qdrant');
  const store = new QdrantVector({ id: 'onyx', url: (await testServer()).url });
  const indexName = 'notes';
  const texts = ['red apple', 'red car', 'blue sea'];
  const metadata = texts.map((text, row) => ({
    text,
    year: 2020 + row,
    tags: ['all', `t${row}`].slice(0, row + 1),
    shop: { place: { lat: 50 + row, lon: 0 } },
    parts: [{ name: text, size: row }],
  }));
  await store.createIndex({ indexName, dimension: 64 });
  const ids = await store.upsert({ indexName, vectors: texts.map((text) => wordVector(text, 64)), metadata });
  const found = async (filter?: object) =>
    (await store.query({ indexName, queryVector: wordVector('red apple', 64), filter })).map(
      (hit) => hit.metadata.text,
    );

  expect(await found()).toEqual(texts);
  expect(await found({ year: { $gt: 2020 }, tags: { $in: ['t1', 't9'] } })).toEqual(['red car']);
  expect(await found({ $or: [{ year: 2020 }, { text: { $regex: 'sea' } }] })).toEqual(['red apple', 'blue sea']);
  expect(await found({ tags: { $count: { $gt: 1 } } })).toEqual(texts.slice(1));
  const circle = { type: 'radius', center: { lat: 52, lon: 0 }, radius: 1000 };
  expect(await found({ 'shop.place': { $geo: circle } })).toEqual(['blue sea']);
  expect(await found({ 'parts[]': { $nested: { name: 'red car', size: 1 } } })).toEqual(['red car']);
  await store.updateVector({ indexName, id: ids[2], update: { vector: wordVector('apple red apple', 64) } });
  expect(await found()).toEqual(['red apple', 'blue sea', 'red car']);
  await store.updateVector({ indexName, filter: { year: { $lt: 2022 } }, update: { metadata: { old: true } } });
  expect(await found({ old: true })).toEqual(texts.slice(0, 2));
  await store.deleteVectors({ indexName, filter: { old: true } });
  expect(await store.describeIndex({ indexName })).toMatchObject({ dimension: 64, count: 1, metric: 'cosine' });
  await store.deleteIndex({ indexName });
  expect(await store.listIndexes()).toEqual([]);
});
