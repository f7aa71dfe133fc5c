import { QdrantVectorStore } from '@langchain/qdrant';
import { QdrantClient } from '@qdrant/js-client-rest';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { defaultOptions } from '../../src/server/options.js';
import { idsOf, line, testServer } from './test-server.js';
import { embeddings } from './word-vectors.js';

// This client hands `fetch` a connection pool from undici 6, which Node 26 refuses before any request is sent.
if (Number.parseInt(process.versions.node, 10) >= 26) {
  const { fetch } = globalThis;
  beforeAll(() => void vi.stubGlobal('fetch', (url, options) => fetch(url, { ...options, dispatcher: undefined })));
  afterAll(() => vi.unstubAllGlobals());
}

test('@qdrant/js-client-rest works unchanged', async () => {
  const { url } = await testServer({ apiKey: 'key' });
  const client = new QdrantClient({ url, apiKey: 'key' });
  expect((await client.versionInfo()).version).toBe('1.18.0');
  expect(await client.createCollection('c', { vectors: { size: 2, distance: 'Euclid' } })).toBe(true);
  await expect(client.createCollection('c', { vectors: { size: 2, distance: 'Dot' } })).rejects.toMatchObject({
    status: 409,
  });
  expect(await client.collectionExists('c')).toEqual({ exists: true });
  await client.upsert('c', { points: line(5, (id) => ({ tags: ['all', `t${id}`] })) });
  await client.upsert('c', { batch: { ids: [5], vectors: [[5, 0]] } });
  await client.createPayloadIndex('c', { field_name: 'tags', field_schema: 'keyword' });
  expect(await client.getCollection('c')).toMatchObject({ points_count: 6, payload_schema: { tags: { points: 5 } } });

  const filter = { must_not: [{ key: 'tags', match: { value: 't0' } }] };
  expect(await client.search('c', { vector: [0, 0], limit: 1, filter })).toMatchObject([
    { id: 1, score: 1, payload: { tags: ['all', 't1'] } },
  ]);
  expect(idsOf((await client.query('c', { query: [9, 0], limit: 2, offset: 1 })).points)).toEqual([4, 3]);
  expect((await client.searchBatch('c', { searches: [{ vector: [2, 0], limit: 1 }] })).map(idsOf)).toEqual([[2]]);
  expect(await client.queryBatch('c', { searches: [{ query: [3, 0], limit: 1 }] })).toMatchObject([
    { points: [{ id: 3 }] },
  ]);

  await client.setPayload('c', { points: [1], payload: { a: 1 } });
  await client.deletePayload('c', { points: [1], keys: ['tags'] });
  expect(await client.retrieve('c', { ids: [1], with_vector: true })).toEqual([
    { id: 1, payload: { a: 1 }, vector: [1, 0] },
  ]);
  const page = await client.scroll('c', { limit: 4 });
  const rest = await client.scroll('c', { offset: page.next_page_offset });
  expect(idsOf([...page.points, ...rest.points]).sort()).toEqual([0, 1, 2, 3, 4, 5]);
  await client.delete('c', { points: [5] });
  await client.delete('c', { filter });
  expect(await client.count('c')).toEqual({ count: 1 });
  await client.deletePayloadIndex('c', 'tags');
  expect(await client.deleteCollection('c')).toBe(true);
  expect(await client.getCollections()).toEqual({ collections: [] });
});

test('@langchain/qdrant works unchanged', async () => {
  const filterFields = { 'metadata.source': 'tags' } as const;
  const { url } = await testServer({ newCollections: { ...defaultOptions.newCollections, filterFields } });
  const texts = ['red apple', 'red apple pie', 'red car', `blue ${'sea '.repeat(2000)}`];
  const metadata = [{ source: 'a' }, { source: ['a', 'b'] }, { source: 'b', loc: { line: 3 } }, {}];
  const store = await QdrantVectorStore.fromTexts(texts, metadata, embeddings, { url, collectionName: 'documents' });
  const textsOf = (documents: { pageContent: string }[]) => documents.map(({ pageContent }) => pageContent);

  const [[best, score]] = await store.similaritySearchWithScore('red apple', 1);
  expect([best.pageContent, best.metadata, score]).toEqual(['red apple', { source: 'a' }, expect.closeTo(1, 5)]);
  const filter = { must: [{ key: 'metadata.source', match: { value: 'b' } }] };
  expect(textsOf(await store.similaritySearch('red apple', 5, filter))).toEqual(['red apple pie', 'red car']);
  expect(textsOf(await store.maxMarginalRelevanceSearch('red apple', { k: 2, fetchK: 3, lambda: 0.9 }))).toEqual([
    'red apple',
    'red car',
  ]);
  await store.delete({ ids: [best.id as string] });
  await store.delete({ filter });
  expect(textsOf(await store.similaritySearch('red apple', 5))).toEqual([texts[3]]);
});
