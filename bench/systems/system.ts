// What a database must offer to take part in a race. To add one, implement `System` and list it in catalogue.ts.
import type { Upsert } from '../data/passes.js';
import type { PreparedSet } from '../data/prepared-set.js';

export interface Place {
  set: PreparedSet;
  /** For this system's copy of this set, and nothing else. */
  directory: string;
  /** A built checkout of release 1.0. */
  release: string | undefined;
}

export interface Found {
  row: number;
  text: string | undefined;
}

/** The options of one search, in a system's own words. With none, it uses its defaults. */
export type SearchEffort = Record<string, number>;

/** A way to run a system, with the recall that it gives. */
export interface Choice {
  effort: SearchEffort;
  recall: number;
  /** What `open` needs to know, if the system can be opened in several ways. */
  variant?: object;
}

/** Two dials, each of which raises both recall and cost. Both lists rise. */
export interface Dials {
  /** How much of the index is looked at: hints, partitions or nodes. */
  breadths: number[];
  /** How many of the best are then checked against their whole vectors. */
  depths: number[];
  effortOf(breadth: number, depth: number): SearchEffort;
}

export interface Searcher {
  /** The index's parameters, for the tables. */
  settings: string;
  /** The ten nearest, with their text if it was stored. Only Onyx is asked to filter by a tenant. */
  search(query: Float32Array, effort: SearchEffort, tenant?: string): Promise<Found[]> | Found[];
  /** Replaces records that are there. */
  upsert?(batch: Upsert[]): Promise<void>;
  /** Finishes the work that calls left in the background. */
  settle?(): Promise<unknown>;
  close(): Promise<void> | void;
}

export interface System {
  /** Whether it stores the text of a set that has some. */
  storesText: boolean;
  /** Imports the set and builds the index. It may return the seconds of each phase. */
  build(place: Place): Promise<Record<string, number> | undefined>;
  open(place: Place, variant?: object): Promise<Searcher>;
  /** Either the dials for the benchmark to turn, or the system's own way to find the choices that reach a recall. */
  tuning: { dials(set: PreparedSet): Dials } | { choices(place: Place, recall: number): Promise<Choice[]> };
}

/** Whole numbers that rise by about a tenth a step, so that no system overshoots a recall by much. */
export function ladder(least: number, most: number): number[] {
  const steps: number[] = [];
  for (let step = least; step < most; step = Math.max(step + 1, Math.round(1.1 * step))) steps.push(step);
  return [...steps, most];
}
