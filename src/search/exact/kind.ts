// The index of a small collection, which is no index at all: the vectors stay in memory, and a ranking measures each.
import { allowFor } from '../../clock/costs.js';
import { assert } from '../../errors.js';
import { MemoryStore } from '../../oram/block-store.js';
import { codecFor } from '../codecs/vector-types.js';
import { type Index, type IndexBuild, type IndexPlan, type IndexSettings, VECTOR_STORE } from '../index-kind.js';
import { nearestExactly } from './nearest.js';

const NOTHING = new Uint8Array(0);
const ignore = (): void => undefined;

const emptyBuild: IndexBuild = {
  wantsRecords: false,
  model: NOTHING,
  keep: ignore,
  forget: ignore,
  add: ignore,
  finish: async () => undefined,
  encode: async () => NOTHING,
  close: async () => undefined,
};

function exactIndex(settings: IndexSettings): Index {
  const codec = codecFor(settings);
  return {
    model: NOTHING,
    put: ignore,
    remove: ignore,
    prepare: ignore,
    state: () => [],
    planInserts: async () => ({ parts: NOTHING }),
    async rank(stores, query, allowed, { k }) {
      const store = stores[VECTOR_STORE];
      assert(store instanceof MemoryStore, 'an exact search has its vectors in memory');
      allowFor('exactSlot', allowed.size);
      allowFor('exactValue', allowed.size * settings.dimensions);
      const nearest = nearestExactly({ codec, metric: settings.metric }, query, store.bytes, allowed, k);
      const vectors = new Uint8Array(nearest.slots.length * codec.bytes);
      await store.read(nearest.slots, vectors);
      return { ...nearest, vectors };
    },
  };
}

export function exactPlan(settings: IndexSettings): IndexPlan {
  return {
    description: null,
    usesTrees: false,
    reusesSlots: true,
    modelBytes: 0,
    columns: [],
    stores: {},
    hints: { hintBytes: 0, pruningHintBytes: 0 },
    memory: { servingBytes: 0, stateBytes: 0, buildBytes: 0, defaultRecordBytes: 0 },
    insertCost: { logBytes: 0, microseconds: 0, buildMicroseconds: 0 },
    buildTime: { finish: 0, encode: 0 },
    effort: () => ({ candidates: 0, rerank: 0, beam: 0 }),
    effortLadder: () => [],
    reads: () => ({ byStore: {}, rounds: 0 }),
    sharesModelWith: () => false,
    isDueForTraining: () => false,
    open: () => exactIndex(settings),
    startBuild: () => emptyBuild,
  };
}
