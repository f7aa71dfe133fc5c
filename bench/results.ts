// The results of the paper's experiments.

import type { PreparedSet } from './data/prepared-set.js';
import type { OramResult } from './orams/time-oram.js';
import type { ImportResult } from './ours/import.js';
import type { Turns } from './ours/side-by-side.js';
import type { OurResult } from './ours/time-searches.js';
import { type Keyed, ResultFile } from './result-file.js';
import type { SearchSettings } from './searches/find-efforts.js';
import type { SystemResult } from './searches/time-system.js';

/** One kind of result, by a key whose parts are joined by slashes. */
interface Sections {
  /** `hardware`, and the names of the `main` set and of its `tenth`. */
  run: string;
  sets: Omit<PreparedSet, 'directory' | 'vectorsPath'>;
  imports: ImportResult;
  /** experiment/ORAM/variant */
  orams: OramResult;
  /** set/`paper` or set/`compass` */
  efforts: SearchSettings[];
  /** set/system/variant */
  systems: SystemResult;
  ours: OurResult;
  /** set/peer, in seconds */
  builds: number;
  /** set/rival */
  turns: Turns;
}

export type Results = Keyed<Sections>;

export type PaperFile = ResultFile<Sections>;

export function paperFile(path: string): PaperFile {
  const measures = ['imports', 'orams', 'efforts', 'systems', 'ours', 'builds', 'turns'] as const;
  return new ResultFile<Sections>(path, ['run', 'sets', ...measures]);
}

/** The results whose keys begin with these parts. */
export function under<Value>(section: Record<string, Value>, ...parts: string[]): Value[] {
  const prefix = `${parts.join('/')}/`;
  return Object.entries(section).flatMap(([key, value]) => (key.startsWith(prefix) ? [value] : []));
}

export function leastBy<Item>(items: Item[], measure: (item: Item) => number): Item | undefined {
  return items.toSorted((one, other) => measure(one) - measure(other))[0];
}
