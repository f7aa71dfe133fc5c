// Does to a replica's trees and memory what a commit did to the writer's. Every row of a frame costs the same accesses,
// padding included, so the requests follow from the frame's public counts.
import { copyRows } from '../../kernels/copy-rows.js';
import type { Changes, RowGroup } from '../../vault/log/changes.js';
import { applyToStores } from '../commit/apply.js';
import { rowsLeftIn } from '../planning/room.js';
import { inSmallCalls } from '../records/read-blocks.js';
import { asEntries, covers } from '../schema/entries.js';
import type { StoreLayout } from '../schema/layout.js';
import type { Serving } from '../serving/serving.js';

/** Whether the frame may replace blocks that searches can reach. The writer decides by the same public bounds. */
export function overwrites({ layout, resident }: Serving, { groups }: Changes): boolean {
  const entries = asEntries(layout, groups[0]);
  return !entries || entries.slots.length > rowsLeftIn(layout, resident.tally);
}

function isPartOf(group: RowGroup, { array, source }: StoreLayout): boolean {
  const isWithin = group.offset >= source.offset && group.offset + group.width <= source.offset + source.bytes;
  return group.array === array && isWithin && !covers(group, source, array);
}

/** A graph's frames hold the new edges of older slots without the rest of their blocks, so those are read first. */
async function writeParts({ stores }: Serving, { name, source }: StoreLayout, group: RowGroup): Promise<void> {
  await inSmallCalls(group.slots, group.rows, group.width, async (slots, rows) => {
    const blocks = new Uint8Array(slots.length * source.bytes);
    await stores[name].read(slots, blocks);
    const into = { bytes: blocks, offset: group.offset - source.offset, stride: source.bytes };
    copyRows({ bytes: rows }, into, slots.length, group.width);
    await stores[name].write(slots, blocks);
  });
}

export async function writeBlocks(serving: Serving, changes: Changes): Promise<void> {
  await applyToStores(serving, changes);
  for (const store of serving.layout.stores) {
    for (const group of changes.groups) if (isPartOf(group, store)) await writeParts(serving, store, group);
  }
}
