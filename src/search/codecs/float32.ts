import { bytesOf } from '../../crypto/byte-stream.js';
import { LARGEST_FLOAT } from '../../kernels/vector-layout.js';
import { exactDistances } from '../metric.js';
import type { VectorCodec } from './codec.js';

/** Vectors as they were given. */
export function float32Codec(dimensions: number): VectorCodec {
  const floatsOf = (stored: Uint8Array, count: number): Float32Array =>
    new Float32Array(stored.buffer, stored.byteOffset, count * dimensions);
  return {
    dimensions,
    bytes: 4 * dimensions,
    column: { type: 'f32', length: dimensions },
    largest: LARGEST_FLOAT,
    encode: (vector, into) => into.set(bytesOf(vector)),
    decode: (stored, count, into) => into.set(floatsOf(stored, count)),
    distances: (metric, query, stored, count, into) =>
      exactDistances(metric, query, floatsOf(stored, count), count, into),
  };
}
