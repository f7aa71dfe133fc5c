import { NO_BLOCK } from '../../oram/block-store.js';
import type { IndexBuild } from '../../search/index-kind.js';
import { EntryState } from '../../vault/columns.js';
import type { Merge } from './merge.js';
import { vectorsFor } from './old-rows.js';
import { forEachRow } from './row-source.js';

async function feedOldRecords(build: IndexBuild, { old, fromOld, layout }: Merge): Promise<void> {
  const { part } = old.layout;
  const { bytes } = layout.codec;
  for await (const entries of old.entries()) {
    const vectors = vectorsFor(layout, entries);
    entries.slots.forEach((oldSlot, row) => {
      const slot = fromOld.slots[oldSlot];
      if (slot !== NO_BLOCK)
        build.keep(slot, vectors.subarray(row * bytes, (row + 1) * bytes), entries.cell(row, part));
      else if (fromOld.inStep && entries.state(row) !== EntryState.free) build.forget(oldSlot, entries.cell(row, part));
    });
  }
}

function feedNewRecords(build: IndexBuild, { incoming, fromIncoming: { slots }, layout }: Merge): Promise<void> {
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
