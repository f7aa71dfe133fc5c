// The baselines' graphs and codes, each made once and kept in the work directory.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { loadArrays, saveArrays } from '../data/array-file.js';
import type { Matrix } from '../data/matrix.js';
import { fileOf, loadBase, type PreparedSet } from '../data/prepared-set.js';
import { Compass } from './compass.js';
import { draftHnsw, HnswLinker } from './hnsw.js';
import { encodeProductCodes, type ProductCodes, TraversalHints } from './product-codes.js';
import type { VamanaIndex } from './vamana-search.js';

const HNSW_DEGREE = 64;
const HNSW_SEARCH_WIDTH = 80;
/** The first nodes are linked by one thread, since any two of them would meet. */
const HNSW_SERIAL_NODES = 1024;

/** A node's edges in the Vamana graph. */
export const EDGE_BYTES = 4 * 32;

/** The paper's three sizes for SIFT, and its larger ones for long vectors. */
export function pruningSizes({ dimensions }: PreparedSet): number[] {
  return [16, 32, 64, 128, 256].filter((bytes) => bytes <= (bytes <= 64 ? dimensions : dimensions / 2));
}

export async function buildHnsw(set: PreparedSet): Promise<void> {
  if (existsSync(fileOf(set, 'hnsw'))) return;
  const draft = draftHnsw(loadBase(set), set.metric, HNSW_DEGREE, HNSW_SEARCH_WIDTH);
  new HnswLinker(draft).insertUntil(Math.min(set.count, HNSW_SERIAL_NODES));
  const start = (): Worker => new Worker(new URL('hnsw-worker.mjs', import.meta.url), { workerData: draft });
  await Promise.all(Array.from({ length: availableParallelism() }, () => once(start(), 'exit')));
  saveArrays(fileOf(set, 'hnsw'), [draft.order, ...draft.layers]);
}

export function buildCodes({ set, parts }: { set: PreparedSet; parts: number }): void {
  if (existsSync(fileOf(set, `codes-${parts}`))) return;
  const { codebook, codes } = encodeProductCodes(loadBase(set), set.metric, parts);
  saveArrays(fileOf(set, `codes-${parts}`), [codebook, codes]);
}

export function loadCodes(set: PreparedSet, parts: number): ProductCodes {
  const [codebook, codes] = loadArrays(fileOf(set, `codes-${parts}`));
  return { parts, metric: set.metric, codebook: new Float32Array(codebook), codes: new Uint8Array(codes) };
}

/** The graph is the one that Onyx built when it imported the set. */
export function loadVamana(set: PreparedSet, base: Matrix, hintBytes: number): VamanaIndex {
  const [[start], edges] = loadArrays(fileOf(set, 'vamana')).map((buffer) => new Uint32Array(buffer));
  return {
    base,
    graph: { degree: edges.length / set.count, start, edges },
    hints: new TraversalHints(loadCodes(set, hintBytes)),
  };
}

export function loadCompass(set: PreparedSet, base: Matrix, hintBytes: number): Compass {
  const [order, ...layers] = loadArrays(fileOf(set, 'hnsw')).map((buffer) => new Uint32Array(buffer));
  return new Compass(base, { degree: HNSW_DEGREE, order, layers }, new TraversalHints(loadCodes(set, hintBytes)));
}
