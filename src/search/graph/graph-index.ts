import { setImmediate as nextTurn } from 'node:timers/promises';
import { allowFor } from '../../clock/costs.js';
import { assert } from '../../errors.js';
import type { Bitset } from '../../slots/bitset.js';
import { decoded, type VectorCodec } from '../codecs/codec.js';
import { type Effort, type Hits, type Index, type Inserts, type Stores, VECTOR_STORE } from '../index-kind.js';
import { refine } from '../refine.js';
import { checkedListOf, learnFrom } from './founding.js';
import { prune, traverse, Walk } from './greedy-search.js';
import { HintScorer } from './hint-scorer.js';
import { HintTable } from './hint-table.js';
import { InsertPlanner } from './insert.js';
import { Quantizers } from './quantizers.js';
import { scanCells } from './scan.js';
import {
  type GraphShape,
  insertAccesses,
  joinParts,
  listCount,
  MAX_CELLS,
  pooledQueries,
  quantizerBytes,
  TRAVERSAL_STORE,
  traversalBlockBytes,
  traversalReads,
} from './shape.js';

/** Inserts whose walks share rounds. The event loop gets a turn after each such group. */
const INSERT_GROUP = 8;
const INSERT_BEAM = 16;

/** The part of a graph that lives in memory, and the searches and inserts that it steers through the stores. */
export class GraphIndex implements Index {
  readonly shape: GraphShape;
  /** The quantizers' bytes. */
  readonly model: Uint8Array;
  private readonly codec: VectorCodec;
  private readonly views: Quantizers;
  private readonly hints: HintTable;
  private readonly idleScorers: HintScorer[] = [];

  constructor(shape: GraphShape, codec: VectorCodec) {
    assert(listCount(shape) <= MAX_CELLS, 'a list number fits 16 bits');
    this.shape = shape;
    this.codec = codec;
    this.model = new Uint8Array(quantizerBytes(shape));
    this.views = new Quantizers(shape, this.model);
    this.hints = new HintTable(shape);
  }

  put(slot: number, parts: Uint8Array, offset: number): void {
    const hintOffset = offset + traversalBlockBytes(this.shape);
    checkedListOf(this.views, parts, hintOffset);
    this.hints.set(slot, parts, hintOffset);
  }

  learn(part: Uint8Array, vector: Uint8Array): void {
    learnFrom(this.views, this.codec, part, vector);
  }

  /** The hint stays until the next build. No ranking is allowed its slot, and nothing else is put there. */
  remove(): void {}

  state(): ArrayBufferView[] {
    return [this.model, this.hints.rows];
  }

  prepare(): void {
    this.hints.fileAll();
  }

  async rank(stores: Stores, query: Float32Array, allowed: Bitset, effort: Effort & { k: number }): Promise<Hits> {
    const { k, candidates, rerank, beam } = effort;
    assert(candidates >= rerank && rerank >= k && beam > 0, 'candidates >= rerank >= k, and the beam is not empty');
    const scorer = this.takeScorer(query);
    let survivors: Uint32Array;
    if (traversalReads(this.shape, effort) === 0) {
      survivors = scanCells(scorer, allowed, candidates).items;
    } else {
      const walks = [new Walk(scorer, allowed, candidates)];
      const [visited] = await traverse(stores[TRAVERSAL_STORE], walks, candidates, beam);
      survivors = prune(scorer, visited, effort);
    }
    this.release(scorer);
    return refine(stores[VECTOR_STORE], { codec: this.codec, metric: this.shape.metric }, query, survivors, effort);
  }

  /** Exactly `insertAccesses` reads for each vector. */
  async planInserts(
    stores: Stores,
    stored: Uint8Array,
    slots: Uint32Array,
    around: { live: Bitset; leaving: Iterable<number> },
  ): Promise<Inserts> {
    const { shape } = this;
    const { dimensions } = shape;
    const vectors = decoded(this.codec, stored, slots.length);
    const accesses = insertAccesses(shape);
    const staying = around.live.copy();
    for (const slot of around.leaving) staying.delete(slot);
    const planner = new InsertPlanner(this.views, this.hints, { slots, vectors }, staying);
    const spare = this.idleScorers.splice(0);
    for (let first = 0; first < slots.length; first += INSERT_GROUP) {
      if (first > 0) await nextTurn();
      const count = Math.min(INSERT_GROUP, slots.length - first);
      const group = vectors.subarray(first * dimensions, (first + count) * dimensions);
      const scorers = Array.from({ length: count }, (_, index) =>
        this.takeScorer(group.subarray(index * dimensions, (index + 1) * dimensions), spare),
      );
      const walks = scorers.map((scorer) => new Walk(scorer, staying, accesses));
      const visits = await traverse(stores[TRAVERSAL_STORE], walks, accesses, INSERT_BEAM);
      allowFor('link', count);
      allowFor('linkValue', count * dimensions);
      spare.push(...scorers);
      planner.encode(first, count);
      for (let index = 0; index < count; index++) planner.link(first + index, visits[index]);
    }
    for (const scorer of spare) this.release(scorer);
    const { blocks, hintRows, changedSlots, changedBlocks } = planner.plan;
    return {
      parts: joinParts(slots.length, [blocks, hintRows]),
      others: { store: TRAVERSAL_STORE, slots: changedSlots, blocks: changedBlocks, changedBytes: 4 * shape.degree },
    };
  }

  private takeScorer(query: Float32Array, pool = this.idleScorers): HintScorer {
    assert(query.length === this.shape.dimensions, 'a vector has the dimensions of its index');
    assert(this.hints.filed, 'an index is prepared before it is used');
    const scorer = pool.pop() ?? new HintScorer(this.views, this.hints);
    scorer.setQuery(query);
    return scorer;
  }

  private release(scorer: HintScorer): void {
    if (this.idleScorers.length < pooledQueries(this.shape)) this.idleScorers.push(scorer);
  }
}
