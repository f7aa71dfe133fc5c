// The two ways in which a source's rows reach the slots of a new snapshot, which is written from the first to the last.
import { NO_BLOCK } from '../../oram/block-store.js';
import { forEachRow, type RowSource } from './row-source.js';

const COMFORTABLE_BYTES = 128 * 2 ** 20;
const MOST_BYTES = 2 ** 31;
const WANTED_PASSES = 4;

/** How many of `count` rows a window holds: enough to need few passes, and no more than `workBytes` allows. */
function windowRows(count: number, rowBytes: number, workBytes: number): number {
  const wantedBytes = Math.max(COMFORTABLE_BYTES, (count * rowBytes) / WANTED_PASSES);
  return Math.ceil(Math.min(wantedBytes, workBytes, MOST_BYTES) / rowBytes);
}

export interface Feeder {
  /** The first slot that the rows at hand do not cover. On reaching it, the caller awaits `advance`. */
  readonly endSlot: number;
  advance(): Promise<void>;
  /** The row for this slot and its position in the source, if the slot gets one. Slots are asked for in order. */
  take(slot: number): { row: Uint8Array; position: number } | undefined;
}

/** For a source whose rows go to the slots with their own numbers, if anywhere. */
export class InStep implements Feeder {
  endSlot = 0;
  private readonly batches: AsyncGenerator<Buffer, void, undefined>;
  private rows: Uint8Array = new Uint8Array(0);
  private firstSlot = 0;

  constructor(
    private readonly source: RowSource,
    private readonly slots: Uint32Array,
  ) {
    this.batches = source.scan();
  }

  async advance(): Promise<void> {
    const { value } = await this.batches.next();
    this.firstSlot = this.endSlot;
    this.endSlot += value ? value.length / this.source.rowBytes : Number.POSITIVE_INFINITY;
    if (value) this.rows = new Uint8Array(value.buffer, value.byteOffset, value.length);
  }

  take(slot: number): { row: Uint8Array; position: number } | undefined {
    if (slot >= this.slots.length || this.slots[slot] === NO_BLOCK) return undefined;
    const start = (slot - this.firstSlot) * this.source.rowBytes;
    return { row: this.rows.subarray(start, start + this.source.rowBytes), position: slot };
  }
}

/**
 * The rows of a source that fall in one range of slots. Free slots lie wherever records were deleted, so reading the
 * source in step with the snapshot would show the host where that was. Instead each range takes one whole pass over the
 * source, and the ranges follow from public sizes.
 */
export class Window implements Feeder {
  endSlot = 0;
  private readonly rows: Uint8Array;
  private readonly positions: Uint32Array;
  private readonly slotsPerPass: number;
  private held = 0;
  private taken = 0;

  /** `slots` has each row's slot, or `NO_BLOCK`. They rise with the position. */
  constructor(
    private readonly source: RowSource,
    private readonly slots: Uint32Array,
    slotCount: number,
    workBytes: number,
  ) {
    const room = windowRows(slotCount, source.rowBytes, workBytes);
    this.slotsPerPass = source.count <= room ? slotCount : room;
    this.positions = new Uint32Array(Math.min(source.count, slotCount, room));
    this.rows = new Uint8Array(this.positions.length * source.rowBytes);
  }

  async advance(): Promise<void> {
    const firstSlot = this.endSlot;
    this.endSlot += this.slotsPerPass;
    this.held = 0;
    this.taken = 0;
    await forEachRow(this.source, (position, row) => {
      const slot = this.slots[position];
      if (slot === NO_BLOCK || slot < firstSlot || slot >= this.endSlot) return;
      this.rows.set(row, this.held * row.length);
      this.positions[this.held++] = position;
    });
  }

  take(slot: number): { row: Uint8Array; position: number } | undefined {
    const position = this.positions[this.taken];
    if (this.taken === this.held || this.slots[position] !== slot) return undefined;
    const { rowBytes } = this.source;
    return { row: this.rows.subarray(this.taken * rowBytes, ++this.taken * rowBytes), position };
  }
}
