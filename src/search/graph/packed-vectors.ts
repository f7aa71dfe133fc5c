import { packedRowWords } from '../../kernels/vector-layout.js';
import { vectorKernels } from '../../kernels/vectors.js';
import type { GraphShape } from './shape.js';

/**
 * Vectors as the graph sees them: 8 bits a dimension with a step for each vector, compared by squared distance.
 *
 * The dot product is no distance, so under it each vector x stands as x / |x|² (the Möbius transformation). That puts
 * the long vectors in the middle, and a node's neighbours are the ones that point its way and are no shorter.
 */
export class PackedVectors {
  private readonly kernels = vectorKernels();
  private readonly rows: Int32Array;
  private readonly dimensions: number;
  private readonly invert: number;

  static bytes(shape: GraphShape, count: number): number {
    return 4 * count * packedRowWords(shape.dimensions);
  }

  constructor(shape: GraphShape, memory: ArrayBufferLike) {
    this.rows = new Int32Array(memory);
    this.dimensions = shape.dimensions;
    this.invert = Number(shape.metric === 'dot');
  }

  pack(vectors: Float32Array, count: number, firstRow: number): void {
    this.kernels.packRows(vectors, count, this.dimensions, this.invert, this.rows, firstRow);
  }

  distances(from: number, others: Uint32Array, count: number, into: Float64Array): void {
    this.kernels.rowDistances(this.rows, this.dimensions, from, others, count, into);
  }
}
