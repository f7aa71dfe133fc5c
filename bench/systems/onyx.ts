// This checkout of Onyx, with its default index and memory.
import * as onyx from '../../dist/index.js';
import { K, loadQuestions, type PreparedSet, recallOf } from '../data/prepared-set.js';
import { tenantOf } from '../data/tenants.js';
import { COLLECTION, ID_ONLY_BYTES } from '../ours/database.js';
import { foundIn, importCollection, openCollection, openDatabase } from './collection.js';
import { ladder, type Place, type System } from './system.js';

type VectorType = 'float16' | 'float32';

/** What a search does when it is given no effort. The traffic is that of one search, with its evictions. */
export interface Defaults {
  effort: object;
  recall: number;
  requests: number;
  readBytes: number;
  writeBytes: number;
}

const LEAST_SCAN = 200;
const RERANKS = [K, 11, 12, 14, 16, 20, 26, 36, 52, 80];

/** Records with text also have a tenant to filter by, which the other systems are spared. */
export function onyxSettings(set: PreparedSet, vectorType: VectorType): onyx.CollectionSettings {
  const vectors = { dimensions: set.dimensions, metric: set.metric, vectorType };
  const withText = { recordLayout: 'packed', filterFields: { tenant: 'keyword' } } as const;
  return { ...vectors, ...(set.text ? withText : { maxRecordBytes: ID_ONLY_BYTES }) };
}

export function onyxSystem(vectorType: VectorType, storesText: boolean): System {
  return {
    storesText,
    build(place) {
      const set = storesText ? place.set : { ...place.set, text: undefined };
      const metadataOf = (row: number): onyx.Metadata => ({ tenant: tenantOf(row) });
      return importCollection(onyx, { ...place, set }, onyxSettings(set, vectorType), set.text && metadataOf);
    },
    open: (place) => openCollection(onyx, place),
    tuning: {
      dials: ({ count }) => ({
        breadths: ladder(LEAST_SCAN, count),
        depths: RERANKS,
        effortOf: (scan, rerank) => ({ scan, rerank }),
      }),
    },
  };
}

export async function measureDefaults(place: Place): Promise<Defaults> {
  const questions = loadQuestions(place.set);
  let totals = { requests: 0, read: 0, write: 0 };
  const onIo = ({ op, length }: onyx.IoEvent): void => {
    if (op !== 'read' && op !== 'write') return;
    totals.requests++;
    totals[op] += length;
  };
  const database = await openDatabase(onyx, place, { onIo });
  const collection = await database.collection(COLLECTION);
  const search = async (query: Float32Array): Promise<number[]> =>
    foundIn(await collection.search(query)).map(({ row }) => row);
  // What opening the collection reads is no part of a search.
  await search(questions.queries[0]);
  totals = { requests: 0, read: 0, write: 0 };
  const recall = await recallOf(questions, search, 8);
  const [requests, readBytes, writeBytes] = Object.values(totals).map((total) => total / questions.queries.length);
  const { effort } = await collection.info();
  await database.close();
  return { effort, recall, requests, readBytes, writeBytes };
}
