// Zvec, which maps its files into memory.
import { join } from 'node:path';
import {
  ZVecCollectionSchema,
  ZVecCreateAndOpen,
  ZVecDataType,
  ZVecIndexType,
  ZVecMetricType,
  ZVecOpen,
  ZVecQuantizeType,
  type ZVecQuery,
  type ZVecVectorSchema,
} from '@zvec/zvec';
import { row } from '../data/matrix.js';
import { K, type PreparedSet } from '../data/prepared-set.js';
import { streamBatches } from '../data/records.js';
import { type Dials, ladder, type Place, type SearchEffort, type System } from './system.js';

interface IndexKind {
  settings: string;
  indexParams: ZVecVectorSchema['indexParams'];
  dials: Dials;
  paramsOf(effort: SearchEffort): ZVecQuery['params'];
}

/** The most that one call takes. */
const BATCH_ROWS = 1024;
const METRICS = { l2: ZVecMetricType.L2, dot: ZVecMetricType.IP, cosine: ZVecMetricType.COSINE };

function hnsw({ metric }: PreparedSet): IndexKind {
  const indexType = ZVecIndexType.HNSW;
  const quantizeType = ZVecQuantizeType.INT8;
  return {
    settings: 'HNSW, M 20, 8 bits',
    indexParams: { indexType, metricType: METRICS[metric], m: 20, efConstruction: 150, quantizeType },
    dials: { breadths: ladder(K, 2000), depths: [0, 1], effortOf: (ef, refine) => ({ ef, refine }) },
    paramsOf: ({ ef, refine }) => ({ indexType, ef, isUsingRefiner: refine > 0 }),
  };
}

function rq({ metric, count }: PreparedSet): IndexKind {
  const indexType = ZVecIndexType.IVF_RABITQ;
  const nList = Math.round(Math.sqrt(count));
  return {
    settings: `IVF-RaBitQ, ${nList} lists, 7 bits`,
    indexParams: { indexType, metricType: METRICS[metric], nList, totalBits: 7 },
    dials: { breadths: ladder(1, nList), depths: [0, 2], effortOf: (probes, refine) => ({ probes, refine }) },
    paramsOf: ({ probes, refine }) => ({
      indexType,
      nprobe: probes,
      isUsingRefiner: refine > 0,
      scaleFactor: refine || 1,
    }),
  };
}

const INDEXES = { hnsw, rq };

async function build({ set, directory }: Place, { indexParams }: IndexKind): Promise<undefined> {
  const schema = new ZVecCollectionSchema({
    name: 'vectors',
    vectors: { name: 'vector', dataType: ZVecDataType.VECTOR_FP32, dimension: set.dimensions, indexParams },
    fields: set.text ? [{ name: 'text', dataType: ZVecDataType.STRING }] : [],
  });
  const collection = ZVecCreateAndOpen(join(directory, 'zvec'), schema);
  for await (const { firstRow, vectors, texts } of streamBatches(set, BATCH_ROWS)) {
    const documents = Array.from({ length: vectors.count }, (_, at) => ({
      id: String(firstRow + at),
      vectors: { vector: row(vectors, at) },
      fields: texts ? { text: texts[at] } : {},
    }));
    const refusal = collection.insertSync(documents).find(({ ok }) => !ok);
    if (refusal) throw new Error(`Zvec refused a record: ${refusal.message}`);
  }
  collection.optimizeSync();
  collection.closeSync();
}

export function zvecSystem(name: keyof typeof INDEXES): System {
  return {
    storesText: true,
    build: (place) => build(place, INDEXES[name](place.set)),
    async open({ set, directory }) {
      const collection = ZVecOpen(join(directory, 'zvec'), { readOnly: true });
      const { settings, paramsOf } = INDEXES[name](set);
      return {
        settings,
        // For one caller, the call that blocks is the quicker one.
        search: (vector, effort) =>
          collection
            .querySync({ fieldName: 'vector', vector, topk: K, params: paramsOf(effort) })
            .map(({ id, fields }) => ({ row: Number(id), text: fields.text })),
        close: () => collection.closeSync(),
      };
    },
    tuning: { dials: (set) => INDEXES[name](set).dials },
  };
}
