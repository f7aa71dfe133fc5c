// The twins of native/codec-loops.h. They round in the same steps, so they give the same bytes.
import { FLOAT16, INT8_HEADER_BYTES, LARGEST_HALF, storedBytes } from './codec-layout.js';
import type { CodecKernels } from './codecs.js';
import { bitsOfFloat, floatOfBits, LARGEST_FLOAT } from './vector-layout.js';
import { portableVectorKernels } from './vectors-portable.js';

const SMALLEST_NORMAL_HALF = 2 ** -14;
const SUBNORMAL_STEP = 2 ** -24;
/** Takes a float16's exponent, once shifted into a float32's place, to the float32's bias. */
const REBIAS = (127 - 15) << 23;
/** Distances decode this many values at a time. */
const DECODED_VALUES = 6144;

export const portableCodecKernels: CodecKernels = {
  name: 'portable',

  encode(type, vector, into) {
    requireFit(storedBytes(type, vector.length) <= into.length);
    let largest = 0;
    for (let at = 0; at < vector.length; at++) largest = Math.max(largest, Math.abs(vector[at]));
    if (!(largest <= (type === FLOAT16 ? LARGEST_HALF : LARGEST_FLOAT))) {
      throw new RangeError('the vector type cannot hold a value');
    }
    if (type === FLOAT16) encodeFloat16(vector, into);
    else encodeInt8(vector, largest, into);
  },

  decode(type, dimensions, stored, count, into) {
    requireFit(count * storedBytes(type, dimensions) <= stored.length && count * dimensions <= into.length);
    if (type === FLOAT16) decodeFloat16(stored, count * dimensions, into);
    else decodeInt8(stored, dimensions, count, into);
  },

  distances(type, kind, query, stored, count, into) {
    requireFit(count <= into.length);
    const dimensions = query.length;
    const group = Math.min(count, Math.ceil(DECODED_VALUES / dimensions));
    const decoded = new Float32Array(group * dimensions);
    for (let first = 0; first < count; first += group) {
      const taken = Math.min(group, count - first);
      this.decode(type, dimensions, stored.subarray(first * storedBytes(type, dimensions)), taken, decoded);
      portableVectorKernels.exactDistances(kind, query, decoded, taken, into.subarray(first));
    }
  },
};

function requireFit(holds: boolean): void {
  if (!holds) throw new RangeError('a codec was given sizes that do not fit its arrays');
}

function encodeFloat16(vector: Float32Array, into: Uint8Array): void {
  for (let at = 0; at < vector.length; at++) {
    const half = halfOf(vector[at]);
    into[2 * at] = half;
    into[2 * at + 1] = half >> 8;
  }
}

function halfOf(value: number): number {
  const bits = bitsOfFloat(value);
  const sign = (bits >> 16) & 0x8000;
  // The last bit of 0.5, as a float32, is worth one subnormal step, so the addition does the rounding.
  if (Math.abs(value) < SMALLEST_NORMAL_HALF) return sign | (bitsOfFloat(Math.abs(value) + 0.5) - bitsOfFloat(0.5));
  const magnitude = bits & 0x7fffffff;
  return sign | ((magnitude - REBIAS + 0xfff + ((magnitude >> 13) & 1)) >> 13);
}

function decodeFloat16(stored: Uint8Array, values: number, into: Float32Array): void {
  for (let at = 0; at < values; at++) {
    const half = stored[2 * at] | (stored[2 * at + 1] << 8);
    const magnitude = half & 0x7fff;
    const value = magnitude < 0x400 ? magnitude * SUBNORMAL_STEP : floatOfBits((magnitude << 13) + REBIAS);
    into[at] = value * (1 - 2 * (half >> 15));
  }
}

function encodeInt8(vector: Float32Array, largest: number, into: Uint8Array): void {
  const header = bitsOfFloat(largest);
  for (let at = 0; at < INT8_HEADER_BYTES; at++) into[at] = header >> (8 * at);
  const factor = largest > 0 ? 254 / largest : 0;
  for (let at = 0; at < vector.length; at++) {
    const halfSteps = (vector[at] * factor) | 0;
    into[INT8_HEADER_BYTES + at] = (halfSteps + Number(halfSteps >= 0)) >> 1;
  }
}

function decodeInt8(stored: Uint8Array, dimensions: number, count: number, into: Float32Array): void {
  const view = new DataView(stored.buffer, stored.byteOffset, stored.length);
  for (let index = 0; index < count; index++) {
    const start = index * (INT8_HEADER_BYTES + dimensions);
    const step = view.getFloat32(start, true) / 127;
    for (let at = 0; at < dimensions; at++) {
      into[index * dimensions + at] = view.getInt8(start + INT8_HEADER_BYTES + at) * step;
    }
  }
}
