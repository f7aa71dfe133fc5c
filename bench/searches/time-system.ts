import { deepStrictEqual } from 'node:assert';
import { rmSync, statSync } from 'node:fs';
import type { TreeShape } from '../../dist/oram/shape.js';
import { fileOf, loadBase, loadQuestions, type PreparedSet } from '../data/prepared-set.js';
import { type Point, timeSettings } from '../measure/curve.js';
import { MeteredDisk, timeCallers, type Workload } from '../measure/timing.js';
import { plainStore } from '../orams/block-source.js';
import { type LoadedOram, loadOram, type OramChoice } from '../orams/load-oram.js';
import type { SearchChoice, SearchSettings } from './find-efforts.js';
import { loadCodes, loadCompass, loadVamana } from './indexes.js';
import type { Search } from './search.js';
import { DecoupledSearch, DiskAnn } from './vamana-search.js';

/** A baseline: a search on an ORAM. */
export interface Variant {
  choice: SearchChoice;
  oram: OramChoice;
  /** For each of the search's stores, where Onyx-ORAM is to cache levels. */
  shapes?: TreeShape[];
}

export interface SystemJob extends Variant, SearchSettings {
  set: PreparedSet;
  seconds: number;
}

export interface SystemResult {
  /** The ORAMs' parameters and the hints' sizes. */
  settings: string;
  memoryBytes: number;
  diskBytes: number;
  points: Point[];
  /** Of a baseline. */
  variant?: Variant;
}

interface LoadedSystem extends Omit<SystemResult, 'points'> {
  search(query: Float32Array, effort: object): Promise<Uint32Array>;
  settle(): Promise<unknown>;
  workloadOf(effort: object): Workload;
  /** Recall is measured on plain stores, so after all their evictions the ORAMs must still give the same answers. */
  checkAnswers(effort: object): Promise<void>;
  /** Deletes the trees. */
  close(): Promise<void>;
}

function loadSearch(set: PreparedSet, { kind, hintBytes, pruningBytes }: SearchChoice): Search<object> {
  const base = loadBase(set);
  if (kind === 'compass') return loadCompass(set, base, hintBytes);
  const index = loadVamana(set, base, hintBytes);
  if (kind === 'diskann') return new DiskAnn(index);
  return new DecoupledSearch(index, pruningBytes > 0 ? loadCodes(set, pruningBytes) : undefined);
}

/** Loads a search's blocks into ORAMs. */
export async function loadSystem(set: PreparedSet, variant: Variant): Promise<LoadedSystem> {
  const { choice, oram, shapes } = variant;
  const { queries } = loadQuestions(set);
  const search = loadSearch(set, choice);
  const meter = new MeteredDisk();
  const paths = search.sources.map((_, index) => fileOf(set, `tree-${index}`));
  const orams: LoadedOram[] = [];
  for (const [index, path] of paths.entries()) {
    rmSync(path, { force: true });
    const kind: OramChoice = shapes ? { kind: 'onyx', shape: shapes[index] } : oram;
    orams.push(await loadOram(kind, search.sources[index], { disk: meter.disk, path }));
  }
  const stores = orams.map(({ store }) => store);
  const settle = (): Promise<unknown> => Promise.all(stores.map((store) => store.settle()));
  const isLazy = oram.kind === 'ring' && oram.lazyAccesses > 0;
  const hints = `${choice.hintBytes} B hints${choice.pruningBytes > 0 ? `, ${choice.pruningBytes} B pruning hints` : ''}`;
  return {
    settings: [hints, ...new Set(orams.map((each) => each.settings))].join('; '),
    memoryBytes: orams.reduce((total, { clientBytes }) => total + clientBytes, search.memoryBytes),
    diskBytes: paths.reduce((total, path) => total + statSync(path).size, 0),
    search: (query, effort) => search.search(stores, query, effort),
    settle,
    workloadOf: (effort) => ({
      meter,
      settle,
      async operate(index, answered) {
        await search.search(stores, queries[index % queries.length], effort);
        if (!isLazy) return;
        answered();
        await settle();
      },
    }),
    async checkAnswers(effort) {
      for (const query of queries.slice(0, 2)) {
        const plainAnswer = await search.search(search.sources.map(plainStore), query, effort);
        deepStrictEqual(await search.search(stores, query, effort), plainAnswer);
      }
    },
    async close() {
      await Promise.allSettled(stores.map((store) => store.close()));
      for (const path of paths) rmSync(path, { force: true });
    },
  };
}

export async function timeSystem({ set, settings: tried, seconds, ...variant }: SystemJob): Promise<SystemResult> {
  const { settings, memoryBytes, diskBytes, workloadOf, checkAnswers, close } = await loadSystem(set, variant);
  try {
    const [{ effort }] = tried;
    await timeCallers(workloadOf(effort), 2, seconds);
    const points = await timeSettings<object>(tried, workloadOf, seconds);
    await checkAnswers(effort);
    return { settings, memoryBytes, diskBytes, points, variant };
  } finally {
    await close();
  }
}
