// The one interface between a collection and its index. An index has three faces:
//
// - An `IndexPlan` is all that is public about it. Every size, and every number of reads, follows from the plan.
// - An `IndexBuild` makes what the vault stores of it: one model for the collection, and one part in each slot's entry.
// - An `Index` holds the model and the parts in memory, and ranks.
//
// An index sees storage only as named `BlockStore`s, and never touches the vault.
import type { BlockStore } from '../oram/block-store.js';
import type { Bitset } from '../slots/bitset.js';
import type { VectorType } from './codecs/vector-types.js';
import type { Metric } from './metric.js';

/** The store of the vectors, by slot. Every index gets it, beside the stores that its plan names. */
export const VECTOR_STORE = 'refinement';

/** The `k` of a search that names none. Stored efforts and the trees' shapes are meant for it. */
export const DEFAULT_K = 10;
/** The most `candidates`, `rerank` or `beam`. */
export const MOST_EFFORT = 65_536;

export type Stores = Readonly<Record<string, BlockStore>>;

/** The collection's settings that an index may depend on. */
export interface IndexSettings {
  dimensions: number;
  metric: Metric;
  vectorType: VectorType;
  degree: number;
  hintBytes?: number;
  pruningHintBytes?: number;
}

/** How hard a search works. Each kind of index gives these its own meaning, but always reads `rerank` vectors. */
export interface Effort {
  candidates: number;
  rerank: number;
  beam: number;
  scan?: number;
}

/** The nearest slots, nearest first. Of two at the same distance, the lower slot comes first. */
export interface Hits {
  slots: Uint32Array;
  distances: Float64Array;
  /** Their vectors, as stored. */
  vectors: Uint8Array;
}

export interface IndexNeed {
  settings: IndexSettings;
  slots: number;
  /** Records written so far, counted as submitted. */
  written: number;
  /** The plan before this one, unless the model is to be trained afresh. It may be of another kind. */
  kept: IndexPlan | undefined;
}

export interface IndexKind {
  /** The plans that would serve, from the best to the one that needs the least memory. */
  plansFor(need: IndexNeed): Iterable<IndexPlan>;
  /** The plan whose `description` the manifest holds, or undefined if that is unsound. */
  restore(settings: IndexSettings, slots: number, description: unknown): IndexPlan | undefined;
}

export interface IndexPlan {
  /** A JSON object from which `restore` makes this plan again. Null stands for a small collection. */
  readonly description: unknown;
  /** Whether the stores are ORAM trees on disk. If not, they are plain memory. */
  readonly usesTrees: boolean;
  /**
   * Whether a slot can take a new record as soon as its old one is deleted. If not, only a build frees it. If so, upkeep
   * leaves the trees alone, and then `planInserts` must read nothing unless the index has stores of its own.
   */
  readonly reusesSlots: boolean;
  readonly modelBytes: number;
  /** The columns of a slot's part, which lie side by side in its entry. */
  readonly columns: { name: string; type: 'u8' | 'u32'; length: number }[];
  /** The index's own stores, named in lower-case letters, and which bytes of a part make a block of each. */
  readonly stores: Readonly<Record<string, { offset: number; bytes: number }>>;
  readonly hints: { hintBytes: number; pruningHintBytes: number };
  readonly memory: {
    /** All the arrays of an `Index`. */
    servingBytes: number;
    /** Those of them that `state` returns. */
    stateBytes: number;
    /** The least that a build needs. */
    buildBytes: number;
    /** The default budget for each record, which also pays for the trees' cached levels. */
    defaultRecordBytes: number;
  };
  /** What one insert adds to the log beyond its own entry, and about how long it takes, against a build's share. */
  readonly insertCost: { logBytes: number; microseconds: number; buildMicroseconds: number };
  /** The microseconds that paced timing allows a build: to `finish` with every slot live, and to `encode` one. */
  readonly buildTime: { finish: number; encode: number };

