// Every system by its name. Each loads only when it is used, so that a process's memory is that of one system.
import type { System } from './system.js';

type Lance = typeof import('./lancedb.js');

const lance = (index: keyof Lance['INDEXES']) => async (): Promise<System> =>
  (await import('./lancedb.js')).lanceSystem(index);

export const SYSTEMS = {
  onyx: async (): Promise<System> => (await import('./onyx.js')).onyxSystem('float16', true),
  'onyx-float32': async (): Promise<System> => (await import('./onyx.js')).onyxSystem('float32', true),
  'onyx-no-text': async (): Promise<System> => (await import('./onyx.js')).onyxSystem('float16', false),
  'release-1.0': async (): Promise<System> => (await import('./release.js')).release,
  paper: async (): Promise<System> => (await import('./paper.js')).paper,
  'lancedb-pq': lance('pq'),
  'lancedb-pq-coarse': lance('pq-coarse'),
  'lancedb-rq': lance('rq'),
  'lancedb-rq-coarse': lance('rq-coarse'),
  'lancedb-hnsw': lance('hnsw'),
  'zvec-hnsw': async (): Promise<System> => (await import('./zvec.js')).zvecSystem('hnsw'),
  'zvec-rq': async (): Promise<System> => (await import('./zvec.js')).zvecSystem('rq'),
};

export type SystemName = keyof typeof SYSTEMS;

export const SYSTEM_NAMES = Object.keys(SYSTEMS) as SystemName[];

/** LanceDB refuses IVF-RQ for other lengths. */
export function canHold(name: SystemName, { dimensions }: { dimensions: number }): boolean {
  return !name.startsWith('lancedb-rq') || dimensions % 8 === 0;
}

export function systemsNamed(prefix: string): SystemName[] {
  return SYSTEM_NAMES.filter((name) => name.startsWith(prefix));
}
