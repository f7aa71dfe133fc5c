// The paper's index: a Vamana graph whose edges lie in a tree of their own, steered by hints in memory.

import type { VectorCodec } from '../codecs/codec.js';
import { codecFor } from '../codecs/vector-types.js';
import {
  type BuildOptions,
  type Effort,
  type Index,
  type IndexBuild,
  type IndexKind,
  type IndexPlan,
  type IndexSettings,
  VECTOR_STORE,
} from '../index-kind.js';
import { buildMemoryBytes } from './build/builder.js';
import { draftFitsItsArrays } from './build/draft-graph.js';
import { GraphBuild } from './build/graph-build.js';
import { sampleSizes } from './build/training.js';
import { effortFor, effortLadder } from './effort.js';
import { learnFrom } from './founding.js';
import { GraphIndex } from './graph-index.js';
import { Quantizers } from './quantizers.js';
import * as sizes from './shape.js';

/** A tight budget shrinks the traversal hints to these shares of their default, in turn. */
const HINT_SHARES = [1, 3 / 4, 1 / 2, 3 / 8, 1 / 4];

interface Description extends Pick<sizes.GraphShape, 'cells' | 'spareCells' | 'hintBytes' | 'pruningHintBytes'> {
  /** The count of records written that the model is trained on. Any build after further writes trains afresh. */
  written?: number;
}

export class GraphPlan implements IndexPlan {
  readonly shape: sizes.GraphShape;
  readonly description: Description;
  readonly usesTrees = true;
  /** Edges still lead to a deleted node, until a build repairs them. */
  readonly reusesSlots = false;
  readonly modelBytes: number;
  readonly columns: IndexPlan['columns'];
  readonly stores: IndexPlan['stores'];
  readonly hints: IndexPlan['hints'];
  readonly memory: IndexPlan['memory'];
  readonly insertCost: IndexPlan['insertCost'];
  readonly buildTime: IndexPlan['buildTime'];
  readonly refusal: string | undefined;
  private readonly codec: VectorCodec;

  constructor(settings: IndexSettings, slots: number, description: Description) {
    const { dimensions, metric, degree } = settings;
    const { cells, spareCells, hintBytes, pruningHintBytes, written } = description;
    const shape = { dimensions, metric, degree, slots, cells, spareCells, hintBytes, pruningHintBytes };
    this.shape = shape;
    this.codec = codecFor(settings);
    this.description = { cells, hintBytes, pruningHintBytes, spareCells, written };
    this.modelBytes = sizes.quantizerBytes(shape);
    this.columns = [
      { name: 'edges', type: 'u32', length: degree },
      { name: 'pruningHint', type: 'u8', length: pruningHintBytes },
      { name: 'hint', type: 'u8', length: sizes.hintRowBytes(shape) },
    ];
    this.stores = { [sizes.TRAVERSAL_STORE]: { offset: 0, bytes: sizes.traversalBlockBytes(shape) } };
    this.hints = { hintBytes, pruningHintBytes };
    this.memory = {
      servingBytes: sizes.indexMemoryBytes(shape),
      stateBytes: sizes.indexStateBytes(shape),
      buildBytes: buildMemoryBytes(shape),
      // Nearly a fifth of the plain vectors at 128 dimensions, and a tenth at 768.
      defaultRecordBytes: 48 + 0.337 * dimensions,
    };
    // Each of the new node's neighbours logs its slot and its edges.
    this.insertCost = { logBytes: degree * (4 + 4 * degree), microseconds: 5000, buildMicroseconds: 200 };
    const encode = 10 + dimensions * (0.15 + 0.0001 * cells);
    this.buildTime = { finish: slots * (200 + dimensions) + 4 * sampleSizes(shape).most * encode, encode };
    const fits = slots * sizes.hintRowBytes(shape) < 2 ** 32 && draftFitsItsArrays(shape);
    this.refusal = fits ? undefined : 'a graph keeps its hints within 4 GiB, and is built on 16 GiB of vectors at most';
  }

  effort(k: number, stored?: Partial<Effort>, asked?: Partial<Effort>): Effort {
    return effortFor(this.shape, k, stored, asked);
  }

  effortLadder(k: number): Effort[] {
    return effortLadder(this.shape, k);
  }

  reads(effort: Effort): { byStore: Record<string, number>; rounds: number } {
    const traversed = sizes.traversalReads(this.shape, effort);
    const byStore = { [sizes.TRAVERSAL_STORE]: traversed, [VECTOR_STORE]: effort.rerank };
    return { byStore, rounds: Math.ceil(traversed / effort.beam) + 1 };
  }

  sharesModelWith(other: IndexPlan): boolean {
    return other instanceof GraphPlan && JSON.stringify(other.description) === JSON.stringify(this.description);
  }

  /** Whenever the count of records written has doubled. */
  isDueForTraining({ written, trainedAt }: { written: number; trainedAt: number }): boolean {
    return written > trainedAt && written >= 2 * trainedAt;
  }

  learn(model: Uint8Array, part: Uint8Array, vector: Uint8Array): void {
    learnFrom(new Quantizers(this.shape, model), this.codec, part, vector);
  }

  open(): Index {
    return new GraphIndex(this.shape, this.codec);
  }

  startBuild(options: BuildOptions): IndexBuild {
    const { previous } = options;
    const keepsEdges = previous instanceof GraphPlan && previous.shape.degree === this.shape.degree;
    return new GraphBuild(this.shape, this.codec, keepsEdges, options);
  }
}

export const graphKind: IndexKind = {
  *plansFor({ settings, slots, written }) {
    const { dimensions } = settings;
    // Room for twice the records that there are: the count at which the quantizers are trained again.
    const expected = Math.min(slots, Math.max(1, 2 * written));
    const cells = sizes.defaultCells(expected);
    const pruningHintBytes = settings.pruningHintBytes ?? sizes.defaultPruningHintBytes(dimensions);
    for (const share of HINT_SHARES) {
      const hintBytes = settings.hintBytes ?? Math.ceil(share * sizes.defaultHintBytes(dimensions));
      for (const spareCells of [sizes.defaultSpareCells(cells), 0]) {
        yield new GraphPlan(settings, slots, { cells, spareCells, hintBytes, pruningHintBytes, written });
      }
    }
  },

  restore(settings, slots, description) {
    const { cells, spareCells = 0, hintBytes, pruningHintBytes } = description as Description;
    const within = (value: number, most: number): boolean => Number.isInteger(value) && value >= 1 && value <= most;
    const sound =
      within(cells, sizes.MAX_CELLS) &&
      (spareCells === 0 || within(spareCells, sizes.MAX_CELLS / 2 - cells)) &&
      [hintBytes, pruningHintBytes].every((bytes) => within(bytes, settings.dimensions));
    return sound ? new GraphPlan(settings, slots, description as Description) : undefined;
  },
};
