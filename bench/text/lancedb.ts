// LanceDB's hybrid search, with both indexes in its cache and its files in the page cache.
import { connect, Index, rerankers } from '@lancedb/lancedb';
import * as arrow from 'apache-arrow';
import type { Matrix } from '../data/matrix.js';

export interface Peer {
  nearest(vector: Float32Array): Promise<number[]>;
  hybrid(vector: Float32Array, text: string): Promise<unknown>;
  close(): void;
}

/** Its `ef`. The run reports the recall that this gives, beside Onyx's. */
export const LANCE_BREADTH = 40;

function tableOf({ count: length, dimensions, values }: Matrix, texts: string[]): arrow.Table {
  const type = new arrow.FixedSizeList(dimensions, new arrow.Field('item', new arrow.Float32(), true));
  const child = arrow.makeData({ type: new arrow.Float32(), data: values.slice() });
  return new arrow.Table({
    id: arrow.makeVector(Int32Array.from(texts.keys())),
    vector: arrow.makeVector(arrow.makeData({ type, length, child })),
    text: arrow.vectorFromArray(texts, new arrow.Utf8()),
  });
}

export async function buildLance(directory: string, vectors: Matrix, texts: string[], k: number): Promise<Peer> {
  const table = await (await connect(directory)).createTable('passages', tableOf(vectors, texts));
  const graph = Index.hnswSq({ numPartitions: 1, m: 20, efConstruction: 150, distanceType: 'cosine' });
  await table.createIndex('vector', { config: graph });
  await table.createIndex('text', { config: Index.fts({ withPosition: false, stem: true, removeStopWords: true }) });
  for (const name of ['vector_idx', 'text_idx']) await table.prewarmIndex(name);
  const reranker = await rerankers.RRFReranker.create();
  const near = (vector: Float32Array) =>
    table.vectorSearch(vector).distanceType('cosine').nprobes(1).ef(LANCE_BREADTH).limit(k);
  return {
    nearest: async (vector) => (await near(vector).select(['id', 'text', '_distance']).toArray()).map(({ id }) => id),
    hybrid: (vector, text) => near(vector).fullTextSearch(text).rerank(reranker).select(['id', 'text']).toArrow(),
    close: () => table.close(),
  };
}
