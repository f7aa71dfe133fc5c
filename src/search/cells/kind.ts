// The default index: every record has a short hint in memory, filed under the nearest of a few thousand centres.
// docs/cells.md tells how it works.
import {
  type BuildOptions,
  type Effort,
  type Index,
  type IndexBuild,
  type IndexKind,
  type IndexPlan,
  VECTOR_STORE,
} from '../index-kind.js';
import { CellsBuild, leastBuildBytes, trainingMicroseconds } from './build/cells-build.js';
import { CellFinder } from './cell-finder.js';
import { CellsIndex } from './cells-index.js';
import { Coder } from './coder.js';
import { effortFor, effortLadder } from './effort.js';
import { learn } from './lessons.js';
import { Model } from './model.js';
import {
  type CellCounts,
  type CellShape,
  countsFor,
  defaultHintBytes,
  encodeMicroseconds,
  MOST_CELLS,
  MOST_WIDTH,
  shapeOf,
} from './shape.js';

/** A tight budget shrinks the hints and the number of cells to these shares of their defaults, in turn. */
const ECONOMIES = [
  { hints: 1, cells: 1 },
  { hints: 1, cells: 1 / 2 },
  { hints: 2 / 3, cells: 1 / 2 },
  { hints: 1 / 2, cells: 1 / 2 },
  { hints: 1 / 2, cells: 1 / 4 },
  { hints: 1 / 3, cells: 1 / 8 },
  { hints: 1 / 4, cells: 1 / 16 },
];
/** Rows are numbered in 32 bits. */
const MOST_SLOTS = 2 ** 31;
/** What the default budget gives each record beyond the index: the catalog, the trees' maps and their cached levels. */
const OTHER_RECORD_BYTES = 44;
/** A full collection is trained again when it has been written over this many times. */
const TURNOVERS = 4;

class CellsPlan implements IndexPlan {
  readonly description: CellCounts;
  readonly usesTrees = true;
  readonly reusesSlots = true;
  readonly modelBytes: number;
  readonly columns: IndexPlan['columns'];
  readonly stores = {};
  readonly hints: IndexPlan['hints'];
  readonly memory: IndexPlan['memory'];
  readonly insertCost: IndexPlan['insertCost'];
  readonly buildTime: IndexPlan['buildTime'];
  readonly refusal: string | undefined;
  private readonly learners = new WeakMap<Uint8Array, [Model, Coder, CellFinder]>();

  constructor(readonly shape: CellShape) {
    const { records, groups, cells, spares, hintBytes, rowBytes, slots, width } = shape;
    this.description = { records, groups, cells, spares, hintBytes };
    this.modelBytes = Model.bytesFor(shape);
    this.columns = [
      { name: 'cell', type: 'u32', length: 1 },
      { name: 'lesson', type: 'u32', length: 1 },
      { name: 'hint', type: 'u8', length: rowBytes },
    ];
    this.hints = { hintBytes, pruningHintBytes: 0 };
    const servingBytes = CellsIndex.servingBytes(shape);
    this.memory = {
      servingBytes,
      stateBytes: CellsIndex.stateBytes(shape),
      buildBytes: leastBuildBytes(shape),
      defaultRecordBytes: (servingBytes - this.modelBytes) / slots + OTHER_RECORD_BYTES,
    };
    this.insertCost = { logBytes: 0, microseconds: 10 + width / 20, buildMicroseconds: 0 };
    this.buildTime = { finish: trainingMicroseconds(shape), encode: encodeMicroseconds(shape) };
    this.refusal = slots <= MOST_SLOTS ? undefined : `the cells index has at most ${MOST_SLOTS} slots`;
  }

  effort(k: number, stored?: Partial<Effort>, asked?: Partial<Effort>): Effort {
    return effortFor(this.shape, k, stored, asked);
  }

  effortLadder(k: number): Effort[] {
    return effortLadder(this.shape, k);
  }

  reads({ rerank }: Effort): { byStore: Record<string, number>; rounds: number } {
    return { byStore: { [VECTOR_STORE]: rerank }, rounds: 1 };
  }

  /** A build codes every record anyway, and training costs less than that. So each build trains, and follows any drift. */
  sharesModelWith(): boolean {
    return false;
  }

  /** While the collection fills, whenever the records written have doubled. After that, spare cells follow the drift. */
  isDueForTraining({
    written,
    trainedAt,
    capacity,
  }: {
    written: number;
    trainedAt: number;
    capacity: number;
  }): boolean {
    const since = written - trainedAt;
    return since > 0 && since >= (2 * trainedAt <= capacity ? trainedAt : TURNOVERS * capacity);
  }

  learn(bytes: Uint8Array, part: Uint8Array, vector: Uint8Array): void {
    let learner = this.learners.get(bytes);
    if (!learner) {
      const model = new Model(this.shape, bytes);
      learner = [model, new Coder(model), new CellFinder(model)];
      this.learners.set(bytes, learner);
    }
    learn(...learner, part, vector);
  }

  open(): Index {
    return new CellsIndex(this.shape);
  }

  startBuild(options: BuildOptions): IndexBuild {
    return new CellsBuild(this.shape, options);
  }
}

export const cellsKind: IndexKind = {
  *plansFor({ settings, slots, written }) {
    const { dimensions } = settings;
    // Room for twice the records that there are, which is when it is trained again.
    const records = Math.min(slots, 2 ** Math.ceil(Math.log2(Math.max(1, 2 * written))));
    for (const share of ECONOMIES) {
      const hintBytes = settings.hintBytes ?? Math.ceil(share.hints * defaultHintBytes(dimensions));
      const counts = countsFor(dimensions, records, Math.min(hintBytes, MOST_WIDTH / 2), share.cells);
      yield new CellsPlan(shapeOf(settings, slots, counts));
    }
  },

  restore(settings, slots, description) {
    const { records, groups, cells, spares, hintBytes } = (description ?? {}) as CellCounts;
    const within = (value: number, most: number): boolean => Number.isInteger(value) && value >= 1 && value <= most;
    const hasCells = within(cells, MOST_CELLS) && within(spares, cells - 1) && within(groups, cells - spares);
    if (!hasCells || !within(records, MOST_SLOTS) || !within(hintBytes, MOST_WIDTH)) return undefined;
    const shape = shapeOf(settings, slots, { records, groups, cells, spares, hintBytes });
    return shape.width <= MOST_WIDTH ? new CellsPlan(shape) : undefined;
  },
};
