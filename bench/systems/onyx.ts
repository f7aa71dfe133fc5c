// This checkout of Onyx, with its default index and memory.
import * as onyx from '../../dist/index.js';
import { K, type PreparedSet } from '../data/prepared-set.js';
import { tenantOf } from '../data/tenants.js';
import { ID_ONLY_BYTES } from '../ours/database.js';
import { importCollection, openCollection } from './collection.js';
import { ladder, type System } from './system.js';

type VectorType = 'float16' | 'float32';

const LEAST_SCAN = 200;
const MOST_SCAN = 2_000_000;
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
        breadths: ladder(LEAST_SCAN, Math.min(count, MOST_SCAN)),
        depths: RERANKS,
        effortOf: (scan, rerank) => ({ scan, rerank }),
      }),
    },
  };
}
