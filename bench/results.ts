import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import type { PreparedSet } from './data/prepared-set.js';
import type { OramResult, ReplayResult } from './orams/time-oram.js';
import type { CrashResult } from './ours/crash.js';
import type { ImportResult } from './ours/import.js';
import type { ResidentResult } from './ours/resident.js';
import type { Turns } from './ours/side-by-side.js';
import type { OurResult } from './ours/time-searches.js';
import type { SearchSettings } from './searches/find-efforts.js';
import type { SystemResult } from './searches/time-system.js';

/** One kind of result, by a key whose parts are joined by slashes. */
interface Sections {
  /** `hardware`, and the names of the `main` set and of its `tenth`. */
  run: string;
  sets: Omit<PreparedSet, 'directory'>;
  imports: ImportResult;
  /** experiment/ORAM/variant */
  orams: OramResult;
  /** set/`paper`, set/`equal` (at equal memory) or set/`compass` */
  efforts: SearchSettings[];
  /** set/system/variant */
  systems: SystemResult;
  ours: OurResult;
  /** set/peer, in seconds */
  builds: number;
  /** set/rival */
  turns: Turns;
  /** set/heap */
  resident: ResidentResult;
  replays: ReplayResult;
  crashes: CrashResult;
}

export type Results = { [Name in keyof Sections]: Record<string, Sections[Name]> };

function rounded(_: string, value: unknown): unknown {
  return typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(5)) : value;
}

/** The one JSON file into which every step merges its results, so that each can be run again alone. */
export class ResultFile {
  constructor(readonly path: string) {}

  read(): Results {
    const empty = { run: {}, sets: {}, imports: {}, orams: {}, efforts: {}, systems: {}, ours: {}, builds: {} };
    const stored = existsSync(this.path) ? JSON.parse(readFileSync(this.path, 'utf8')) : {};
    return { ...empty, turns: {}, resident: {}, replays: {}, crashes: {}, ...stored };
  }

  save<Name extends keyof Sections>(section: Name, key: string, value: Sections[Name]): void {
    this.change((results) => Object.assign(results[section], { [key]: value }));
  }

  /** Drops results that are about to be measured again, perhaps under other keys. */
  forget(section: keyof Sections, prefix: string): void {
    this.change((results) => {
      for (const key of Object.keys(results[section])) if (key.startsWith(`${prefix}/`)) delete results[section][key];
    });
  }

  private change(edit: (results: Results) => void): void {
    const results = this.read();
    edit(results);
    // One line for each result keeps the file short and its changes readable.
    const sections = Object.entries(results).map(([name, section]) => {
      const lines = Object.entries(section).map(
        ([key, value]) => `\n  ${JSON.stringify(key)}: ${JSON.stringify(value, rounded)}`,
      );
      return `"${name}": {${lines.join(',')}\n}`;
    });
    writeFileSync(`${this.path}.part`, `{\n${sections.join(',\n')}\n}\n`);
    renameSync(`${this.path}.part`, this.path);
  }
}

/** The results whose keys begin with these parts. */
export function under<Value>(section: Record<string, Value>, ...parts: string[]): Value[] {
  const prefix = `${parts.join('/')}/`;
  return Object.entries(section).flatMap(([key, value]) => (key.startsWith(prefix) ? [value] : []));
}

export function leastBy<Item>(items: Item[], measure: (item: Item) => number): Item | undefined {
  return items.toSorted((one, other) => measure(one) - measure(other))[0];
}
