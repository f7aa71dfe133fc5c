import { Breather } from '../../breather.js';
import { NO_BLOCK } from '../../oram/block-store.js';
import type { Catalog } from '../../search/filter/catalog.js';
import type { Bitset } from '../../slots/bitset.js';
import { leavingSlots, type Outcome } from '../commit/outcome.js';
import type { Layout } from '../schema/layout.js';
import type { Scanner } from '../stored/scanner.js';
import type { Incoming } from './incoming.js';

const MEMBERS_PER_BREATH = 65_536;

/** One of the two sources of a new snapshot's records: the old slots, or the positions of the incoming records. */
export interface Origin {
  /** Each one's new slot, or `NO_BLOCK`. They rise. */
  slots: Uint32Array;
  /** Whether each one's slot is its own number. That is public, and lets the source be read in step with the snapshot. */
  inStep: boolean;
  /** Each one's size and page, if the records are packed. */
  sizes: Uint32Array;
  pageOf: Uint32Array;
}

/** What goes into a new snapshot, and where. */
export interface Merge {
  old: Scanner;
  fromOld: Origin;
  incoming: Incoming;
  fromIncoming: Origin;
  layout: Layout;
  nextId: number;
}

/** The old slots whose records stay. */
export function survivorsOf(catalog: Catalog, outcome: Outcome): Bitset {
  const surviving = catalog.live.copy();
  for (const slot of leavingSlots(outcome)) surviving.delete(slot);
  return surviving;
}

/** The packed size of each old slot's record and then of each incoming one, with 0 for those that are not stored. */
export async function sizesToPack(
  oldSizes: Uint32Array,
  surviving: Bitset,
  incoming: Incoming,
  stored: Bitset,
): Promise<Uint32Array> {
  const sizes = new Uint32Array(oldSizes.length + incoming.count);
  const newSizes = incoming.packed.sizes;
  await forEachMember(surviving, (slot) => {
    sizes[slot] = oldSizes[slot];
  });
  await forEachMember(stored, (position) => {
    sizes[oldSizes.length + position] = newSizes[position];
  });
  return sizes;
}

async function forEachMember(set: Bitset, visit: (member: number) => void): Promise<void> {
  const breather = new Breather();
  for (let member = 0; member < set.size; member++) {
    if (set.has(member)) visit(member);
    if (member % MEMBERS_PER_BREATH === 0) await breather.breathe();
  }
}

async function slotsFor(members: Bitset, slotOf: (member: number) => number): Promise<Uint32Array> {
  const slots = new Uint32Array(members.size).fill(NO_BLOCK);
  await forEachMember(members, (member) => {
    slots[member] = slotOf(member);
  });
  return slots;
}

export interface MergeChoice extends Pick<Merge, 'old' | 'incoming' | 'layout' | 'nextId'> {
  surviving: Bitset;
  stored: Bitset;
  /** In the order of `sizesToPack`. */
  packed: Pick<Origin, 'sizes' | 'pageOf'> | undefined;
}

/** Old records keep their slots unless there are fewer now, and then their order. New ones take the lowest free slots. */
export async function mergeOf({ surviving, stored, packed, ...merge }: MergeChoice): Promise<Merge> {
  const { old, incoming, layout } = merge;
  const keepsSlots = layout.slots >= old.layout.slots;
  const isFirst = old.tally.usedSlots === 0 && incoming.count <= layout.slots;
  let next = 0;
  const oldSlots = await slotsFor(surviving, (slot) => (keepsSlots ? slot : next++));
  const newSlots = await slotsFor(stored, (position) => {
    if (isFirst) return position;
    while (keepsSlots && surviving.has(next)) next++;
    return next++;
  });
  const { sizes, pageOf } = packed ?? { sizes: new Uint32Array(0), pageOf: new Uint32Array(0) };
  const part = (start: number, end?: number): Pick<Origin, 'sizes' | 'pageOf'> => ({
    sizes: sizes.subarray(start, end),
    pageOf: pageOf.subarray(start, end),
  });
  return {
    ...merge,
    fromOld: { slots: oldSlots, inStep: keepsSlots, ...part(0, oldSlots.length) },
    fromIncoming: { slots: newSlots, inStep: isFirst, ...part(oldSlots.length) },
  };
}
