import type { VectorCodec } from './codec.js';
import { float16Codec } from './float16.js';
import { float32Codec } from './float32.js';
import { int8Codec } from './int8.js';

/** Every way to store a vector, by the name that settings give it. */
const CODECS = { float32: float32Codec, float16: float16Codec, int8: int8Codec };

export type VectorType = keyof typeof CODECS;

export const VECTOR_TYPES = Object.keys(CODECS) as VectorType[];

export function codecFor({ vectorType, dimensions }: { vectorType: VectorType; dimensions: number }): VectorCodec {
  return CODECS[vectorType](dimensions);
}

const largest: Partial<Record<VectorType, number>> = {};

/** The largest magnitude that a type can store. */
export function largestIn(vectorType: VectorType): number {
  largest[vectorType] ??= CODECS[vectorType](1).largest;
  return largest[vectorType];
}
