import { INT8 } from '../../kernels/codec-layout.js';
import { LARGEST_FLOAT } from '../../kernels/vector-layout.js';
import type { VectorCodec } from './codec.js';
import { roundedCodec } from './rounded.js';

/**
 * A vector's largest magnitude, then each value as the nearest whole number of steps, from -127 to 127. A step is 1/127
 * of that magnitude. The magnitude is stored, not the step, because then it comes back exactly: [1, 0, -1] stays as it
 * is, no tiny step rounds to zero, no huge value overflows, and a decoded vector is stored as the same bytes again.
 */
export function int8Codec(dimensions: number): VectorCodec {
  const codec = roundedCodec(INT8, dimensions);
  return { ...codec, column: { type: 'u8', length: codec.bytes }, largest: LARGEST_FLOAT };
}
