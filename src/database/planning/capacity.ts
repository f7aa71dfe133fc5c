import type { Clock } from '../../clock/clock.js';
import { type Ladder, rungOn } from '../../ladder.js';

/** Parameters that are not part of the public API. Tests shrink them to stay quick. */
export interface Parameters {
  /** The most records that a collection holds without an index and trees. */
  smallLimit: number;
  /** Slots beyond the capacity take new records between two looks at their number: this share of it, and at least the floor. */
  headroomShare: number;
  headroomFloor: number;
  /** A collection up to this size is rewritten by the write that makes it due. A larger one is, in the background. */
  quickBytes: number;
  /** A log may grow to this size, however small its snapshot. */
  leastLogBytes: number;
  /** Forces the number of entries that the manifest keeps for itself. */
  mostInManifest?: number;
  /** Forces Z in every tree. */
  bucketBlocks?: number;
  /** Forces the number of cached levels in every tree. */
  cachedLevels?: number;
}

/** What the work on every collection of a database has to go by. */
export interface Resources {
  parameters: Parameters;
  /** `workMemory`. */
  workBytes: number;
  /** Present under paced timing. */
  clock?: Clock;
}

export const DEFAULT_PARAMETERS: Parameters = {
  smallLimit: 4096,
  headroomShare: 1 / 16,
  headroomFloor: 32,
  quickBytes: 24 * 2 ** 20,
  leastLogBytes: 2 ** 20,
};

const CAPACITIES: Ladder = { lowest: 16, lastDoubling: 4096, rungsPerDoubling: 8 };

/** The lowest rung of the capacity ladder that holds `count` records. The rung is all the host learns of that count. */
export function rungFor(count: number): number {
  return rungOn(CAPACITIES, count);
}

export function slotsFor(capacity: number, { headroomShare, headroomFloor }: Parameters): number {
  return capacity + Math.max(headroomFloor, Math.ceil(capacity * headroomShare));
}
