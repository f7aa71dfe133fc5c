import type { Metric } from '../metric.js';

/**
 * How the vectors of one collection are stored: the only code that knows the bytes of a stored vector. A stored vector
 * begins at a multiple of 4 bytes when it stands first in an array; vectors that follow it are `bytes` apart.
 */
export interface VectorCodec {
  readonly dimensions: number;
  /** The size of one stored vector. */
  readonly bytes: number;
  /** How the manifest describes those bytes. */
  readonly column: { type: 'u8' | 'f16' | 'f32'; length: number };
  /** The largest magnitude that can be stored. */
  readonly largest: number;
  /** Stores one vector, whose values are within `largest`, at the start of `into`. */
  encode(vector: Float32Array, into: Uint8Array): void;
  /** The first `count` stored vectors, as callers get them back. Storing them again gives the same bytes. */
  decode(stored: Uint8Array, count: number, into: Float32Array): void;
  /** The exact distances from `query` to the first `count` stored vectors, as `decode` gives them. */
  distances(metric: Metric, query: Float32Array, stored: Uint8Array, count: number, into: Float64Array): void;
}

/** A new array with the first `count` stored vectors. */
export function decoded(codec: VectorCodec, stored: Uint8Array, count = 1): Float32Array {
  const vectors = new Float32Array(count * codec.dimensions);
  codec.decode(stored, count, vectors);
  return vectors;
}
