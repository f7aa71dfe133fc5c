import { assert } from '../../errors.js';
import { vectorKernels } from '../../kernels/vectors.js';
import { listOf } from './hint-codec.js';
import { type GraphShape, hintRowBytes, listCount } from './shape.js';

/** The traversal hint of every slot, and the slots of every list (see `listCount`). */
export class HintTable {
  /** All that must be kept: the lists follow from it. */
  readonly rows: Uint8Array;
  /** The slots that have a hint, list after list. */
  readonly members: Uint32Array;
  /** Where each list starts in `members`, and where the last ends. */
  readonly listStarts: Uint32Array;
  /** Whether `fileAll` has made the lists, which `set` then keeps up. */
  filed = false;
  private readonly rowBytes: number;

  constructor(shape: GraphShape) {
    this.rowBytes = hintRowBytes(shape);
    this.rows = new Uint8Array(shape.slots * this.rowBytes);
    // A scan reads rows from all over this array, and with small pages most of them also miss the TLB.
    vectorKernels().preferLargePages(new Int32Array(this.rows.buffer, 0, Math.floor(this.rows.length / 4)));
    this.members = new Uint32Array(shape.slots);
    this.listStarts = new Uint32Array(listCount(shape) + 1);
  }

  set(slot: number, source: Uint8Array, offset: number): void {
    const { rows, rowBytes } = this;
    const at = slot * rowBytes;
    const list = listOf(source, offset);
    assert(slot < this.members.length && listOf(rows, at) < 0, 'a slot of the index gets one hint');
    assert(offset + rowBytes <= source.length && list < this.listStarts.length - 1, 'a hint names one of the lists');
    for (let byte = 0; byte < rowBytes; byte++) rows[at + byte] = source[offset + byte];
    if (this.filed && list >= 0) this.fileOne(slot, list);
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

  membersOf(list: number): Uint32Array {
    return this.members.subarray(this.listStarts[list], this.listStarts[list + 1]);
  }

  /** Makes the lists from the rows, by a counting sort. */
  fileAll(): void {
    const { rows, rowBytes, members, listStarts } = this;
    listStarts.fill(0);
    for (let slot = 0; slot < members.length; slot++) listStarts[listOf(rows, slot * rowBytes) + 1]++;
    listStarts[0] = 0;
    for (let list = 1; list < listStarts.length; list++) listStarts[list] += listStarts[list - 1];
    const next = listStarts.slice();
    for (let slot = 0; slot < members.length; slot++) {
      const list = listOf(rows, slot * rowBytes);
      if (list >= 0) members[next[list]++] = slot;
    }
    this.filed = true;
  }

  /** Order within a list is free, so each later list makes room by moving only its first member to its end. */
  private fileOne(slot: number, list: number): void {
    const { members, listStarts } = this;
    for (let later = listStarts.length - 2; later > list; later--) {
      members[listStarts[later + 1]++] = members[listStarts[later]];
    }
    members[listStarts[list + 1]++] = slot;
  }
}
