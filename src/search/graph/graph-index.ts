import { setImmediate as nextTurn } from 'node:timers/promises';
import { assert } from '../../errors.js';
import type { BlockStore } from '../../oram/block-store.js';
import { type Hits, prune, refine, traverse, Walk } from './greedy-search.js';
import { HintScorer } from './hint-scorer.js';
import { HintTable } from './hint-table.js';
import { type InsertPlan, InsertPlanner } from './insert.js';
import { Quantizers } from './quantizers.js';
import { scanCells } from './scan.js';
import {
  type Effort,
  type IndexShape,
  insertAccesses,
  MAX_CELLS,
  pooledQueries,
  quantizerBytes,
  traversalReads,
} from './shape.js';

/** Inserts whose walks share rounds. The event loop gets a turn after each such group. */
const INSERT_GROUP = 8;
const INSERT_BEAM = 16;

/** The part of an index that lives in memory, and the searches and inserts that it steers through the stores. */
export class GraphIndex {
  readonly shape: IndexShape;
  /** Filled by the owner, before anything else. */
  readonly quantizers: Uint8Array;
  private readonly views: Quantizers;
  private readonly hints: HintTable;
  private readonly idleScorers: HintScorer[] = [];

  constructor(shape: IndexShape) {
    assert(shape.cells <= MAX_CELLS, 'a cell number fits 16 bits');
    this.shape = shape;
    this.quantizers = new Uint8Array(quantizerBytes(shape));
    this.views = new Quantizers(shape, this.quantizers);
    this.hints = new HintTable(shape);
  }

  /** Takes the hint row at `offset` of `source`. A slot gets one hint in the life of an index. */
  setHint(slot: number, source: Uint8Array, offset: number): void {
    this.hints.set(slot, source, offset);
  }

  /** Arrays of fixed size. Copied into those of a new index, and followed by `prepare`, they restore this one. */
  state(): ArrayBufferView[] {
    return [this.quantizers, this.hints.rows];
  }

  /** Derives the lists of the cells, after a load or a restore. */
  prepare(): void {
    this.hints.fileAll();
  }

  /**
   * The nearest `k` allowed slots, or all of them if there are fewer, by exactly `traversalReads` and
   * `rerank` refinement reads. `allowed` has one byte a slot.
   */
  async search(
    stores: { traversal: BlockStore; refinement: BlockStore },
    query: Float32Array,
    effort: Effort & { k: number },
    allowed: Uint8Array,
  ): Promise<Hits> {
    const { k, candidates, rerank, beam } = effort;
    assert(candidates >= rerank && rerank >= k && beam > 0, 'candidates >= rerank >= k, and the beam is not empty');
    const scorer = this.takeScorer(query);
    let survivors: Uint32Array;
    if (traversalReads(this.shape, effort) === 0) {
      survivors = scanCells(scorer, allowed, candidates).items;
    } else {
      const [visited] = await traverse(stores.traversal, [new Walk(scorer, allowed, candidates)], candidates, beam);
      survivors = prune(scorer, visited, rerank);
    }
    this.release(scorer);
    return refine(stores.refinement, this.shape.metric, query, survivors, effort);
  }

  /**
   * Works out what inserting `vectors` at `slots` would write, by exactly `insertAccesses` reads for each. It changes
   * nothing. A slot of `NO_BLOCK` is padding: the same reads, and no effect.
   */
  async planInserts(
    traversal: BlockStore,
    vectors: Float32Array,
    slots: Uint32Array,
    live: Uint8Array,
  ): Promise<InsertPlan> {
    const { dimensions } = this.shape;
    const accesses = insertAccesses(this.shape);
    const planner = new InsertPlanner(this.views, this.hints, slots, live);
    const spare = this.idleScorers.splice(0);
    for (let first = 0; first < slots.length; first += INSERT_GROUP) {
      if (first > 0) await nextTurn();
      const count = Math.min(INSERT_GROUP, slots.length - first);
      const group = vectors.subarray(first * dimensions, (first + count) * dimensions);
      const scorers = Array.from({ length: count }, (_, index) =>
        this.takeScorer(group.subarray(index * dimensions, (index + 1) * dimensions), spare),
      );
      const walks = scorers.map((scorer) => new Walk(scorer, live, accesses));
      const visits = await traverse(traversal, walks, accesses, INSERT_BEAM);
      spare.push(...scorers);
      planner.encode(group, first);
      for (let index = 0; index < count; index++) planner.link(first + index, visits[index]);
    }
    for (const scorer of spare) this.release(scorer);
    return planner.plan;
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
