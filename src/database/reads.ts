import { bytesOf } from '../crypto/byte-stream.js';
import { HASH_WORDS } from '../crypto/keyed-hash.js';
import { type BlockStore, NO_BLOCK } from '../oram/block-store.js';
import { nearestExactly } from '../search/exact/nearest.js';
import type { Condition } from '../search/filter/condition.js';
import { slotsAfter } from '../search/filter/paging.js';
import type { Hits } from '../search/graph/greedy-search.js';
import { effortFor } from './effort.js';
import { joined, StoredBody } from './record-codec.js';
import type { Serving } from './serving.js';
import type { Effort, Hit, Page, PartialRecord } from './types.js';

export interface Query {
  vector: Float32Array;
  k: number;
  effort: Partial<Effort>;
}

/** Blocks are mostly padding, so a long read holds only this much of them at a time. */
const PIECE_BYTES = 16 * 2 ** 20;

/** Exactly `count` addresses, so that the reads do not show how many of them are real. */
function padded(slots: ArrayLike<number>, count: number): Uint32Array {
  const addresses = new Uint32Array(count).fill(NO_BLOCK);
  addresses.set(slots);
  return addresses;
}

export async function readVectors(store: BlockStore, slots: Uint32Array): Promise<Float32Array> {
  const vectors = new Float32Array((slots.length * store.blockBytes) / 4);
  await store.read(slots, bytesOf(vectors));
  return vectors;
}

/** The id, text and metadata in each slot. */
export async function readBodies(store: BlockStore, slots: Uint32Array): Promise<(PartialRecord | undefined)[]> {
  const { blockBytes } = store;
  const pieceBlocks = Math.ceil(PIECE_BYTES / blockBytes);
  const blocks = Buffer.alloc(Math.min(pieceBlocks, slots.length) * blockBytes);
  const bodies: (PartialRecord | undefined)[] = [];
  for (let first = 0; first < slots.length; first += pieceBlocks) {
    const piece = slots.subarray(first, first + pieceBlocks);
    await store.read(piece, blocks);
    piece.forEach((slot, index) => {
      bodies.push(slot === NO_BLOCK ? undefined : new StoredBody(blocks, index * blockBytes, blockBytes).decode());
    });
  }
  return bodies;
}

function vectorAt(vectors: Float32Array, index: number, { layout }: Serving): Float32Array {
  const { dimensions } = layout.settings;
  return vectors.slice(index * dimensions, (index + 1) * dimensions);
}

/** The nearest of the `allowed` slots. */
export async function findNearest(serving: Serving, { vector, k, effort }: Query, allowed: Uint8Array): Promise<Hits> {
  const { layout, graph, refinement } = serving;
  if (graph) {
    const stores = { traversal: graph.traversal, refinement };
    const counts = effortFor(graph.index.shape, k, layout.settings.effort, effort);
    return graph.index.search(stores, vector, { k, ...counts }, allowed);
  }
  const nearest = nearestExactly(layout.settings.metric, vector, serving.vectors, allowed, k);
  return { ...nearest, vectors: await readVectors(refinement, nearest.slots) };
}

/** The search, and then the fetch of exactly `k` records: reading the winners anywhere else would give them away. */
export async function search(
  serving: Serving,
  query: Query,
  condition: Condition | undefined,
  withVector: boolean,
): Promise<Hit[]> {
  const { slots, distances, vectors } = await findNearest(serving, query, serving.catalog.matching(condition));
  const bodies = await readBodies(serving.records, serving.graph ? padded(slots, query.k) : slots);
  return bodies.flatMap((body, index) => {
    if (!body) return [];
    const { id, ...contents } = body;
    const hit: Hit = { id, distance: distances[index], ...contents };
    if (withVector) hit.vector = vectorAt(vectors, index, serving);
    return [hit];
  });
}

async function readRecords(
  serving: Serving,
  slots: Uint32Array,
  withVector: boolean,
): Promise<(PartialRecord | undefined)[]> {
  const [bodies, vectors] = await Promise.all([
    readBodies(serving.records, slots),
    withVector ? readVectors(serving.refinement, slots) : undefined,
  ]);
  return vectors ? bodies.map((body, index) => body && joined(body, vectorAt(vectors, index, serving))) : bodies;
}

/** One read for each id, whether it exists or is repeated. */
export function get(serving: Serving, ids: string[], withVector: boolean): Promise<(PartialRecord | undefined)[]> {
  return readRecords(serving, serving.catalog.slotsOf(serving.catalog.hash.all(ids)), withVector);
}

export interface PageRequest {
  condition: Condition | undefined;
  limit: number;
  after: string | undefined;
  withVector: boolean;
}

export const CURSOR = /^[0-9a-f]{24}$/i;

function hashOfCursor(cursor: string): Uint32Array {
  return Uint32Array.from({ length: HASH_WORDS }, (_, word) =>
    Number.parseInt(cursor.slice(8 * word, 8 * word + 8), 16),
  );
}

function cursorAt(hashes: Uint32Array, slot: number): string {
  const words = hashes.subarray(slot * HASH_WORDS, (slot + 1) * HASH_WORDS);
  return Array.from(words, (word) => word.toString(16).padStart(8, '0')).join('');
}

/** Exactly `limit` reads, however many records are left. */
export async function list(
  serving: Serving,
  { condition, limit, after, withVector }: PageRequest,
): Promise<Page<PartialRecord>> {
  const { catalog } = serving;
  const start = after === undefined ? undefined : hashOfCursor(after);
  const found = slotsAfter(catalog.ids.hashes, catalog.matching(condition), start, limit + 1);
  const slots = found.slice(0, limit);
  const records = await readRecords(serving, padded(slots, serving.graph ? limit : slots.length), withVector);
  return {
    records: records.filter((record) => record !== undefined),
    next: found.length > limit ? cursorAt(catalog.ids.hashes, slots[limit - 1]) : undefined,
  };
}

export function count({ catalog }: Serving, condition: Condition | undefined): number {
  if (!condition) return catalog.count;
  const matches = catalog.matching(condition);
  let total = 0;
  for (let slot = 0; slot < matches.length; slot++) total += matches[slot];
  return total;
}
