// LanceDB, with its index in its cache and its files in the page cache.
import { connect, Index, type Table } from '@lancedb/lancedb';
import * as arrow from 'apache-arrow';
import type { Matrix } from '../data/matrix.js';
import type { Upsert } from '../data/passes.js';
import { K, type PreparedSet } from '../data/prepared-set.js';
import { streamBatches } from '../data/records.js';
import { type Dials, type Found, ladder, type SearchEffort, type System } from './system.js';

interface IndexKind {
  settings: string;
  config: Index;
  dials: Dials;
}

const TABLE = 'vectors';
/** Each batch becomes a file, and a search is slower for every file that it reads from. Node's buffers set the limit. */
const BATCH_BYTES = 2 ** 30;
/** At 0 it goes by its codes alone, and reads no vectors. */
const REFINE_FACTORS = [0, 2, 3, 5, 10, 20];
const HNSW_PARTITION_ROWS = 2 ** 20;

/** Each partition that is probed has a fixed cost, so a few large ones can beat the usual square root. */
function partitionsOf({ count }: PreparedSet, isCoarse: boolean): number {
  return Math.round(Math.sqrt(count) / (isCoarse ? 8 : 1));
}

function probing(partitions: number): Dials {
  return {
    breadths: ladder(1, partitions),
    depths: REFINE_FACTORS,
    effortOf: (probes, refine) => ({ probes, refine }),
  };
}

function ivfPq(set: PreparedSet, isCoarse: boolean): IndexKind {
  let numSubVectors = Math.ceil(set.dimensions / 4);
  while (set.dimensions % numSubVectors !== 0) numSubVectors++;
  const numPartitions = partitionsOf(set, isCoarse);
  return {
    settings: `IVF-PQ, ${numPartitions} partitions, ${numSubVectors} B codes`,
    config: Index.ivfPq({ numPartitions, numSubVectors, distanceType: set.metric }),
    dials: probing(numPartitions),
  };
}

function ivfRq(set: PreparedSet, isCoarse: boolean): IndexKind {
  const numPartitions = partitionsOf(set, isCoarse);
  return {
    settings: `IVF-RQ, ${numPartitions} partitions, 1 bit`,
    config: Index.ivfRq({ numPartitions, numBits: 1, distanceType: set.metric }),
    dials: probing(numPartitions),
  };
}

function ivfHnswSq({ count, metric }: PreparedSet): IndexKind {
  const probes = Math.ceil(count / HNSW_PARTITION_ROWS);
  return {
    settings: `IVF-HNSW-SQ, ${probes} ${probes === 1 ? 'partition' : 'partitions'}, M 20`,
    config: Index.hnswSq({ numPartitions: probes, m: 20, efConstruction: 150, distanceType: metric }),
    dials: {
      breadths: ladder(K, 2000),
      depths: [0, 2],
      effortOf: (ef, refine) => ({ probes, ef: Math.max(ef, K * refine), refine }),
    },
  };
}

export const INDEXES = {
  pq: (set: PreparedSet): IndexKind => ivfPq(set, false),
  'pq-coarse': (set: PreparedSet): IndexKind => ivfPq(set, true),
  rq: (set: PreparedSet): IndexKind => ivfRq(set, false),
  'rq-coarse': (set: PreparedSet): IndexKind => ivfRq(set, true),
  hnsw: ivfHnswSq,
};

/** Arrow's own builder is slow, and that would count against LanceDB's import. */
function textColumn(texts: string[]): arrow.Data<arrow.Utf8> {
  const valueOffsets = new Int32Array(texts.length + 1);
  for (const [at, text] of texts.entries()) valueOffsets[at + 1] = valueOffsets[at] + Buffer.byteLength(text);
  const data = Buffer.allocUnsafe(valueOffsets[texts.length]);
  for (const [at, text] of texts.entries()) data.write(text, valueOffsets[at]);
  return arrow.makeData({ type: new arrow.Utf8(), length: texts.length, valueOffsets, data });
}

function arrowTable(ids: Int32Array, vectors: Matrix, texts: string[] | undefined): arrow.Table {
  const { count: length, dimensions, values } = vectors;
  const type = new arrow.FixedSizeList(dimensions, new arrow.Field('item', new arrow.Float32(), true));
  const vector = arrow.makeData({ type, length, child: arrow.makeData({ type: new arrow.Float32(), data: values }) });
  const id = arrow.makeData({ type: new arrow.Int32(), data: ids });
  const columns: Record<string, arrow.Data> = texts ? { id, vector, text: textColumn(texts) } : { id, vector };
  return new arrow.Table([new arrow.RecordBatch(columns)]);
}

async function search(table: Table, set: PreparedSet, query: Float32Array, effort: SearchEffort): Promise<Found[]> {
  const request = table.vectorSearch(query).distanceType(set.metric).nprobes(effort.probes).limit(K);
  request.select(set.text ? ['id', 'text', '_distance'] : ['id', '_distance']);
  if (effort.ef) request.ef(effort.ef);
  if (effort.refine) request.refineFactor(effort.refine);
  const hits = await request.toArrow();
  const texts = hits.getChild('text');
  return Array.from<number, Found>(hits.getChild('id')?.toArray() ?? [], (row, at) => ({ row, text: texts?.get(at) }));
}

async function mergeInsert(table: Table, { dimensions, text }: PreparedSet, batch: Upsert[]): Promise<void> {
  const vectors = { count: batch.length, dimensions, values: new Float32Array(batch.length * dimensions) };
  for (const [at, { vector }] of batch.entries()) vectors.values.set(vector, at * dimensions);
  const data = arrowTable(
    Int32Array.from(batch, ({ id }) => id),
    vectors,
    text && batch.map((each) => each.text ?? ''),
  );
  const { numUpdatedRows } = await table
    .mergeInsert('id')
    .whenMatchedUpdateAll()
    .whenNotMatchedInsertAll()
    .execute(data);
  if (numUpdatedRows !== batch.length) throw new Error(`LanceDB replaced ${numUpdatedRows} of ${batch.length} rows.`);
}

/** The first call indexes the ids, without which each call would scan them all. */
function upserter(table: Table, set: PreparedSet): (batch: Upsert[]) => Promise<void> {
  let indexing: Promise<void> | undefined;
  return async (batch) => {
    indexing ??= table.createIndex('id', { config: Index.btree() });
    await indexing;
    await mergeInsert(table, set, batch);
  };
}

export function lanceSystem(name: keyof typeof INDEXES): System {
  return {
    storesText: true,
    async build({ set, directory }) {
      const connection = await connect(directory);
      let table: Table | undefined;
      for await (const { firstRow, vectors, texts } of streamBatches(
        set,
        Math.floor(BATCH_BYTES / (4 * set.dimensions)),
      )) {
        const ids = new Int32Array(vectors.count).map((_, at) => firstRow + at);
        if (table) await table.add(arrowTable(ids, vectors, texts));
        else table = await connection.createTable(TABLE, arrowTable(ids, vectors, texts));
      }
      await table?.createIndex('vector', { config: INDEXES[name](set).config });
      return undefined;
    },
    async open({ set, directory }) {
      const table = await (await connect(directory)).openTable(TABLE);
      await table.prewarmIndex('vector_idx');
      return {
        settings: INDEXES[name](set).settings,
        search: (query, effort) => search(table, set, query, effort),
        upsert: upserter(table, set),
        close: () => table.close(),
      };
    },
    tuning: { dials: (set) => INDEXES[name](set).dials },
  };
}
