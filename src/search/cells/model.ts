import { assert } from '../../errors.js';
import { ROTATION_ROUNDS } from '../../kernels/cells-layout.js';
import type { CellShape } from './shape.js';
import { Tally } from './tally.js';

/** The group of a cell that has no centre yet. Groups are numbered from 1 here. */
export const NO_GROUP = 0;

/** Views of the bytes that the vault stores for the whole index. docs/format.md gives their layout. */
export class Model {
  /** One number: what vectors are multiplied by, so that a typical one has a length near 1. */
  readonly scale: Float32Array;
  readonly signs: Float32Array;
  readonly groupCentres: Float32Array;
  readonly centres: Float32Array;
  readonly groupOf: Uint32Array;
  /** For each cell, the distance from its centre beyond which a record is far. */
  readonly reach: Float32Array;
  private readonly tallies: Uint8Array;

  constructor(
    readonly shape: CellShape,
    readonly bytes: Uint8Array,
  ) {
    const { width, groups, cells } = shape;
    assert(bytes.length === Model.bytesFor(shape) && bytes.byteOffset % 4 === 0, 'a model is whole and aligned');
    let offset = bytes.byteOffset;
    const take = (words: number): [ArrayBufferLike, number, number] => {
      offset += 4 * words;
      return [bytes.buffer, offset - 4 * words, words];
    };
    this.scale = new Float32Array(...take(1));
    this.signs = new Float32Array(...take(ROTATION_ROUNDS * width));
    this.groupCentres = new Float32Array(...take(groups * width));
    this.centres = new Float32Array(...take(cells * width));
    this.groupOf = new Uint32Array(...take(cells));
    this.reach = new Float32Array(...take(cells));
    this.tallies = bytes.subarray(offset - bytes.byteOffset);
  }

  static bytesFor({ width, groups, cells }: CellShape): number {
    return 4 * (1 + (ROTATION_ROUNDS + groups + cells) * width + 2 * cells) + cells * Tally.bytesFor(width);
  }

  centre(cell: number): Float32Array {
    const { width } = this.shape;
    return this.centres.subarray(cell * width, (cell + 1) * width);
  }

  tally(cell: number): Tally {
    const bytes = Tally.bytesFor(this.shape.width);
    return new Tally(this.tallies.subarray(cell * bytes, (cell + 1) * bytes));
  }
}
