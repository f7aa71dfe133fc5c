import type { Bitset } from '../../slots/bitset.js';
import type { PagedArray } from '../../slots/paged-array.js';
import { Sweep } from './sweep.js';

function compare(left: Uint32Array, leftAt: number, right: Uint32Array, rightAt: number): number {
  return (
    left[leftAt] - right[rightAt] || left[leftAt + 1] - right[rightAt + 1] || left[leftAt + 2] - right[rightAt + 2]
  );
}

/**
 * The first `count` allowed slots whose id hashes lie after `start`, in that order. A record that is replaced moves to
 * another slot but keeps its hash, so paging in this order neither repeats nor skips it.
 */
export async function slotsAfter(
  hashes: PagedArray<Uint32Array>,
  allowed: Bitset,
  start: Uint32Array | undefined,
  count: number,
): Promise<number[]> {
  const byHash = (left: number, right: number): number =>
    compare(hashes.pageOf(left), hashes.startOf(left), hashes.pageOf(right), hashes.startOf(right));
  let kept: number[] = [];
  let last: number | undefined;
  /** Most slots are ruled out by the first word of their hash. */
  const leastWord = start?.[0] ?? 0;
  let greatestWord = 2 ** 32;
  await new Sweep().forEachPage(allowed.size, (first, end) => {
    for (let slot = first; slot < end; slot++) {
      const word = hashes.pageOf(slot)[hashes.startOf(slot)];
      if (word > greatestWord || word < leastWord || !allowed.has(slot)) continue;
      if (last !== undefined && byHash(slot, last) > 0) continue;
      if (start && compare(hashes.pageOf(slot), hashes.startOf(slot), start, 0) <= 0) continue;
      if (kept.push(slot) < 2 * count) continue;
      kept = kept.sort(byHash).slice(0, count);
      last = kept[count - 1];
      greatestWord = hashes.get(last);
    }
  });
  return kept.sort(byHash).slice(0, count);
}