  /** The effort of one search: the default, then the collection's setting, then the call's. Always `rerank >= k`. */
  effort(k: number, stored?: Partial<Effort>, asked?: Partial<Effort>): Effort;
  /** The efforts that `tune` tries, rising. They are few, because the one that is chosen becomes public. */
  effortLadder(k: number): Effort[];
  /** The reads of one ranking in each store, `VECTOR_STORE` included, and how many rounds they take. */
  reads(effort: Effort): { byStore: Record<string, number>; rounds: number };
  /** Whether a model made under `other` fits this plan as it is. */
  sharesModelWith(other: IndexPlan): boolean;
  /** Whether the model has aged enough to be trained afresh. The counts are of records submitted. */
  isDueForTraining(counts: { written: number; trainedAt: number; capacity: number }): boolean;
  /** Why this plan cannot be built or served at all, if so. */
  readonly refusal?: string;
  /** Replays on a stored model what `Index.learn` did, for one entry of the log. */
  learn?(model: Uint8Array, part: Uint8Array, vector: Uint8Array): void;

  open(): Index;
  startBuild(options: BuildOptions): IndexBuild;
}

/** What inserting some vectors would write. */
export interface Inserts {
  /** One part for each vector. That of a padding insert is zeros. */
  parts: Uint8Array;
  /** Blocks of older slots that change too, padded to a fixed number. Only their first `changedBytes` differ. */
  others?: { store: string; slots: Uint32Array; blocks: Uint8Array; changedBytes: number };
}

export interface Index {
  /** Filled by the owner before anything else, or restored with `state`. */
  readonly model: Uint8Array;
  /** Takes in a live slot, whose part begins at `offset`. A part that is unsound is `CORRUPT`. */
  put(slot: number, parts: Uint8Array, offset: number): void;
  /** Lets go of a slot that was put. */
  remove(slot: number): void;
  /** Ends a load or a restore. From now on the index ranks, and `put` and `remove` keep it ready. */
  prepare(): Promise<void> | void;
  /** Arrays whose sizes follow from the plan. Copied into those of a new index before `prepare`, they restore this one. */
  state(): ArrayBufferView[];
  /** The nearest `k` of the `allowed` slots, or all if there are fewer, by exactly the reads that the plan gives. */
  rank(stores: Stores, query: Float32Array, allowed: Bitset, effort: Effort & { k: number }): Promise<Hits>;
  /**
   * Works out what inserting `vectors` (as stored) at free `slots` would write, and changes nothing. A slot of
   * `NO_BLOCK` is padding: the same reads, and no effect. `leaving` are live slots that the same commit deletes.
   */
  planInserts(
    stores: Stores,
    vectors: Uint8Array,
    slots: Uint32Array,
    around: { live: Bitset; leaving: Iterable<number> },
  ): Promise<Inserts>;
  /** Lets a committed insert add to the model, as when it founds a cell. It comes before that slot's `put`. */
  learn?(part: Uint8Array, vector: Uint8Array): void;
}

export interface BuildOptions {
  /** At least the plan's `buildBytes`. More allows more threads and a larger training sample. */
  workBytes: number;
  /** The plan of the old parts, if the slots keep their numbers. */
  previous?: IndexPlan;
  /** An old model to keep, or undefined to train afresh. */
  model?: Uint8Array;
  onProgress?(phase: 'training' | 'linking', done: number, total: number): void;
  signal?: AbortSignal;
}

/** Give it every record, call `finish`, then take the model and `encode` every slot in order. Always `close` it. */
export interface IndexBuild {
  /** Whether it needs to be given the records at all. */
  readonly wantsRecords: boolean;
  /** A record that was there before, with its vector as stored, and its part under `previous`. It keeps no view. */
  keep(slot: number, vector: Uint8Array, part: Uint8Array): void;
  /** A record that has been deleted since the last build. */
  forget(slot: number, part: Uint8Array): void;
  /** A new record, with its neighbours' slots if the caller brought a ready-made graph. */
  add(slot: number, vector: Uint8Array, edges?: Uint32Array): void;
  finish(): Promise<void>;
  /** Ready after `finish`. */
  readonly model: Uint8Array;
  /** The parts of `count` slots from `firstSlot` on, given their vectors as stored. Several calls may be under way. */
  encode(firstSlot: number, count: number, vectors: Uint8Array): Promise<Uint8Array>;
  close(): Promise<void>;
}
