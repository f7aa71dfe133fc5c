import { describe, expect, it } from 'vitest';
import { decoded } from '../../../src/search/codecs/codec.js';
import { codecFor } from '../../../src/search/codecs/vector-types.js';

describe.each([
  { vectorType: 'float32', bytes: 12, column: { type: 'f32', length: 3 }, tenth: Math.fround(0.1) },
  { vectorType: 'float16', bytes: 6, column: { type: 'f16', length: 3 }, tenth: 0.0999755859375 },
  { vectorType: 'int8', bytes: 7, column: { type: 'u8', length: 7 }, tenth: Math.fround(13 / 127) },
])('the $vectorType codec', ({ vectorType, bytes, column, tenth }) => {
  const codec = codecFor({ vectorType, dimensions: 3 });

  function stored(...vectors) {
    const into = new Uint8Array(vectors.length * bytes);
    for (const [at, vector] of vectors.entries()) codec.encode(Float32Array.from(vector), into.subarray(at * bytes));
    return into;
  }

  it('describes its bytes', () => {
    expect(codec).toMatchObject({ dimensions: 3, bytes, column });
  });

  it('gives vectors back rounded, and holds its largest value', () => {
    const extreme = [codec.largest, 0, -codec.largest];
    expect([...decoded(codec, stored([1, 0.1, -1], extreme), 2)]).toEqual([1, tenth, -1, ...extreme]);
  });

  it.each([
    ['l2', [0, Math.sqrt(8), 2]],
    ['dot', [-4, 0, 0]],
    ['cosine', [0, 1, 1]],
  ])('measures by %s', (metric, expected) => {
    const distances = new Float64Array(3);
    codec.distances(metric, Float32Array.of(2, 0, 0), stored([2, 0, 0], [0, 0, 2], [0, 0, 0]), 3, distances);
    expect([...distances]).toEqual(expected);
  });
});
