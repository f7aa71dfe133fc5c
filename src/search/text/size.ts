// The size of the postings follows the words in the records, so it is a secret. Only its rung leaves this folder.

import { type Ladder, rungOn } from '../../ladder.js';

const SIZES: Ladder = { lowest: 2 ** 18, lastDoubling: 2 ** 21, rungsPerDoubling: 4 };

/** The lowest rung that holds `bytes`: 256 KiB, doubling up to 2 MiB, and then rising by 19% a step. */
export function postingsRung(bytes: number): number {
  return rungOn(SIZES, bytes);
}

/** A segment holds about this much text, and lists its terms by itself. */
const SEGMENT_TEXT_BYTES = 64e6;
const BYTES_PER_DOCUMENT = 8;

/** For English prose. Postings grow as the text does, and the terms more slowly (Heaps' law). */
export function estimateTextBytes(records: number, textBytes: number): number {
  const segments = Math.max(1, textBytes / SEGMENT_TEXT_BYTES);
  return BYTES_PER_DOCUMENT * records + 0.155 * textBytes + segments * 40 * (textBytes / segments) ** 0.62;
}

export function estimateSparseBytes(records: number, entries: number): number {
  return BYTES_PER_DOCUMENT * records + 7 * entries;
}
