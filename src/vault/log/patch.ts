import { Bitset } from '../../slots/bitset.js';
import { PagedArray } from '../../slots/paged-array.js';
import { malformedFrame, type RowGroup } from './changes.js';

const ARENA_PIECE_BYTES = 2 ** 20;
/** Writers log whole blocks and a few fixed runs of columns, so more bands than this are damage. */
const MOST_BANDS = 8;

/** The newest logged bytes of one run of columns, for the blocks that have any. */
class Band {
  readonly present: Bitset;
  /** For each block, its row in the arena plus one, or 0. A block keeps its row, so the arena never outgrows the blocks. */
  private readonly rowOf: PagedArray<Uint32Array>;
  private readonly arena: Uint8Array[] = [];
  private readonly pieceRows: number;
  private rows = 0;

  constructor(
    readonly offset: number,
    readonly width: number,
    blocks: number,
  ) {
    this.present = new Bitset(blocks);
    this.rowOf = new PagedArray(Uint32Array, blocks);
    this.pieceRows = Math.min(blocks, Math.ceil(ARENA_PIECE_BYTES / Math.max(1, width)));
  }

  covers({ offset, width }: Pick<Band, 'offset' | 'width'>): boolean {
    return offset >= this.offset && offset + width <= this.offset + this.width;
  }

  set(block: number, bytes: Uint8Array): void {
    if (this.rowOf.get(block) === 0) {
      if (this.rows % this.pieceRows === 0) this.arena.push(new Uint8Array(this.pieceRows * this.width));
      this.rowOf.set(block, ++this.rows);
    }
    this.get(block).set(bytes);
    this.present.add(block);
  }

  get(block: number): Uint8Array {
    const row = this.rowOf.get(block) - 1;
    const start = (row % this.pieceRows) * this.width;
    return this.arena[Math.floor(row / this.pieceRows)].subarray(start, start + this.width);
  }
}

/**
 * What a log says of a range of one array's blocks, held by block, so that the snapshot can be corrected as it streams
 * by. It takes no more memory than the log's rows, nor than twice the range.
 */
export class Patch {
  /** From the widest to the narrowest, which is the order in which they apply. */
  private readonly bands: Band[] = [];

  constructor(
    readonly firstBlock: number,
    readonly endBlock: number,
  ) {}

  /** Takes the rows that fall in the range. Groups come in the order of the log. */
  add({ offset, width, slots, rows }: RowGroup): void {
    const band = this.bandFor(offset, width);
    const superseded = this.bands.filter((other) => other !== band && band.covers(other));
    slots.forEach((slot, index) => {
      if (slot < this.firstBlock || slot >= this.endBlock) return;
      band.set(slot - this.firstBlock, rows.subarray(index * width, (index + 1) * width));
      for (const other of superseded) other.present.delete(slot - this.firstBlock);
    });
  }

  /** Corrects `count` blocks of the range, from `first` on. */
  apply(first: number, count: number, blocks: Uint8Array, blockBytes: number): void {
    for (const band of this.bands) {
      for (let index = 0, block = first - this.firstBlock; index < count; index++, block++) {
        if (band.present.has(block)) blocks.set(band.get(block), index * blockBytes + band.offset);
      }
    }
  }

  private bandFor(offset: number, width: number): Band {
    const known = this.bands.find((band) => band.offset === offset && band.width === width);
    if (known) return known;
    if (this.bands.length === MOST_BANDS) throw malformedFrame();
    const band = new Band(offset, width, this.endBlock - this.firstBlock);
    this.bands.push(band);
    this.bands.sort((left, right) => right.width - left.width);
    return band;
  }
}
