import { NO_BLOCK } from '../../oram/block-store.js';
import type { IndexBuild } from '../../search/index-kind.js';
import { EntryState } from '../../vault/columns.js';
import { forEachRow } from './incoming.js';
import type { Merge } from './merge.js';

async function feedOldRecords(build: IndexBuild, { old, surviving }: Merge): Promise<void> {
  const { vector, part } = old.layout;
  for await (const entries of old.entries()) {
    entries.slots.forEach((slot, row) => {
      if (surviving.has(slot)) build.keep(slot, entries.cell(row, vector), entries.cell(row, part));
      else if (entries.state(row) !== EntryState.free) build.forget(slot, entries.cell(row, part));
    });
  }
}

function feedNewRecords(build: IndexBuild, { incoming, slots, layout }: Merge): Promise<void> {
  const { degree } = layout.settings;
  const slotAt = (position: number): number => (position === NO_BLOCK ? NO_BLOCK : slots[position]);
  return forEachRow(incoming, (position, row) => {
    if (slots[position] === NO_BLOCK) return;
    const edges = incoming.edges?.subarray(position * degree, (position + 1) * degree).map(slotAt);
    build.add(slots[position], row.subarray(0, layout.vector.bytes), edges);
  });
}

/** Shows the build every record, in one pass. It then trains and links in memory, with no I/O at all. */
export async function feedBuild(build: IndexBuild, merge: Merge): Promise<void> {
  if (build.wantsRecords) {
    await feedOldRecords(build, merge);
    await feedNewRecords(build, merge);
  }
  await build.finish();
}
