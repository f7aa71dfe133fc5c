import { LARGEST_FLOAT } from '../../../kernels/vector-layout.js';
import { vectorKernels } from '../../../kernels/vectors.js';
import type { PackedVectors } from '../packed-vectors.js';
import type { GraphShape } from '../shape.js';
import { findOrigin, ORIGIN_POINTS } from './training.js';

/**
 * Packs a build's vectors as they arrive. Eight bits are best spent on the difference from the middle of the data, so
 * the first few vectors wait until they have shown where that is.
 */
export class Intake {
  private readonly kernels = vectorKernels();
  private readonly shape: GraphShape;
  private readonly packed: PackedVectors;
  private readonly placed: Float32Array;
  private readonly earlyVectors: Float32Array;
  private readonly earlySlots: number[] = [];
  private origin: Float32Array | undefined;

  constructor(shape: GraphShape, packed: PackedVectors) {
    this.shape = shape;
    this.packed = packed;
    this.placed = new Float32Array(shape.dimensions);
    this.earlyVectors = new Float32Array(ORIGIN_POINTS * shape.dimensions);
  }

  add(slot: number, vector: Float32Array): void {
    if (this.origin === undefined) {
      this.earlyVectors.set(vector, this.earlySlots.length * vector.length);
      if (this.earlySlots.push(slot) === ORIGIN_POINTS) this.flush();
      return;
    }
    const normalise = Number(this.shape.metric === 'cosine');
    this.kernels.placeVectors(vector, 1, normalise, this.origin, 1, LARGEST_FLOAT, this.placed);
    this.packed.pack(this.placed, 1, slot);
  }

  /** Packs the vectors that still wait. */
  flush(): void {
    const { dimensions } = this.shape;
    this.origin ??= findOrigin(this.kernels, this.shape, this.earlyVectors, this.earlySlots.length);
    this.earlySlots.splice(0).forEach((slot, index) => {
      this.add(slot, this.earlyVectors.subarray(index * dimensions, (index + 1) * dimensions));
    });
  }
}
