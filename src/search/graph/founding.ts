// A hint errs in proportion to its vector's distance from the centre. So a new topic, whose vectors lie close together
// and far from every centre, would get hints that cannot tell them apart. One of them founds a spare cell instead
// (cell-chooser.ts says which). That takes one bit of its hint: the centre follows from its vector and its hints, which
// the log holds anyway. So the host sees nothing of it, and running out of spare cells triggers nothing.
import { OnyxError } from '../../errors.js';
import { decoded, type VectorCodec } from '../codecs/codec.js';
import { isFounder, listOf, stepBackToCentre } from './hint-codec.js';
import type { Quantizers } from './quantizers.js';
import { centreCount, listCount, traversalBlockBytes } from './shape.js';

/** The list of a stored hint, or -1 for a row of zeros. */
export function checkedListOf({ shape }: Quantizers, rows: Uint8Array, offset: number): number {
  const list = listOf(rows, offset);
  if (list >= listCount(shape)) throw new OnyxError('CORRUPT', 'A stored hint names no cell. Restore a backup.');
  return list;
}

/** Gives the model the centre that a committed insert founds, if any. Doing it again changes nothing. */
export function learnFrom(quantizers: Quantizers, codec: VectorCodec, part: Uint8Array, vector: Uint8Array): void {
  const { shape } = quantizers;
  const hintRows = part.subarray(traversalBlockBytes(shape));
  const cell = checkedListOf(quantizers, hintRows, 0) % centreCount(shape);
  if (!shape.spareCells || cell < shape.cells || !isFounder(hintRows)) return;
  const centre = quantizers.centreOf(cell);
  // The copy is aligned, which a row of the log need not be.
  quantizers.place(decoded(codec, new Uint8Array(vector)), 1, centre);
  const pruningRows = part.subarray(4 * shape.degree, traversalBlockBytes(shape));
  stepBackToCentre(quantizers, { hintRows, pruningRows }, centre);
  quantizers.founded = Math.max(quantizers.founded, cell - shape.cells + 1);
}
