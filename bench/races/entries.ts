// Who takes part in each race.
import type { PreparedSet } from '../data/prepared-set.js';
import { TARGET_RECALL } from '../measure/least-effort.js';
import { type SystemName, systemsNamed } from '../systems/catalogue.js';

/** One lane of a race. The best of its systems, at the best of its efforts, runs in it. */
export interface Entry {
  label: string;
  systems: SystemName[];
  /** With none, the effort is the default. */
  recall: number | undefined;
  /** The least median latency for one caller, or the most searches a second for several. */
  aim: 'latency' | 'throughput';
  isFiltered?: boolean;
}

export const WITH_TEXT = ['passages', 'wide'];
export const EVERY_SET = [...WITH_TEXT, 'passages-mpnet', 'sift', 'glove', 'fashion'];

export const TEXT_RECALL = 0.95;

export const ONYX = 'Onyx';
export const FILTERED = 'Onyx, with a filter that matches 0.1%';
export const UNTUNED = 'Onyx, at the default effort';
export const RELEASE = 'release 1.0';
export const PAPER = "the paper's configuration";
export const LANCE = 'LanceDB';

function lanceEntries(recall: number): Entry[] {
  return Object.entries({ pq: 'IVF-PQ', rq: 'IVF-RQ', hnsw: 'IVF-HNSW-SQ' }).map(([name, index]) => ({
    label: `${LANCE} ${index}`,
    systems: systemsNamed(`lancedb-${name}`),
    recall,
    aim: 'latency',
  }));
}

export const RACES = {
  latency(set: PreparedSet): Entry[] {
    const goal = { recall: TEXT_RECALL, aim: 'latency' } as const;
    const filtered: Entry[] = set.text ? [{ label: FILTERED, systems: ['onyx'], ...goal, isFiltered: true }] : [];
    const zvec: Entry = { label: 'Zvec', systems: systemsNamed('zvec'), ...goal };
    return [{ label: ONYX, systems: ['onyx'], ...goal }, ...lanceEntries(TEXT_RECALL), zvec, ...filtered];
  },
  release: (): Entry[] => [
    { label: ONYX, systems: ['onyx'], recall: TEXT_RECALL, aim: 'throughput' },
    { label: RELEASE, systems: ['release-1.0'], recall: TEXT_RECALL, aim: 'throughput' },
  ],
  paper: (set: PreparedSet): Entry[] => [
    { label: ONYX, systems: [set.text ? 'onyx-no-text' : 'onyx'], recall: TARGET_RECALL, aim: 'throughput' },
    { label: PAPER, systems: ['paper'], recall: TARGET_RECALL, aim: 'throughput' },
  ],
  /** The settings of release 1.0's headline. */
  float32: (): Entry[] => [
    { label: ONYX, systems: ['onyx-float32'], recall: TARGET_RECALL, aim: 'latency' },
    { label: UNTUNED, systems: ['onyx-float32'], recall: undefined, aim: 'latency' },
    ...lanceEntries(TARGET_RECALL),
  ],
};

export type RaceName = keyof typeof RACES;
