// Turns a write, already resolved to slots, into the rows of one frame. It is undefined if the log cannot take it.

import { NO_BLOCK } from '../../oram/block-store.js';
import type { Inserts } from '../../search/index-kind.js';
import { ENTRIES, type RowGroup } from '../../vault/log/changes.js';
import { claimRows, MOST_FRAME_BYTES, type RoomRule, type Shelf, shelvesOf } from '../planning/room.js';
import type { Placement } from '../records/record-keeper.js';
import { longestRung, TAIL_HEADER_BYTES, totalRung } from '../records/tails.js';
import { allowForEncoding } from '../schema/allowances.js';
import { Entries } from '../schema/entries.js';
import type { Layout } from '../schema/layout.js';
import type { RecordBody } from '../schema/record-body.js';
import { encodeNote, type Tally } from '../schema/tally.js';
import type { Serving } from '../serving/serving.js';
import type { Draft } from './draft.js';
import { leavingSlots, type Outcome } from './outcome.js';

/** Deletions and upserts. Each record that is not `stored` is padding. */
export interface Upserts extends Pick<Outcome, 'matched' | 'removed' | 'stored' | 'liveCount'> {
  /** As stored. */
  vectors: Uint8Array;
  bodies: (RecordBody | undefined)[];
  /** If the write has numbered records. */
  nextId?: number;
}

const NO_BYTES = new Uint8Array(0);

function isShort(shelf: Shelf | undefined, rows: number): boolean {
  return shelf !== undefined && shelf.used + rows > shelf.blocks;
}

/** Free slots for the stored records. A batch that is larger than the public room takes the slots that it vacates too. */
function slotsFor({ catalog, layout }: Serving, { stored }: Upserts, vacated: number[]): Uint32Array {
  const reusable = layout.index.reusesSlots ? vacated.slice(0, stored.count()) : [];
  const fresh = catalog.freeSlots(stored.count() - reusable.length);
  const slots = new Uint32Array(stored.size).fill(NO_BLOCK);
  [...stored].forEach((row, rank) => {
    slots[row] = rank < reusable.length ? reusable[rank] : fresh[rank - reusable.length];
  });
  return slots;
}

/** The rows of the older slots that the index changes. */
function indexRows({ stores }: Layout, { others }: Inserts): RowGroup[] {
  const source = stores.find(({ name }) => name === others?.store)?.source;
  if (!others || !source) return [];
  const { slots, blocks, changedBytes } = others;
  return [{ array: ENTRIES, offset: source.offset, width: source.bytes, slots, rows: blocks, changedBytes }];
}

/** The frame's note, once `rows` records are placed; or undefined if the pages cannot take them. */
function noteFor(
  serving: Serving,
  rule: RoomRule,
  tally: Tally,
  placement: Placement,
  rows: number,
): { note: Uint8Array; outgrown: boolean } | undefined {
  const { layout, resident } = serving;
  const { pages } = shelvesOf(layout, tally, rule.parameters);
  if (!pages) return { note: encodeNote(tally), outgrown: false };
  const claim = claimRows(pages, rows, placement.usedPages, rule);
  const tailBytes = Math.max(tally.tailBytes, totalRung(resident.tails.bytes + placement.tails.bytes));
  const longestTail = Math.max(tally.longestTail, longestRung(placement.longestTail));
  // Each row is padded to the longest tail, but together they cannot pass the total.
  const paddedBytes = Math.min(rows * (TAIL_HEADER_BYTES + longestTail), tailBytes);
  if (!claim || paddedBytes > MOST_FRAME_BYTES) return undefined;
  const note = encodeNote(
    { ...tally, usedPages: claim.used, tailBytes, longestTail },
    placement.tails.encode(paddedBytes),
  );
  return { note, outgrown: claim.outgrown };
}

/** Every upsert takes a slot and deletes an old one or a padding one, so new and old ids look the same. */
export async function draftUpserts(serving: Serving, rule: RoomRule, upserts: Upserts): Promise<Draft | undefined> {
  const { layout, catalog, resident, stores } = serving;
  const { vectors, bodies, nextId = resident.tally.nextId } = upserts;
  const rows = bodies.length;
  const shelves = shelvesOf(layout, resident.tally, rule.parameters);
  const claim = claimRows(shelves.slots, rows, upserts.liveCount, rule);
  if (!claim) return undefined;
  const overwrites = isShort(shelves.slots, rows) || isShort(shelves.pages, rows);
  const vacated = overwrites ? [...leavingSlots(upserts)] : [];
  const slots = slotsFor(serving, upserts, vacated);
  const placement = await resident.records.place({ slots, bodies, vacated });
  const noted = noteFor(serving, rule, { ...resident.tally, nextId, usedSlots: claim.used }, placement, rows);
  if (!noted) return undefined;

  const around = { live: catalog.live, leaving: leavingSlots(upserts) };
  const inserts: Inserts =
    rows > 0 ? await resident.index.planInserts(stores, vectors, slots, around) : { parts: NO_BYTES };
  const entries = new Entries(layout, slots);
  for (const row of upserts.stored) entries.markLive(row);
  entries.fillColumn(layout.vector, vectors);
  entries.fillColumn(layout.part, inserts.parts);
  entries.fillColumn(layout.record, placement.cells);
  const changes = {
    deletedSlots: upserts.removed,
    deletedBitmap: upserts.matched?.bytes() ?? NO_BYTES,
    groups: [entries, ...indexRows(layout, inserts), ...(await placement.otherRows(serving.recordBlocks, !overwrites))],
    note: noted.note,
  };
  return { changes, inserted: rows, overwrites, outgrown: claim.outgrown || noted.outgrown };
}

/** New text and metadata for the records in `slots`, where `NO_BLOCK` is padding. */
export async function draftBodies(
  serving: Serving,
  rule: RoomRule,
  slots: Uint32Array,
  bodies: (RecordBody | undefined)[],
): Promise<Draft | undefined> {
  const { layout, resident } = serving;
  allowForEncoding(layout, slots.length);
  const vacated = Array.from(slots).filter((slot) => slot !== NO_BLOCK);
  const placement = await resident.records.place({ slots, bodies, vacated });
  const noted = noteFor(serving, rule, resident.tally, placement, slots.length);
  if (!noted) return undefined;
  const cells = {
    array: ENTRIES,
    offset: layout.record.offset,
    width: layout.record.bytes,
    slots,
    rows: placement.cells,
  };
  const groups = [cells, ...(await placement.otherRows(serving.recordBlocks, false))];
  const changes = { deletedSlots: new Uint32Array(0), deletedBitmap: NO_BYTES, groups, note: noted.note };
  return { changes, inserted: 0, overwrites: true, outgrown: noted.outgrown };
}
