import { type RoundedType, storedBytes } from '../../kernels/codec-layout.js';
import { availableCodecKernels } from '../../kernels/codecs.js';
import { DISTANCE_KINDS } from '../metric.js';
import type { VectorCodec } from './codec.js';

/** What the types that round have in common: their work is done by the fastest kernels that can run here. */
export function roundedCodec(type: RoundedType, dimensions: number): Omit<VectorCodec, 'column' | 'largest'> {
  const [kernels] = availableCodecKernels();
  return {
    dimensions,
    bytes: storedBytes(type, dimensions),
    encode: (vector, into) => kernels.encode(type, vector, into),
    decode: (stored, count, into) => kernels.decode(type, dimensions, stored, count, into),
    distances: (metric, query, stored, count, into) =>
      kernels.distances(type, DISTANCE_KINDS[metric], query, stored, count, into),
  };
}
