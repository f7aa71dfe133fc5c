import type { VectorCodec } from './codec.js';
import { float32Codec } from './float32.js';

/** Every way to store a vector, by the name that settings give it. */
const CODECS = { float32: float32Codec };

export type VectorType = keyof typeof CODECS;

export const VECTOR_TYPES = Object.keys(CODECS) as VectorType[];

export function codecFor({ vectorType, dimensions }: { vectorType: VectorType; dimensions: number }): VectorCodec {
  return CODECS[vectorType](dimensions);
}
