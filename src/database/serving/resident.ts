import { NO_BLOCK } from '../../oram/block-store.js';
import type { Catalog } from '../../search/filter/catalog.js';
import type { Index } from '../../search/index-kind.js';
import { Bitset } from '../../slots/bitset.js';
import type { Changes, RowGroup } from '../../vault/changes.js';
import { EntryState } from '../../vault/columns.js';
import { newRecordStore } from '../records/record-layouts.js';
import type { RecordStore } from '../records/record-store.js';
import { Entries } from '../schema/entries.js';
import type { Layout } from '../schema/layout.js';
import { catalogue } from '../stored/cataloguing.js';

/**
 * All that memory holds of a collection: the catalog, the index, and what finds its records. It changes only by rows of
 * the vault. A load gives it those of the snapshot and the log, and a commit those of its frame, through the same `take`,
 * so that a collection is the same after a crash as before.
 */
export class Resident {
  readonly index: Index;
  readonly records: RecordStore;

  constructor(
    private readonly layout: Layout,
    readonly catalog: Catalog,
  ) {
    this.index = layout.index.open();
    this.records = newRecordStore(layout);
  }

  apply({ deletedSlots, deletedBitmap, groups }: Changes): void {
    if (deletedBitmap.length > 0) {
      for (const slot of Bitset.fromBytes(this.layout.slots, deletedBitmap)) this.remove(slot);
    }
    for (const slot of deletedSlots) if (slot !== NO_BLOCK) this.remove(slot);
    for (const group of groups) this.take(group);
  }

  take(group: RowGroup): void {
    if (group.width === this.layout.entryBytes) this.takeEntries(new Entries(this.layout, group.slots, group.rows));
    this.records.take(group, (slot, body) => catalogue(this.catalog, slot, body));
  }

  /** Arrays whose sizes follow from the layout. Copied into those of a new one, they restore this one. */
  state(): ArrayBufferView[] {
    return [...this.catalog.state(), ...this.index.state()];
  }

  private takeEntries(entries: Entries): void {
    const { part, entryBytes } = this.layout;
    entries.slots.forEach((slot, row) => {
      const state = entries.state(row);
      if (state === EntryState.live) this.index.put(slot, entries.rows, row * entryBytes + part.offset);
      else if (state === EntryState.deleted) this.remove(slot);
    });
  }

  private remove(slot: number): void {
    if (this.catalog.live.has(slot)) this.index.remove(slot);
    this.catalog.remove(slot);
    if (this.layout.index.reusesSlots) this.catalog.release(slot);
  }
}
