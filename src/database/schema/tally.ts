// The counters that each commit carries in its frame's note, so that they outlive the process.
import { malformedFrame } from '../../vault/log/changes.js';
import { isCount } from '../../vault/manifest/manifest.js';
import type { Layout } from './layout.js';
import { bufferOf } from './record-body.js';

/** All of it is public but `nextId`. */
export interface Tally {
  /** The next number that `import` gives a record with no id. */
  nextId: number;
  /** Upper bounds on the slots and pages in use: a rung, plus the rows submitted since. */
  usedSlots: number;
  usedPages: number;
  /** The rungs of the tails' total, and of the longest. */
  tailBytes: number;
  longestTail: number;
}

const COUNTERS = ['nextId', 'usedSlots', 'usedPages', 'tailBytes', 'longestTail'] as const;
export const TALLY_BYTES = 8 * COUNTERS.length;

/** The tally of a snapshot with no log. */
export function firstTally({ occupied, pages }: Layout, nextId: number): Tally {
  const { used = 0, tailBytes = 0, longestTail = 0 } = pages ?? {};
  return { nextId, usedSlots: occupied, usedPages: used, tailBytes, longestTail };
}

/** A note is the tally, and then the tails of the commit's records. */
export function encodeNote(tally: Tally, tails: Uint8Array = new Uint8Array(0)): Buffer {
  const note = Buffer.alloc(TALLY_BYTES + tails.length);
  for (const [index, name] of COUNTERS.entries()) note.writeBigUInt64LE(BigInt(tally[name]), 8 * index);
  note.set(tails, TALLY_BYTES);
  return note;
}

/** Undefined for a frame with no note: an empty one, or one of format 1. */
export function tallyIn(note: Uint8Array): Tally | undefined {
  if (note.length === 0) return undefined;
  if (note.length < TALLY_BYTES) throw malformedFrame();
  const values = COUNTERS.map((_, index) => Number(bufferOf(note).readBigUInt64LE(8 * index)));
  if (!values.every(isCount)) throw malformedFrame();
  const [nextId, usedSlots, usedPages, tailBytes, longestTail] = values;
  return { nextId, usedSlots, usedPages, tailBytes, longestTail };
}

export function tailsIn(note: Uint8Array): Uint8Array {
  return note.subarray(TALLY_BYTES);
}
