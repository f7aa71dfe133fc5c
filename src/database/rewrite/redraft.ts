// After a rebuild, the slots, the pages and the hints may all differ. So a frame of the old log is read back into the
// write that it stood for, and drafted again. It keeps its numbers of rows and deletions, padding included.
import { NO_BLOCK } from '../../oram/block-store.js';
import { Bitset } from '../../slots/bitset.js';
import type { Changes } from '../../vault/log/changes.js';
import { applyToStores } from '../commit/apply.js';
import type { Draft } from '../commit/draft.js';
import { draftBodies, draftUpserts } from '../commit/draft-rows.js';
import { leavingSlots } from '../commit/outcome.js';
import type { Parameters } from '../planning/capacity.js';
import type { RoomRule } from '../planning/room.js';
import type { RecordKeeper } from '../records/record-keeper.js';
import { newRecordKeeper } from '../records/record-layouts.js';
import { Tails } from '../records/tails.js';
import { asEntries, type Entries } from '../schema/entries.js';
import type { Layout } from '../schema/layout.js';
import type { RecordBody } from '../schema/record-body.js';
import { tallyIn } from '../schema/tally.js';
import type { Serving } from '../serving/serving.js';
import { vectorsFor } from './old-rows.js';

export class Redrafter {
  private readonly tails = new Tails();
  private readonly rule: RoomRule;
  private oldRecords: RecordKeeper | undefined;

  /** `newSlots` has the new slot of each old one's record. Nothing else uses `serving` yet. */
  constructor(
    private readonly old: Layout,
    private readonly newSlots: Uint32Array,
    private readonly serving: Serving,
    parameters: Parameters,
  ) {
    this.rule = { parameters, growsEarly: false, outgrown: false };
  }

  async follow(changes: Changes): Promise<Changes | undefined> {
    const { serving } = this;
    const [group] = changes.groups;
    const bodies = this.bodiesIn(changes);
    const entries = asEntries(this.old, group);
    const draft = entries
      ? await this.redraftUpserts(changes, entries, bodies)
      : await draftBodies(serving, this.rule, this.translated(group.slots), bodies);
    if (!draft) return undefined;
    await applyToStores(serving, draft.changes);
    await serving.resident.apply(draft.changes);
    await serving.resident.terms.settle();
    return draft.changes;
  }

  /** The record of each row. A frame holds all of every record that it writes. */
  private bodiesIn(changes: Changes): (RecordBody | undefined)[] {
    const bySlot = new Map<number, RecordBody>();
    this.oldRecords ??= newRecordKeeper(this.old, this.tails);
    this.tails.apply(this.old, changes);
    for (const group of changes.groups) this.oldRecords.take(group, (slot, body) => bySlot.set(slot, body.copy()));
    this.oldRecords.checkComplete();
    return Array.from(changes.groups[0].slots, (slot) => bySlot.get(slot));
  }

  private translated(slots: Uint32Array): Uint32Array {
    return slots.map((slot) => (slot === NO_BLOCK ? NO_BLOCK : this.newSlots[slot]));
  }

  private translatedSet(bitmap: Uint8Array): Bitset | undefined {
    if (bitmap.length === 0) return undefined;
    const set = new Bitset(this.serving.layout.slots);
    for (const slot of Bitset.fromBytes(this.old.slots, bitmap)) set.add(this.newSlots[slot]);
    return set;
  }

  private async redraftUpserts(
    changes: Changes,
    entries: Entries,
    bodies: (RecordBody | undefined)[],
  ): Promise<Draft | undefined> {
    const { serving } = this;
    const leaving = {
      matched: this.translatedSet(changes.deletedBitmap),
      removed: this.translated(changes.deletedSlots),
    };
    const stored = Bitset.where(bodies.length, (row) => bodies[row] !== undefined);
    const liveCount = serving.catalog.count - [...leavingSlots(leaving)].length + stored.count();
    const contents = { vectors: vectorsFor(serving.layout, entries), bodies, nextId: tallyIn(changes.note)?.nextId };
    const draft = await draftUpserts(serving, this.rule, { ...leaving, stored, liveCount, ...contents });
    if (draft) for (const row of stored) this.newSlots[entries.slots[row]] = draft.changes.groups[0].slots[row];
    return draft;
  }
}
