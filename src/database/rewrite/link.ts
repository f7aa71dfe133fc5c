import { NO_BLOCK } from '../../oram/block-store.js';
import type { IndexBuilder } from '../../search/graph/build/builder.js';
import { EntryState } from '../../vault/columns.js';
import { forEachRow, rowVector } from './incoming.js';
import type { Merge } from './merge.js';

async function addOldRecords(builder: IndexBuilder, { old, surviving, layout }: Merge): Promise<void> {
  const keepsEdges = old.layout.index?.degree === layout.settings.degree;
  for await (const entries of old.scan()) {
    for (let slot = entries.firstSlot; slot < entries.endSlot; slot++) {
      if (surviving[slot]) builder.add(slot, entries.vector(slot), keepsEdges ? entries.edges(slot) : undefined);
      else if (keepsEdges && entries.state(slot) !== EntryState.free) builder.addDead(slot, entries.edges(slot));
    }
  }
}

function addNewRecords(builder: IndexBuilder, { incoming, slots, layout }: Merge): Promise<void> {
  const { settings } = layout;
  const slotAt = (position: number): number => (position === NO_BLOCK ? NO_BLOCK : slots[position]);
  return forEachRow(incoming, settings, (position, rows, start) => {
    if (slots[position] === NO_BLOCK) return;
    const edges = incoming.edges?.subarray(position * settings.degree, (position + 1) * settings.degree).map(slotAt);
    builder.add(slots[position], rowVector(rows, start, settings), edges);
  });
}

/** A rewrite's second pass. The graph is then repaired and extended in memory, with no I/O at all. */
export async function link(builder: IndexBuilder, merge: Merge): Promise<void> {
  await addOldRecords(builder, merge);
  await addNewRecords(builder, merge);
  await builder.build();
}
