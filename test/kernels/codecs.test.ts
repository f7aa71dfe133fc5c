import { describe, expect, it } from 'vitest';
import { FLOAT16, INT8, storedBytes } from '../../src/kernels/codec-layout.js';
import { availableCodecKernels } from '../../src/kernels/codecs.js';
import { portableCodecKernels as twin } from '../../src/kernels/codecs-portable.js';
import { bitsOfFloat, floatOfBits, LARGEST_FLOAT } from '../../src/kernels/vector-layout.js';
import { availableVectorKernels } from '../../src/kernels/vectors.js';
import { seededRandom } from '../../src/search/training/seeded-random.js';

const random = seededRandom(11);
const floats = (length, scale = 1) => Float32Array.from({ length }, () => scale * (2 * random() - 1));
const hex = (array) => Buffer.from(array.buffer, array.byteOffset, array.byteLength).toString('hex');
const firstDifference = (actual, expected) => expected.findIndex((value, at) => !Object.is(value, actual[at]));

const WIDTHS = [1, 2, 7, 8, 17, 33, 100, 769];
const TYPES = [
  { name: 'float16', type: FLOAT16, scales: [0, 1e-8, 1e-6, 1e-4, 1, 300, 65504] },
  { name: 'int8', type: INT8, scales: [0, 3e-45, 1e-43, 2e-43, 1e-42, 1e-38, 1e-20, 1, 1e30, LARGEST_FLOAT] },
];

/** Every finite float16 from 0 up, by the standard's formula. Its bits are its place in the list. */
const HALVES = Float32Array.from({ length: 0x7c00 }, (_, bits) =>
  bits < 1024 ? bits * 2 ** -24 : (1 + (bits % 1024) / 1024) * 2 ** ((bits >> 10) - 15),
);

describe.each(availableCodecKernels())('the $name codec kernels', (set) => {
  function encoded(type, vector, kernels = set) {
    const stored = new Uint8Array(storedBytes(type, vector.length));
    kernels.encode(type, vector, stored);
    return stored;
  }
  function decoded(type, width, stored, count = 1, kernels = set) {
    const vectors = new Float32Array(count * width);
    kernels.decode(type, width, stored, count, vectors);
    return vectors;
  }
  const halfBits = (values) => new Uint16Array(encoded(FLOAT16, values).buffer);

  it.each([1, -1])('store and decode every float16 of sign %i exactly', (sign) => {
    const values = HALVES.map((value) => sign * value);
    const bits = Uint16Array.from(values, (_, at) => at | (sign < 0 ? 0x8000 : 0));
    expect(firstDifference(halfBits(values), bits)).toBe(-1);
    expect(firstDifference(decoded(FLOAT16, values.length, new Uint8Array(bits.buffer)), values)).toBe(-1);
  });

  it.each([
    ['just below the middle of two down', -1, (lower) => lower],
    ['the middle of two to the even one', 0, (lower) => lower + (lower % 2)],
    ['just above the middle of two up', 1, (lower) => lower + 1],
  ])('round to float16 %s', (_, nudge, expected) => {
    const values = HALVES.slice(1).map((upper, lower) => floatOfBits(bitsOfFloat((HALVES[lower] + upper) / 2) + nudge));
    const bits = Uint16Array.from(values, (_value, lower) => expected(lower));
    expect(firstDifference(halfBits(values), bits)).toBe(-1);
  });

  it('store int8 as the largest magnitude and steps', () => {
    expect(hex(encoded(INT8, Float32Array.of(-254, 254, 0, 1, -1, 2.9, 3.1)))).toBe('00007e43817f0001ff0102');
    expect(hex(encoded(INT8, Float32Array.of(0, -0)))).toBe('000000000000');
  });

  it.each(TYPES[1].scales)('keep int8 values of size %d within half a step, and the largest exactly', (scale) => {
    const vector = floats(100, scale).fill(-scale, 5, 6);
    const back = decoded(INT8, 100, encoded(INT8, vector));
    expect(back[5] + 0).toBe(vector[5] + 0);
    const allowed = (-vector[5] / 254) * 1.0001 + 2 ** -150;
    expect(vector.findIndex((value, at) => !(Math.abs(value - back[at]) <= allowed))).toBe(-1);
  });

  it('store again as the same bytes every int8 vector of the smallest floats', () => {
    for (let largest = 1; largest < 600; largest++) {
      const vector = Float32Array.from({ length: largest + 1 }, (_, bits) => floatOfBits(bits));
      const stored = encoded(INT8, vector);
      expect(hex(encoded(INT8, decoded(INT8, vector.length, stored)))).toBe(hex(stored));
    }
  });

  describe.each(TYPES)('for $name', ({ type, scales }) => {
    it.each(WIDTHS)('agree with the twin, and store what they decode as the same bytes, at %i dimensions', (width) => {
      for (const scale of scales) {
        const vector = floats(width, scale);
        const stored = encoded(type, vector);
        const back = decoded(type, width, stored);
        expect(hex(stored)).toBe(hex(encoded(type, vector, twin)));
        expect(hex(back)).toBe(hex(decoded(type, width, stored, 1, twin)));
        expect(hex(encoded(type, back))).toBe(hex(stored));
      }
    });

    it.each(WIDTHS)('give the distances of the decoded vectors, at any address, at %i dimensions', (width) => {
      const floatKernels = availableVectorKernels().find(({ name }) => name === set.name);
      const [query, bytes, count] = [floats(width), storedBytes(type, width), 7 * scales.length];
      const vectors = scales.map((scale) => floats(width, scale));
      for (const offset of [0, 1, 2]) {
        const stored = new Uint8Array(offset + count * bytes).subarray(offset);
        for (let at = count - 1; at >= 0; at--)
          set.encode(type, vectors[at % scales.length], stored.subarray(at * bytes));
        for (const kind of [0, 1, 2]) {
          const [actual, expected] = [new Float64Array(count), new Float64Array(count)];
          set.distances(type, kind, query, stored, count, actual);
          floatKernels.exactDistances(kind, query, decoded(type, width, stored, count), count, expected);
          expect(actual).toEqual(expected);
          expect(actual.every((value, at) => Number.isFinite(value) && value === actual[at % scales.length])).toBe(
            true,
          );
        }
      }
    });

    it('refuse values that the type cannot hold', () => {
      for (const value of [Number.NaN, Infinity, -Infinity, ...(type === FLOAT16 ? [65505, -1e9] : [])]) {
        expect(() => encoded(type, floats(20).fill(value, 3, 4))).toThrow('cannot hold');
      }
    });

    it('refuse arrays that are too short', () => {
      const stored = new Uint8Array(2 * storedBytes(type, 9));
      expect(() => set.encode(type, floats(9), stored.subarray(storedBytes(type, 9) + 1))).toThrow(RangeError);
      expect(() => set.decode(type, 9, stored.subarray(1), 2, floats(18))).toThrow(RangeError);
      expect(() => set.decode(type, 9, stored, 2, floats(17))).toThrow(RangeError);
      expect(() => set.distances(type, 0, floats(9), stored.subarray(1), 2, new Float64Array(2))).toThrow(RangeError);
      expect(() => set.distances(type, 0, floats(9), stored, 2, new Float64Array(1))).toThrow(RangeError);
    });
  });
});
