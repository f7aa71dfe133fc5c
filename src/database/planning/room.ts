// Whether the slots and the pages have room for a write.
//
// How many are in use is a secret. The host knows an upper bound: a rung, plus every row submitted since. Only when
// that bound nears the end does a write look at the true count. If the count still fits the rung, the bound falls back
// to it, and nothing else happens. If not, the collection grows. So the host learns that one bit, at a public moment.
import type { Layout } from '../schema/layout.js';
import type { Tally } from '../schema/tally.js';
import type { Parameters } from './capacity.js';

export const MOST_FRAME_BYTES = 2 ** 29;

/** The slots, or the pages. */
export interface Shelf {
  /** The public bound. */
  used: number;
  /** The rung, and the blocks that there are. The difference is the headroom. */
  capacity: number;
  blocks: number;
  /** False if only a rewrite frees blocks, or if the rung is not one that the host may learn. */
  mayLook: boolean;
}

export interface RoomRule {
  parameters: Parameters;
  /** Whether growth runs in the background, and so must start while there is room left for the writes meanwhile. */
  growsEarly: boolean;
  /** Whether growth is due already. Looking again would tell the host more, and change nothing. */
  outgrown: boolean;
}

export function shelvesOf(
  { index, capacity, slots, pages }: Layout,
  tally: Tally,
  { smallLimit }: Parameters,
): { slots: Shelf; pages: Shelf | undefined } {
  // A small collection with a large fixed capacity has slots for few records, and must not show whether it has more.
  const hasAllSlots = index.usesTrees || capacity <= smallLimit;
  const planned = hasAllSlots ? capacity : smallLimit;
  return {
    slots: { used: tally.usedSlots, capacity: planned, blocks: slots, mayLook: hasAllSlots && index.reusesSlots },
    pages: pages && { used: tally.usedPages, capacity: pages.capacity, blocks: pages.count, mayLook: true },
  };
}

/** The bound after `rows` more, or undefined if they may not fit. `trueCount` is the secret count after them. */
export function claimRows(
  shelf: Shelf,
  rows: number,
  trueCount: number,
  rule: RoomRule,
): { used: number; outgrown: boolean } | undefined {
  const { used, capacity, blocks, mayLook } = shelf;
  const wanted = used + rows;
  // A look costs nothing, so it can come early. A rewrite for the sake of dead slots should not.
  const earlyLimit = capacity + (blocks - capacity) * (mayLook ? 1 / 8 : 1 / 2);
  if (rows === 0 || wanted <= (rule.growsEarly ? earlyLimit : blocks)) return { used: wanted, outgrown: false };
  const fits = wanted <= blocks;
  if (mayLook && !(rule.outgrown && fits) && trueCount <= capacity) return { used: capacity, outgrown: false };
  return fits ? { used: wanted, outgrown: true } : undefined;
}

/** How many more rows are sure to fit. */
export function rowsLeftIn({ slots, pages }: Layout, { usedSlots, usedPages }: Tally): number {
  return Math.min(slots - usedSlots, pages ? pages.count - usedPages : slots);
}
