import { expect, onTestFinished, test, vi } from 'vitest';
import { generateKey, open } from '../../src/index.js';
import { OnyxVectorStore } from '../../src/integrations/langchain.js';
import { temporaryDirectory } from '../server/test-server.js';
import { embeddings } from '../server/word-vectors.js';

const texts = ['red apple', 'red apple pie', 'red car', 'blue sea'];
const metadata = [{ file: 'a' }, { file: 'a' }, { file: 'b', loc: { line: 3 } }, { file: 'b' }];
const textsOf = (documents: { pageContent: string }[]) => documents.map(({ pageContent }) => pageContent);

async function place() {
  const database = await open(temporaryDirectory(), { key: generateKey() });
  onTestFinished(() => database.close());
  return { database, collectionName: 'documents', settings: { filterFields: { file: 'keyword' } } } as const;
}

test('it finds documents by similarity, with filters, scores and as a retriever', async () => {
  const store = await OnyxVectorStore.fromTexts(texts, metadata, embeddings, await place());
  const scored = await store.similaritySearchWithScore('red car', 2);
  expect(scored).toMatchObject([
    [{ id: expect.any(String), pageContent: 'red car', metadata: metadata[2] }, expect.closeTo(1, 5)],
    [{ pageContent: 'red apple' }, expect.closeTo(0.5, 5)],
  ]);
  expect(textsOf(await store.asRetriever({ k: 5, filter: { file: 'b' } }).invoke('red apple'))).toEqual([
    'red car',
    'blue sea',
  ]);
  await expect(store.similaritySearch('red', 1, { other: 1 })).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
});

test('MMR trades relevance for variety, within the filter', async () => {
  const store = await OnyxVectorStore.fromTexts(texts, metadata, embeddings, await place());
  const pick = async (options: object) =>
    textsOf(await store.maxMarginalRelevanceSearch('red apple', { k: 2, ...options }));
  expect(await pick({ lambda: 1 })).toEqual(['red apple', 'red apple pie']);
  expect(await pick({ lambda: 0.1 })).toEqual(['red apple', 'blue sea']);
  expect(await pick({ lambda: 0.1, filter: { file: 'a' } })).toEqual(['red apple', 'red apple pie']);
  expect(await pick({ filter: { file: 'none' } })).toEqual([]);
});

test('documents are replaced by id or by filter, and deleted by either', async () => {
  const store = new OnyxVectorStore(embeddings, await place());
  const documents = texts.map((pageContent, index) => ({ id: `d${index}`, pageContent, metadata: metadata[index] }));
  const all = async () => textsOf(await store.similaritySearch('red', 10)).sort();
  expect(await store.addDocuments(documents)).toEqual(['d0', 'd1', 'd2', 'd3']);
  await store.addDocuments([{ pageContent: 'green sea', metadata: { file: 'b' } }], { ids: ['d3'] });
  await store.addDocuments([{ pageContent: 'pear', metadata: { file: 'a' } }], { replace: { file: 'a' } });
  expect(await all()).toEqual(['green sea', 'pear', 'red car']);
  expect(textsOf(await store.getByIds(['d3', 'd0', 'd2']))).toEqual(['green sea', 'red car']);
  await expect(store.delete()).rejects.toThrow('either');
  await expect(store.addDocuments(documents, { ids: ['x'] })).rejects.toThrow('as many');
  await store.delete({ ids: ['d2'] });
  await store.delete({ filter: { file: 'a' } });
  expect(await all()).toEqual(['green sea']);
});

test('the first writes create the collection between them, and until then it is empty', async () => {
  const options = await place();
  const store = new OnyxVectorStore(embeddings, options);
  expect(await store.similaritySearch('red')).toEqual([]);
  await store.delete({ ids: ['a'] });
  expect(await options.database.listCollections()).toEqual([]);
  await Promise.all(texts.map((pageContent) => store.addDocuments([{ pageContent, metadata: {} }])));
  const collection = await options.database.collection('documents');
  expect(await new OnyxVectorStore(embeddings, { collection }).similaritySearch('red', 10)).toHaveLength(4);
});

test('an undefined collection beside a name does not hide the named one', async () => {
  const options = await place();
  await OnyxVectorStore.fromTexts(texts, metadata, embeddings, options);
  const store = new OnyxVectorStore(embeddings, { ...options, collection: undefined });
  expect(textsOf(await store.similaritySearch('blue sea', 1))).toEqual(['blue sea']);
});

test('an option that is ignored gets a warning, and the usual calls get none', async () => {
  const warning = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warning.mockRestore());
  const options = await place();
  const store = await OnyxVectorStore.fromTexts(texts, metadata, embeddings, options);
  await store.asRetriever({ searchType: 'mmr', searchKwargs: { fetchK: 3 } }).invoke('red');
  expect(warning).not.toHaveBeenCalled();
  new OnyxVectorStore(embeddings, { ...options, filter: { file: 'a' } });
  await store.addDocuments([{ pageContent: 'pear', metadata: {} }], ['id']);
  await store.delete({ ids: ['a'], namespace: 'n' });
  await store.maxMarginalRelevanceSearch('red', { k: 1, where: { file: 'a' } });
  await OnyxVectorStore.fromTexts(texts, metadata.slice(1), embeddings, options);
  const words = ['ignores filter', 'ignores a list', 'ignores namespace', 'ignores where', 'metadata for 3'];
  expect(warning.mock.calls.map(([message]) => message)).toEqual(words.map((part) => expect.stringContaining(part)));
  await expect(store.delete({ filter: null })).rejects.toThrow('either');
});

test("MMR keeps the library's order among equal documents", async () => {
  const store = await OnyxVectorStore.fromTexts(Array(12).fill('red'), {}, embeddings, await place());
  expect(await store.maxMarginalRelevanceSearch('red', { k: 12 })).toEqual(await store.similaritySearch('red', 20));
});

test('an embedder or a callback that rejects leaves the process running and the store unchanged', async () => {
  const options = await place();
  const store = await OnyxVectorStore.fromTexts(texts, metadata, embeddings, options);
  const fail = () => Promise.reject(new Error('down'));
  const broken = new OnyxVectorStore({ embedQuery: fail, embedDocuments: fail }, options);
  await expect(
    broken.addDocuments([{ pageContent: 'pear', metadata: {} }], { replace: { file: 'a' } }),
  ).rejects.toThrow('down');
  await expect(broken.maxMarginalRelevanceSearch('red', { k: 1 })).rejects.toThrow('down');
  const log = vi.spyOn(console, 'warn').mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  expect(await store.asRetriever({ k: 9, callbacks: [{ handleRetrieverEnd: fail }] }).invoke('red')).toHaveLength(4);
});

test('keyword and hybrid search find a term that the embeddings do not know', async () => {
  const options = await place();
  const store = new OnyxVectorStore(embeddings, { ...options, settings: { ...options.settings, textIndex: true } });
  expect(await store.hybridSearch('red')).toEqual([]);
  const all = [...texts, 'blue sea E_1234'];
  await store.addDocuments(all.map((pageContent, index) => ({ pageContent, metadata: metadata[index] ?? {} })));
  expect(await store.keywordSearchWithScore('E_1234')).toMatchObject([[{ pageContent: all[4] }, expect.any(Number)]]);
  const byWords = { k: 1, fusion: { weights: { text: 3 } } };
  expect(textsOf(await store.hybridSearch('red car E_1234', byWords))).toEqual([all[4]]);
  expect(textsOf(await store.asHybridRetriever({ filter: { file: 'b' } }).invoke('red'))).toEqual([
    'red car',
    'blue sea',
  ]);
});
