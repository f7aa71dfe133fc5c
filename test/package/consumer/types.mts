import { generateKey, type Hit, open } from 'onyx-ann';
import { embedder } from 'onyx-ann/embed';
import { openVectors } from 'onyx-ann/formats';
import { OnyxVectorStore } from 'onyx-ann/langchain';

const database = await open('data', { key: generateKey() });
const rows = await database.createCollection('rows', { dimensions: 8 });
await rows.import((await openVectors('rows.fbin')).records());
export const hits: Hit[] = await rows.search(new Float32Array(8));
export const vectors: Float32Array[] = await (await embedder('model'))(['text']);
export const store: typeof OnyxVectorStore = OnyxVectorStore;

// @ts-expect-error: were the types lost on the way, this would pass as `any`.
await database.createCollection('rows', { dimensions: 8, metric: 'manhattan' });
