// Chooses the size of a page, and which page each record goes into.

import { Breather } from '../../breather.js';
import { NO_BLOCK } from '../../oram/block-store.js';
import { sum } from '../../sum.js';
import { PIECE_HEADER_BYTES, pieceBytesOf, tailBytesOf } from '../records/page.js';
import { PageSpace } from '../records/page-space.js';
import { TAIL_HEADER_BYTES } from '../records/tails.js';
import { PAGE_SIZES } from '../schema/layout.js';
import type { Settings } from '../schema/settings.js';

/** A fetch moves whole pages, so they are only as large as it takes to hold this share of the records whole. */
const WHOLE_SHARE = 0.92;
const TAIL_BYTES_PER_RECORD = 16;
const LEAST_TAIL_BUDGET = 16 * 2 ** 20;
/** With no records to go by. */
const FIRST_PAGE_BYTES = 1024;
const RECORDS_PER_BREATH = 16_384;

/** How some records lie in pages. All of it is secret but the page size. The planner rounds the rest to rungs. */
export interface Packing {
  pageBytes: number;
  usedPages: number;
  tailBytes: number;
  longestTail: number;
}

export const EMPTY_PACKING: Packing = { pageBytes: FIRST_PAGE_BYTES, usedPages: 0, tailBytes: 0, longestTail: 0 };

/** The memory that tails may take. */
export function tailBudget({ memory = Number.POSITIVE_INFINITY }: Settings, records: number): number {
  return Math.min(memory / 8, Math.max(LEAST_TAIL_BUDGET, TAIL_BYTES_PER_RECORD * records));
}

/** For each page size, the records that are too long for it but not for the next, and their sizes together. */
class Overhang {
  count = 0;
  longest = 0;
  private readonly counts = PAGE_SIZES.map(() => 0);
  private readonly bytes = PAGE_SIZES.map(() => 0);

  add(size: number): void {
    this.count++;
    this.longest = Math.max(this.longest, size);
    let step = -1;
    while (size + PIECE_HEADER_BYTES > PAGE_SIZES[step + 1]) step++;
    if (step < 0) return;
    this.counts[step]++;
    this.bytes[step] += size;
  }

  at(step: number): { tails: number; tailBytes: number } {
    const tails = sum(this.counts.slice(step));
    return {
      tails,
      tailBytes: sum(this.bytes.slice(step)) + tails * (PIECE_HEADER_BYTES + TAIL_HEADER_BYTES - PAGE_SIZES[step]),
    };
  }
}

function choosePage(overhang: Overhang, settings: Settings): Pick<Packing, 'pageBytes' | 'tailBytes'> {
  if (overhang.count === 0) return EMPTY_PACKING;
  const fitting = PAGE_SIZES.findIndex((_, step) => {
    const { tails, tailBytes } = overhang.at(step);
    return tails <= (1 - WHOLE_SHARE) * overhang.count && tailBytes <= tailBudget(settings, overhang.count);
  });
  const step = fitting < 0 ? PAGE_SIZES.length - 1 : fitting;
  return { pageBytes: PAGE_SIZES[step], tailBytes: overhang.at(step).tailBytes };
}

/** Packs records of these sizes, where 0 stands for none, and gives each one's page. */
export async function pack(sizes: Uint32Array, settings: Settings): Promise<Packing & { pageOf: Uint32Array }> {
  const breather = new Breather();
  const overhang = new Overhang();
  for (let index = 0; index < sizes.length; index++) {
    if (sizes[index] > 0) overhang.add(sizes[index]);
    if (index % RECORDS_PER_BREATH === 0) await breather.breathe();
  }
  const { pageBytes, tailBytes } = choosePage(overhang, settings);
  const space = new PageSpace(overhang.count, pageBytes);
  const pageOf = new Uint32Array(sizes.length);
  for (let index = 0; index < sizes.length; index++) {
    pageOf[index] = sizes[index] > 0 ? space.take(pieceBytesOf(sizes[index], pageBytes)) : NO_BLOCK;
    if (index % RECORDS_PER_BREATH === 0) await breather.breathe();
  }
  return { pageBytes, usedPages: space.used, tailBytes, longestTail: tailBytesOf(overhang.longest, pageBytes), pageOf };
}

/** What DEFLATE leaves of English prose: 87% of 100 bytes, 60% of 400, and 42% of 4,000. */
function packedSize(size: number): number {
  return 4 + size * Math.min(1, 0.34 + 0.66 * Math.sqrt(64 / size));
}

/** For a plan. It takes the sizes to be spread as chunks of text are: a gamma distribution of shape 2, cut at the largest. */
export function estimatePacking(count: number, meanBytes: number, largestBytes: number, settings: Settings): Packing {
  if (count === 0) return EMPTY_PACKING;
  const spread = Math.min(1, (largestBytes - meanBytes) / meanBytes);
  const [mean, largest] = [packedSize(meanBytes), packedSize(largestBytes)];
  const typical = Math.min(largest, mean * (1 + 1.3 * spread));
  const scale = (mean * spread) / 2;
  const tailsAt = (pageBytes: number): number => {
    const reach = (pageBytes - PIECE_HEADER_BYTES) / scale;
    return pageBytes - PIECE_HEADER_BYTES >= largest ? 0 : count * scale * (2 + reach) * Math.exp(-reach);
  };
  const fits = (bytes: number): boolean =>
    bytes >= typical + PIECE_HEADER_BYTES && tailsAt(bytes) <= tailBudget(settings, count);
  const pageBytes = PAGE_SIZES.find(fits) ?? PAGE_SIZES[PAGE_SIZES.length - 1];
  const perPage = pageBytes / pieceBytesOf(mean, pageBytes);
  const usedPages = Math.ceil(count / (spread < 0.25 ? Math.floor(perPage) : Math.max(1, 0.97 * perPage)));
  return { pageBytes, usedPages, tailBytes: tailsAt(pageBytes), longestTail: tailBytesOf(largest, pageBytes) };
}
