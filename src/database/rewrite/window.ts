import { NO_BLOCK } from '../../oram/block-store.js';
import { forEachRow, type RowSource } from './incoming.js';

const COMFORTABLE_BYTES = 128 * 2 ** 20;
const MOST_BYTES = 2 ** 31;
const WANTED_PASSES = 4;

/** How many of `count` rows a window holds: enough to need few passes, and no more than `workBytes` allows. */
export function windowRows(count: number, rowBytes: number, workBytes: number): number {
  const wantedBytes = Math.max(COMFORTABLE_BYTES, (count * rowBytes) / WANTED_PASSES);
  return Math.ceil(Math.min(wantedBytes, workBytes, MOST_BYTES) / rowBytes);
}

/**
 * The rows of a source that fall in one range of slots. Free slots lie wherever records were deleted, so reading the
 * source in step with the snapshot would show the host where that was. Instead each range takes one whole pass over the
 * source, and the ranges follow from public sizes.
 */
export class Window {
  /** The first slot that the rows at hand do not cover. */
  endSlot = 0;
  private readonly rows: Uint8Array;
  private readonly slotsPerPass: number;
  private held: number[] = [];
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
    this.rows = new Uint8Array(Math.min(source.count, room) * source.rowBytes);
  }

  async advance(): Promise<void> {
    const firstSlot = this.endSlot;
    this.endSlot += this.slotsPerPass;
    this.held = [];
    this.taken = 0;
    await forEachRow(this.source, (position, row) => {
      const slot = this.slots[position];
      if (slot === NO_BLOCK || slot < firstSlot || slot >= this.endSlot) return;
      this.rows.set(row, this.held.length * row.length);
      this.held.push(slot);
    });
  }

  /** The row for this slot, if it gets one. Slots are asked for in order. */
  take(slot: number): Uint8Array | undefined {
    if (this.held[this.taken] !== slot) return undefined;
    const { rowBytes } = this.source;
    return this.rows.subarray(this.taken * rowBytes, ++this.taken * rowBytes);
  }
}
