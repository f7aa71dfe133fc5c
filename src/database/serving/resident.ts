import { Breather } from '../../breather.js';
import { allowFor } from '../../clock/costs.js';
import type { Catalog } from '../../search/filter/catalog.js';
import type { Index } from '../../search/index-kind.js';
import { TermIndexes } from '../../search/text/term-indexes.js';
import { EntryState } from '../../vault/columns.js';
import { type Changes, ENTRIES, type RowGroup } from '../../vault/log/changes.js';
import type { RecordKeeper } from '../records/record-keeper.js';
import { newRecordKeeper } from '../records/record-layouts.js';
import type { Tails } from '../records/tails.js';
import { allowForCataloguing } from '../schema/allowances.js';
import { asEntries, deletedBy, type Entries } from '../schema/entries.js';
import type { Layout } from '../schema/layout.js';
import { type Tally, tallyIn } from '../schema/tally.js';
import { catalogue } from '../stored/cataloguing.js';

const ROWS_PER_BREATH = 128;

function someRows(group: RowGroup, first: number): RowGroup {
  const [{ slots, rows, width }, end] = [group, first + ROWS_PER_BREATH];
  return { ...group, slots: slots.subarray(first, end), rows: rows.subarray(first * width, end * width) };
}

/** Puts a commit's new entries into an index. The model learns from each as it does when the log is replayed. */
export function indexCommitted(index: Index, entries: Entries): void {
  const { part, vector, entryBytes } = entries.layout;
  for (const row of entries.liveRows()) {
    index.learn?.(entries.cell(row, part), entries.cell(row, vector));
    index.put(entries.slots[row], entries.rows, row * entryBytes + part.offset);
  }
}

/**
 * All that memory holds of a collection: the catalog, the indexes, and what finds its records. It changes only by rows of
 * the vault. A load gives it those of the snapshot and the log, and a commit those of its frame, so that a collection is
 * the same after a crash as before.
 */
export class Resident {
  /** A checkpoint that trains afresh replaces it. */
  index: Index;
  readonly records: RecordKeeper;
  /** Whoever gives rows to `apply` or `take` then lets it catch up. */
  readonly terms: TermIndexes;

  constructor(
    private readonly layout: Layout,
    readonly catalog: Catalog,
    readonly tails: Tails,
    public tally: Tally,
  ) {
    this.index = layout.index.open();
    this.records = newRecordKeeper(layout, tails);
    this.terms = new TermIndexes(layout.slots, layout.settings, catalog.hash);
  }

  /** A commit. A large one pauses for other work, so the caller keeps readers out until it has ended. */
  async apply(changes: Changes): Promise<void> {
    const { layout } = this;
    this.tally = tallyIn(changes.note) ?? this.tally;
    allowFor('commit');
    allowFor('item', changes.deletedSlots.length + changes.deletedBitmap.length);
    allowForCataloguing(layout, changes.groups[0]?.slots.length ?? 0);
    this.tails.apply(layout, changes);
    const breather = new Breather();
    let removed = 0;
    for (const slot of deletedBy(layout, changes)) {
      if (++removed % ROWS_PER_BREATH === 0) await breather.breathe();
      this.remove(slot);
    }
    for (const group of changes.groups) {
      // Where packed records lie must change all at once, since one may move into the room that a later one leaves.
      const areLocators = layout.settings.recordLayout === 'packed' && group.array === ENTRIES;
      for (let first = 0; first < group.slots.length; first += ROWS_PER_BREATH) {
        if (first > 0) await breather.breathe();
        const batch = someRows(group, first);
        const entries = asEntries(layout, batch);
        if (entries) indexCommitted(this.index, entries);
        if (!areLocators) this.takeRecords(batch);
      }
      if (areLocators) this.takeRecords(group);
    }
    this.records.checkComplete();
  }

  /** A batch of a load. The model, the tails and the tally are those of its last commit already. */
  take(group: RowGroup): void {
    const { part, entryBytes } = this.layout;
    const entries = asEntries(this.layout, group);
    entries?.slots.forEach((slot, row) => {
      const state = entries.state(row);
      if (state === EntryState.live) this.index.put(slot, entries.rows, row * entryBytes + part.offset);
      else if (state === EntryState.deleted) this.remove(slot);
    });
    this.takeRecords(group);
  }

  /** Arrays whose sizes are public. Copied into those of a new one, they restore this one. */
  state(): ArrayBufferView[] {
    return [...this.catalog.state(), ...this.index.state(), ...this.records.state()];
  }

  private takeRecords(group: RowGroup): void {
    this.records.take(group, (slot, body) => {
      catalogue(this.catalog, slot, body);
      this.terms.put(slot, body);
    });
  }

  private remove(slot: number): void {
    if (this.catalog.live.has(slot)) this.index.remove(slot);
    this.records.remove(slot);
    this.terms.remove(slot);
    this.catalog.remove(slot);
    if (this.layout.index.reusesSlots) this.catalog.release(slot);
  }
}
