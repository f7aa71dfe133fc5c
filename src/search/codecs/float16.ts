import { FLOAT16, LARGEST_HALF } from '../../kernels/codec-layout.js';
import type { VectorCodec } from './codec.js';
import { roundedCodec } from './rounded.js';

/** Each value as the nearest IEEE 754 binary16, and the even one of two that are equally near. */
export function float16Codec(dimensions: number): VectorCodec {
  return { ...roundedCodec(FLOAT16, dimensions), column: { type: 'f16', length: dimensions }, largest: LARGEST_HALF };
}
