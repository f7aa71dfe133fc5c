import { nativeAddon } from './addon.js';
import type { RoundedType } from './codec-layout.js';
import { portableCodecKernels } from './codecs-portable.js';
import type { DistanceKind } from './vectors.js';

/**
 * The loops of the `float16` and `int8` vector types. Stored vectors lie one after another, from any address on. Every
 * set of kernels stores the same bytes and decodes the same values, so a vault may move between machines.
 */
export interface CodecKernels {
  /** `avx512`, `avx2`, `neon`, `plain` (C) or `portable` (TypeScript). */
  readonly name: string;
  /** Stores one vector. A value that the type cannot hold is a `RangeError`. */
  encode(type: RoundedType, vector: Float32Array, into: Uint8Array): void;
  decode(type: RoundedType, dimensions: number, stored: Uint8Array, count: number, into: Float32Array): void;
  /** To the last bit what `exactDistances` of the vector kernels with the same name gives for the decoded vectors. */
  distances(
    type: RoundedType,
    kind: DistanceKind,
    query: Float32Array,
    stored: Uint8Array,
    count: number,
    into: Float64Array,
  ): void;
}

/** Every set of kernels that can run here, fastest first. */
export function availableCodecKernels(): CodecKernels[] {
  return [...(nativeAddon<{ codecKernels: CodecKernels[] }>()?.codecKernels ?? []), portableCodecKernels];
}
