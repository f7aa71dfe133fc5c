import { sum } from '../../sum.js';
import { type Effort, MOST_EFFORT } from '../index-kind.js';
import type { Metric } from '../metric.js';

/** The public settings of a graph. Every size and every count of reads follows from these alone. */
export interface GraphShape {
  dimensions: number;
  metric: Metric;
  slots: number;
  /** The most edges of a node (R). */
  degree: number;
  /** At most `MAX_CELLS`. 0 gives the paper's search: plain hints, one start node and no scan. */
  cells: number;
  /** Further cells, which inserts found. With none, there are no neutral codebooks either. */
  spareCells?: number;
  /** The code in a traversal hint, from 1 to `dimensions`. */
  hintBytes: number;
  /** The code in a pruning hint, from 1 to `dimensions`. */
  pruningHintBytes: number;
}

/** The store of the nodes' edges and pruning hints. */
export const TRAVERSAL_STORE = 'traversal';
/** Choices for each byte of a code. */
export const CODEWORDS = 256;
export const MAX_CELLS = 0xffff;
/** A traversal hint's cell, length and bias, which come before its code. */
export const HINT_HEADER_BYTES = 8;
/** The start node and the exponent of the scale, which come before the quantizers' floats. */
export const QUANTIZER_HEADER_BYTES = 8;
/** The number of spare cells founded, which comes after them. */
const FOUNDED_BYTES = 4;
/** The most hints that a scan hands to a kernel at once. */
export const SCAN_CHUNK = 4096;

/** Finer cells matter only once a scan covers a small share of the slots, and their centres take memory. */
export function defaultCells(slots: number): number {
  const perRoot = Math.max(2, Math.min(4, slots / 100_000));
  return Math.max(1, Math.min(MAX_CELLS, Math.round(perRoot * Math.sqrt(slots))));
}

/** None where a hint's 16 bits could not number the lists. */
export function defaultSpareCells(cells: number): number {
  return Math.max(0, Math.min(Math.max(128, Math.ceil(cells / 4)), Math.floor(MAX_CELLS / 2) - cells));
}

/** A quarter of a byte a dimension up to 128 dimensions, falling towards an eighth: long vectors are more redundant. */
export function defaultHintBytes(dimensions: number): number {
  if (dimensions <= 128) return Math.min(dimensions, Math.max(16, Math.ceil(dimensions / 4)));
  return 16 + Math.ceil(dimensions / 8);
}

/** It codes what the traversal hint missed, and the two together take up to half a byte a dimension. */
export function defaultPruningHintBytes(dimensions: number): number {
  const half = Math.ceil(dimensions / 2);
  return Math.min(half, Math.max(16, half - defaultHintBytes(dimensions)), 32 + Math.ceil(dimensions / 4));
}

/** With no cells, every vector is coded against one centre, the origin. */
export function centreCount(shape: GraphShape): number {
  return Math.max(1, shape.cells) + (shape.spareCells ?? 0);
}

/** The pairs of codebooks: the trained one, and a neutral one for later vectors that it describes badly. */
export function bookCount(shape: GraphShape): number {
  return shape.spareCells ? 2 : 1;
}

/** A cell has a list of hints for each pair of codebooks. List `book * centreCount + cell` is what a hint names. */
export function listCount(shape: GraphShape): number {
  return bookCount(shape) * centreCount(shape);
}

export function quantizerBytes(shape: GraphShape): number {
  const vectors = 1 + centreCount(shape) + 2 * CODEWORDS * bookCount(shape);
  return QUANTIZER_HEADER_BYTES + 4 * shape.dimensions * vectors + (shape.spareCells ? FOUNDED_BYTES : 0);
}

export function hintRowBytes(shape: GraphShape): number {
  return HINT_HEADER_BYTES + shape.hintBytes;
}

/** A traversal block holds the edges, then the pruning row. */
export function traversalBlockBytes(shape: GraphShape): number {
  return 4 * shape.degree + shape.pruningHintBytes;
}

/** Lays columns of `count` rows each side by side, as the parts of `count` slots. */
export function joinParts(count: number, columns: Uint8Array[]): Uint8Array {
  const parts = new Uint8Array(sum(columns.map(({ length }) => length)));
  for (let row = 0, at = 0; row < count; row++) {
    for (const column of columns) {
      const width = column.length / count;
      parts.set(column.subarray(row * width, (row + 1) * width), at);
      at += width;
    }
  }
  return parts;
}

/** Queries whose tables an index keeps for reuse. A large index can afford enough that many callers make no garbage. */
export function pooledQueries(shape: GraphShape): number {
  return shape.slots < 100_000 ? 2 : 8;
}

/** What a seal holds of an index. */
export function indexStateBytes(shape: GraphShape): number {
  return quantizerBytes(shape) + shape.slots * hintRowBytes(shape);
}

/** The arrays that an index keeps while it serves. Each search in flight beyond the pooled ones adds one table. */
export function indexMemoryBytes(shape: GraphShape): number {
  const cellLists = 4 * shape.slots + 4 * (listCount(shape) + 1);
  const query = 4 * CODEWORDS * shape.hintBytes * bookCount(shape) + 8 * listCount(shape) + 4 * shape.dimensions;
  const scan = (8 + 4 * bookCount(shape)) * SCAN_CHUNK + 24 * centreCount(shape);
  return indexStateBytes(shape) + cellLists + pooledQueries(shape) * query + scan;
}

/** How many allowed hints a search scores in memory before its first read. A low effort on few slots needs fewer. */
export function scannedHints({ slots }: GraphShape, candidates: number): number {
  return Math.min(8192, Math.max(Math.ceil(slots / 16), 192 * candidates)) + 64 * candidates;
}

/**
 * A walk has two uses: its later rounds follow edges, and its pruning hints choose what to refine. After a scan, one of
 * a single round whose nodes are all refined has neither, so it is left out.
 */
export function traversalReads({ cells }: GraphShape, { candidates, rerank, beam }: Effort): number {
  return cells > 0 && beam >= candidates && rerank >= candidates ? 0 : candidates;
}

/** How many times more reads make up for hints that are smaller than usual. */
function coarseness(usualBytes: number, bytes: number): number {
  return Math.min(16, Math.max(1, usualBytes / bytes) ** 2);
}

/** An effort that reaches a recall of 0.9 with room to spare on the sets of the benchmark. */
export function defaultEffort(shape: GraphShape, k: number): Effort {
  const usualHint = defaultHintBytes(shape.dimensions);
  const usualBoth = usualHint + defaultPruningHintBytes(shape.dimensions);
  const margin = Math.max(6, k / 4);
  const rerank = k + Math.ceil(margin * coarseness(usualBoth, shape.hintBytes + shape.pruningHintBytes));
  const wanted = (shape.cells === 0 ? 12 : 3) * (k + margin) * coarseness(usualHint, shape.hintBytes);
  const candidates = Math.max(rerank, Math.min(MOST_EFFORT, 16 * Math.ceil(wanted / 16)));
  // With no scan, a walk needs many rounds to get from the start node to the query.
  return { candidates, rerank, beam: shape.cells === 0 ? 8 : Math.max(16, Math.ceil(candidates / 4)) };
}

/** Traversal reads for each inserted vector. Its edges are chosen among the nodes read. */
export function insertAccesses(shape: GraphShape): number {
  return Math.max(shape.cells === 0 ? 128 : 64, 2 * shape.degree);
}
