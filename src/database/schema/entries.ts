import { copyRows } from '../../kernels/copy-rows.js';
import { Bitset } from '../../slots/bitset.js';
import { type ByteRange, EntryState } from '../../vault/columns.js';
import { type Changes, ENTRIES, NO_SLOT, type RowGroup } from '../../vault/log/changes.js';
import type { Layout } from './layout.js';
import { bufferOf } from './record-body.js';

/**
 * Whole entries, side by side: a batch of a snapshot, or the new rows of a commit. They are addressed by row, and
 * `slots` says which slot each belongs to. What the methods return are views, valid as long as the batch.
 */
export class Entries implements RowGroup {
  readonly array = ENTRIES;
  readonly offset = 0;
  readonly width: number;
  readonly rows: Buffer;

  constructor(
    readonly layout: Layout,
    readonly slots: Uint32Array,
    rows: Uint8Array = new Uint8Array(slots.length * layout.entryBytes),
  ) {
    this.width = layout.entryBytes;
    this.rows = bufferOf(rows);
  }

  state(row: number): number {
    return this.rows[row * this.width + this.layout.stateOffset];
  }

  markLive(row: number): void {
    this.rows[row * this.width + this.layout.stateOffset] = EntryState.live;
  }

  liveRows(): number[] {
    const rows: number[] = [];
    for (let row = 0; row < this.slots.length; row++) if (this.state(row) === EntryState.live) rows.push(row);
    return rows;
  }

  /** One row's bytes in a run of columns. */
  cell(row: number, { offset, bytes }: ByteRange): Uint8Array {
    return new Uint8Array(this.rows.buffer, this.rows.byteOffset + row * this.width + offset, bytes);
  }

  /** A copy of a run of columns, row after row. */
  column(range: ByteRange): Uint8Array {
    return columnOf(this, range);
  }

  /** The reverse of `column`, for the live rows alone. The others stay zeros. */
  fillColumn({ offset, bytes }: ByteRange, values: Uint8Array): void {
    const isLive = (row: number): boolean => this.state(row) === EntryState.live;
    copyRows({ bytes: values }, { bytes: this.rows, offset, stride: this.width }, this.slots.length, bytes, isLive);
  }
}

/** Whether a group's rows hold all of a run of columns, of the entries unless `array` says otherwise. */
export function covers(group: RowGroup, range: ByteRange, array: number = ENTRIES): boolean {
  return (
    group.array === array && group.offset <= range.offset && range.offset + range.bytes <= group.offset + group.width
  );
}

/** The group as entries, if it holds whole ones. */
export function asEntries(layout: Layout, group: RowGroup): Entries | undefined {
  const isWhole = covers(group, { offset: 0, bytes: layout.entryBytes });
  return isWhole ? new Entries(layout, group.slots, group.rows) : undefined;
}

/** The slots whose records a commit deletes. */
export function* deletedBy({ slots }: Layout, { deletedBitmap, deletedSlots }: Changes): Generator<number, void> {
  if (deletedBitmap.length > 0) yield* Bitset.fromBytes(slots, deletedBitmap);
  for (const slot of deletedSlots) if (slot !== NO_SLOT) yield slot;
}

/** A run of columns that the group covers, row after row. */
export function columnOf({ offset, width, slots, rows }: RowGroup, range: ByteRange): Uint8Array {
  const column = new Uint8Array(slots.length * range.bytes);
  copyRows({ bytes: rows, offset: range.offset - offset, stride: width }, { bytes: column }, slots.length, range.bytes);
  return column;
}

export function consecutive(first: number, count: number): Uint32Array {
  const numbers = new Uint32Array(count);
  for (let index = 0; index < count; index++) numbers[index] = first + index;
  return numbers;
}

/** Whether a row belongs to a live record. A commit that changes only some columns does so for live records alone. */
export function holdsRecord({ stateOffset }: Layout, group: RowGroup, row: number): boolean {
  if (group.slots[row] === NO_SLOT) return false;
  if (!covers(group, { offset: stateOffset, bytes: 1 })) return true;
  return group.rows[row * group.width + stateOffset - group.offset] === EntryState.live;
}
