import { NO_BLOCK } from '../../oram/block-store.js';
import type { Inserts } from '../../search/index-kind.js';
import type { RowGroup } from '../../vault/changes.js';
import { Entries } from '../schema/entries.js';
import type { Layout } from '../schema/layout.js';
import type { CheckedRecord } from '../schema/record.js';
import type { Serving } from '../serving/serving.js';
import type { Draft } from './draft.js';
import { type Deletions, leavingSlots, outcomeOf } from './outcome.js';

export interface Batch {
  deletions: Deletions;
  records: CheckedRecord[];
}

function storedVectors({ codec }: Layout, records: CheckedRecord[]): Uint8Array {
  const vectors = new Uint8Array(records.length * codec.bytes);
  records.forEach(({ vector }, index) => {
    codec.encode(vector, vectors.subarray(index * codec.bytes));
  });
  return vectors;
}

/** The rows of the older slots that the index changes. */
function otherRows({ stores }: Layout, { others }: Inserts): RowGroup[] {
  const source = stores.find(({ name }) => name === others?.store)?.source;
  if (!others || !source) return [];
  const { slots, blocks, changedBytes } = others;
  return [{ offset: source.offset, width: source.bytes, slots, rows: blocks, changedBytes }];
}

/**
 * Deletions and upserts as one frame. Every upsert takes a free slot and deletes an old one or a padding one, so new and
 * old ids look the same. A repeated id, and every record of a refused batch, is inserted as padding: a row of zeros.
 */
export async function draftBatch(serving: Serving, { deletions, records }: Batch): Promise<Draft> {
  const { layout, catalog, resident, stores } = serving;
  const outcome = await outcomeOf(catalog, layout.settings, deletions, catalog.hash.all(records.map(({ id }) => id)));
  const slots = catalog.freeSlots(records.length).map((slot, index) => (outcome.stored.has(index) ? slot : NO_BLOCK));
  const vectors = storedVectors(layout, records);
  const around = { live: catalog.live, leaving: leavingSlots(outcome) };
  const inserts: Inserts =
    records.length > 0 ? await resident.index.planInserts(stores, vectors, slots, around) : { parts: vectors };
  const { cells } = await resident.records.draft(serving.recordBlocks, slots, records);

  const entries = new Entries(layout, slots);
  for (const row of outcome.stored) entries.markLive(row);
  entries.fillColumn(layout.vector, vectors);
  entries.fillColumn(layout.part, inserts.parts);
  entries.fillColumn(layout.record, cells);
  const changes = {
    deletedSlots: outcome.removed,
    deletedBitmap: outcome.matched?.bytes() ?? new Uint8Array(0),
    groups: [entries, ...otherRows(layout, inserts)],
  };
  return { changes, inserted: records.length, overwrites: false, count: outcome.deleted, refusal: outcome.refusal };
}
