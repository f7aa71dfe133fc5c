import { assert } from '../../errors.js';
import { vectorKernels } from '../../kernels/vectors.js';
import { cellOf } from './hint-codec.js';
import { centreCount, type GraphShape, hintRowBytes } from './shape.js';

/** The traversal hint of every slot, and the slots of every cell. */
export class HintTable {
  /** All that must be kept: the lists of the cells follow from it. */
  readonly rows: Uint8Array;
  /** The slots that have a hint, cell after cell. */
  readonly members: Uint32Array;
  /** Where each cell starts in `members`, and where the last ends. */
  readonly cellStarts: Uint32Array;
  /** Whether `fileAll` has made the lists, which `set` then keeps up. */
  filed = false;
  private readonly rowBytes: number;

  constructor(shape: GraphShape) {
    this.rowBytes = hintRowBytes(shape);
    this.rows = new Uint8Array(shape.slots * this.rowBytes);
    // A scan reads rows from all over this array, and with small pages most of them also miss the TLB.
    vectorKernels().preferLargePages(new Int32Array(this.rows.buffer, 0, Math.floor(this.rows.length / 4)));
    this.members = new Uint32Array(shape.slots);
    this.cellStarts = new Uint32Array(centreCount(shape) + 1);
  }

  set(slot: number, source: Uint8Array, offset: number): void {
    const { rows, rowBytes } = this;
    const at = slot * rowBytes;
    const cell = cellOf(source, offset);
    assert(slot < this.members.length && cellOf(rows, at) < 0, 'a slot of the index gets one hint');
    assert(offset + rowBytes <= source.length && cell < this.cellStarts.length - 1, 'a hint names one of the cells');
    for (let byte = 0; byte < rowBytes; byte++) rows[at + byte] = source[offset + byte];
    if (this.filed && cell >= 0) this.fileOne(slot, cell);
  }

  /** The rows of some slots, one after another. */
  gather(slots: Uint32Array): Uint8Array {
    const { rows, rowBytes } = this;
    const gathered = new Uint8Array(slots.length * rowBytes);
    for (let index = 0; index < slots.length; index++) {
      gathered.set(rows.subarray(slots[index] * rowBytes, (slots[index] + 1) * rowBytes), index * rowBytes);
    }
    return gathered;
  }

  /** Makes the lists of the cells from the rows, by a counting sort. */
  fileAll(): void {
    const { rows, rowBytes, members, cellStarts } = this;
    cellStarts.fill(0);
    for (let slot = 0; slot < members.length; slot++) cellStarts[cellOf(rows, slot * rowBytes) + 1]++;
    cellStarts[0] = 0;
    for (let cell = 1; cell < cellStarts.length; cell++) cellStarts[cell] += cellStarts[cell - 1];
    const next = cellStarts.slice();
    for (let slot = 0; slot < members.length; slot++) {
      const cell = cellOf(rows, slot * rowBytes);
      if (cell >= 0) members[next[cell]++] = slot;
    }
    this.filed = true;
  }

  /** Order within a cell is free, so each later cell makes room by moving only its first member to its end. */
  private fileOne(slot: number, cell: number): void {
    const { members, cellStarts } = this;
    for (let later = cellStarts.length - 2; later > cell; later--) {
      members[cellStarts[later + 1]++] = members[cellStarts[later]];
    }
    members[cellStarts[cell + 1]++] = slot;
  }
}
