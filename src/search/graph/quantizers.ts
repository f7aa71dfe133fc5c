import { assert } from '../../errors.js';
import { type VectorKernels, vectorKernels } from '../../kernels/vectors.js';
import { bookCount, CODEWORDS, centreCount, type GraphShape, QUANTIZER_HEADER_BYTES, quantizerBytes } from './shape.js';

/** No coordinate of the hint space is larger, so that sums of squares stay finite in float32. */
const COORDINATE_LIMIT = 2 ** 40;

/** The codewords of the two hints. */
export interface Codebooks {
  traversal: Float32Array;
  pruning: Float32Array;
}

/**
 * A view of the quantizers' bytes, whose layout is part of the vault's format.
 *
 * Hints describe vectors in the hint space: given length 1 under cosine, moved by `origin`, and scaled by a power of
 * two so that a typical vector has a length near 1, whatever the magnitude of the data.
 */
export class Quantizers {
  readonly shape: GraphShape;
  readonly kernels: VectorKernels = vectorKernels();
  /** Zero under the dot product, which a move would change. */
  readonly origin: Float32Array;
  /** Those of all cells: the trained ones, then the spare ones. */
  readonly centres: Float32Array;
  readonly trainedCentres: Float32Array;
  readonly spareCentres: Float32Array;
  /** The trained pair, then the neutral one if there are spare cells. */
  readonly books: Codebooks[];
  private readonly trailer: DataView;
  private readonly header: DataView;

  constructor(shape: GraphShape, bytes: Uint8Array) {
    assert(bytes.length === quantizerBytes(shape), 'quantizers have the size that their shape gives');
    this.shape = shape;
    this.header = new DataView(bytes.buffer, bytes.byteOffset, QUANTIZER_HEADER_BYTES);
    let offset = bytes.byteOffset + QUANTIZER_HEADER_BYTES;
    const take = (vectors: number): Float32Array => {
      const floats = new Float32Array(bytes.buffer, offset, vectors * shape.dimensions);
      offset += floats.byteLength;
      return floats;
    };
    this.origin = take(1);
    this.centres = take(centreCount(shape));
    this.trainedCentres = this.centres.subarray(0, Math.max(1, shape.cells) * shape.dimensions);
    this.spareCentres = this.centres.subarray(this.trainedCentres.length);
    this.books = Array.from({ length: bookCount(shape) }, () => ({
      traversal: take(CODEWORDS),
      pruning: take(CODEWORDS),
    }));
    this.trailer = new DataView(bytes.buffer, offset, bytes.byteOffset + bytes.length - offset);
  }

  /** How many of the spare cells have a centre. They are used in order. */
  get founded(): number {
    return this.shape.spareCells ? this.trailer.getUint32(0, true) : 0;
  }

  set founded(count: number) {
    this.trailer.setUint32(0, count, true);
  }

  centreOf(cell: number): Float32Array {
    return this.centres.subarray(cell * this.shape.dimensions, (cell + 1) * this.shape.dimensions);
  }

  /** Where a walk begins when there are no cells to scan. */
  get startSlot(): number {
    return this.header.getUint32(0, true);
  }

  set startSlot(slot: number) {
    this.header.setUint32(0, slot, true);
  }

  get scaleExponent(): number {
    return this.header.getInt32(4, true);
  }

  set scaleExponent(exponent: number) {
    this.header.setInt32(4, exponent, true);
  }

  /** With cells, a pruning hint codes only what the traversal hint missed. Without, it stands alone, as in the paper. */
  get layered(): boolean {
    return this.shape.cells > 0;
  }

  /** Takes vectors into the hint space. `into` may be `vectors` itself. */
  place(vectors: Float32Array, count: number, into: Float32Array): void {
    const normalise = Number(this.shape.metric === 'cosine');
    this.kernels.placeVectors(vectors, count, normalise, this.origin, 2 ** this.scaleExponent, COORDINATE_LIMIT, into);
  }

  /** Under the dot product, only a query's direction affects the order of the results. */
  placeQuery(query: Float32Array, into: Float32Array): void {
    if (this.shape.metric === 'dot') this.kernels.placeVectors(query, 1, 1, this.origin, 1, COORDINATE_LIMIT, into);
    else this.place(query, 1, into);
  }
}
