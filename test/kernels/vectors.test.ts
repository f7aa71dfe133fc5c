import { describe, expect, it } from 'vitest';
import { packedRowWords } from '../../src/kernels/vector-layout.js';
import { availableVectorKernels } from '../../src/kernels/vectors.js';
import { portableVectorKernels as twin } from '../../src/kernels/vectors-portable.js';
import { seededRandom } from '../../src/search/training/seeded-random.js';
import { Bitset } from '../../src/slots/bitset.js';

const random = seededRandom(7);
const floats = (length) => Float32Array.from({ length }, () => 2 * random() - 1);
const bytes = (length) => Uint8Array.from({ length }, () => 256 * random());
const WIDTHS = [1, 2, 3, 7, 17, 33, 100, 128, 257];
const COUNT = 37;

function expectClose(actual, expected, tolerance) {
  expect(actual.length).toBe(expected.length);
  const apart = (value, at) => value !== expected[at] && !(Math.abs(value - expected[at]) <= tolerance);
  expect(actual.findIndex(apart)).toBe(-1);
}

describe.each(availableVectorKernels().filter((set) => set !== twin))(
  'the $name kernels agree with their twins',
  (set) => {
    /** Runs both on equal copies of `into`. */
    function compare(into, tolerance, run) {
      const expected = into.slice();
      run(set, into);
      run(twin, expected);
      expectClose(into, expected, tolerance);
    }

    it.each(WIDTHS)('on distances, placing and centroids at %i dimensions', (width) => {
      const [query, vectors, centroids] = [floats(width), floats(COUNT * width).fill(0, 0, width), floats(23 * width)];
      for (const kind of [0, 1, 2]) {
        compare(new Float64Array(COUNT), 1e-12, (kernels, into) =>
          kernels.exactDistances(kind, query, vectors, COUNT, into),
        );
      }
      for (const dot of [0, 1]) {
        compare(new Float64Array(COUNT), 1e-4, (kernels, into) =>
          kernels.scoreVectors(dot, query, vectors, COUNT, into),
        );
      }
      for (const normalise of [0, 1]) {
        compare(new Float32Array(vectors.length), 1e-6, (kernels, into) =>
          kernels.placeVectors(vectors, COUNT, normalise, query, 2, 3, into),
        );
      }
      const spaced = floats(COUNT * (width + 3));
      compare(new Uint32Array(COUNT), 0, (kernels, into) =>
        kernels.nearestCentroids(spaced, COUNT, width + 3, width, centroids, into),
      );
    });

    it.each(WIDTHS)('on codes at %i dimensions', (width) => {
      for (const parts of new Set([1, Math.ceil(width / 7), Math.ceil(width / 5), Math.ceil(width / 3), width])) {
        const [query, codebook, weights, table] = [
          floats(width),
          floats(256 * width),
          floats(COUNT),
          floats(256 * parts),
        ];
        const rows = bytes(COUNT * (8 + parts));
        compare(new Float32Array(256 * parts), 1e-3, (kernels, into) =>
          kernels.fillTable(query, codebook, parts, -2, into),
        );
        compare(floats(COUNT * width), 1e-5, (kernels, into) =>
          kernels.addCodewords(rows, 8 + parts, parts, codebook, weights, into),
        );
        const view = new DataView(rows.buffer);
        for (let row = 0; row < COUNT; row++) {
          view.setFloat32(row * (8 + parts), weights[row], true);
          view.setUint16(row * (8 + parts), row % 5, true);
          view.setFloat32(row * (8 + parts) + 4, random(), true);
        }
        const slots = Uint32Array.from({ length: COUNT }, (_, index) => (index * 7) % COUNT);
        compare(new Float64Array(COUNT), 1e-4, (kernels, into) =>
          kernels.scoreHints(rows, table, Float64Array.of(1, 2, 3), slots, COUNT, into),
        );
      }
    });

    it.each(WIDTHS)('on packed rows at %i dimensions', (width) => {
      const vectors = floats(COUNT * width).fill(0, 0, width);
      const others = Uint32Array.from({ length: COUNT - 1 }, (_, index) => index + 2);
      for (const invert of [0, 1]) {
        const rows = new Int32Array((COUNT + 1) * packedRowWords(width)).fill(-1);
        compare(rows, 0, (kernels, into) => kernels.packRows(vectors, COUNT, width, invert, into, 1));
        compare(new Float64Array(COUNT), 1e-9, (kernels, into) =>
          kernels.rowDistances(rows, width, 5, others, others.length, into),
        );
      }
    });
  },
);

describe.each(availableVectorKernels())('the $name kernels', (set) => {
  it.each([1, 1e30, 1e-30])('give the public distances at a magnitude of %d', (size) => {
    const vectors = Float32Array.of(3, 4, 0, 0, -3, -4, 4, -3).map((value) => value * size);
    const distances = (kind, unit) => {
      const into = new Float64Array(4);
      set.exactDistances(kind, vectors.subarray(0, 2), vectors, 4, into);
      return into.map((distance) => distance / unit);
    };
    expectClose(distances(0, size), [0, 5, 10, Math.sqrt(50)], 1e-5);
    expectClose(distances(1, size * size), [-25, 0, 25, 0], 1e-5);
    expectClose(distances(2, 1), [0, 1, 2, 1], 1e-6);
  });

  it('measure packed rows nearly as their vectors, and equal ones as exactly 0', () => {
    const vectors = floats(300).copyWithin(100, 0, 100);
    const rows = new Int32Array(3 * packedRowWords(100));
    const [packed, exact] = [new Float64Array(3), new Float64Array(3)];
    set.packRows(vectors, 3, 100, 0, rows, 0);
    set.rowDistances(rows, 100, 0, Uint32Array.of(0, 1, 2), 3, packed);
    set.exactDistances(0, vectors.subarray(0, 100), vectors, 3, exact);
    expect(packed[1]).toBe(0);
    expect(Math.sqrt(packed[2])).toBeCloseTo(exact[2], 1);
  });

  it.each([1, 7, 8, 15, 16, 25, 32, 114, 300])(
    'sieve out no hint of %i bytes that scores within the bound',
    (parts) => {
      const [count, cellScores] = [301, Float64Array.of(1, 2, 3)];
      const rows = bytes(count * (8 + parts));
      const view = new DataView(rows.buffer);
      for (let row = 0; row < count; row++) {
        view.setFloat32(row * (8 + parts), 2 * random() - 0.5, true);
        view.setUint16(row * (8 + parts), row % 5, true);
        view.setFloat32(row * (8 + parts) + 4, random(), true);
      }
      const all = Uint32Array.from({ length: count }, (_, index) => count - 1 - index);
      const sieved = (table) => {
        const scores = new Float64Array(count);
        set.scoreHints(rows, table, cellScores, all, count, scores);
        const bound = scores.toSorted()[20];
        const slots = all.slice();
        const kept = slots.subarray(0, set.sieveHints(rows, table, cellScores, slots, count, bound));
        const isNear = (slot) => scores[count - 1 - slot] <= bound;
        expect(kept.filter(isNear)).toEqual(all.filter(isNear));
        return kept.length;
      };
      const table = floats(256 * parts);
      for (const offset of [1e3, 1e7]) sieved(table.map((entry) => entry + offset));
      for (const factor of [0, 1e-30, 1e20]) sieved(table.map((entry) => entry * factor));
      expect(sieved(table)).toBeLessThanOrEqual(set.name.startsWith('avx') && parts >= 8 ? 50 : count);
    },
  );

  it.each([0, 0.5, 0.999, 1])('append the allowed slots in order, if their share is %d', (share) => {
    const allowed = Bitset.where(5000, () => random() < share);
    const slots = Uint32Array.from({ length: 1000 }, () => 5000 * random());
    const into = new Uint32Array(903).fill(9, 0, 3);
    const found = set.appendAllowed(slots, 50, 900, allowed.words, into, 3);
    expect([...into.subarray(0, 3 + found)]).toEqual([
      9,
      9,
      9,
      ...slots.slice(50, 950).filter((slot) => allowed.has(slot)),
    ]);
  });

  const f32 = (length) => new Float32Array(length);
  const f64 = (length) => new Float64Array(length);
  // Each call fits exactly, so it must be refused when any of the listed arrays loses an element.
  it.each([
    ['exactDistances', [0, f32(4), f32(8), 2, f64(2)], [2, 4]],
    ['scoreVectors', [0, f32(4), f32(8), 2, f64(2)], [2, 4]],
    ['placeVectors', [f32(8), 2, 0, f32(4), 1, 1, f32(8)], [0, 6]],
    ['nearestCentroids', [f32(9), 2, 5, 4, f32(4), new Uint32Array(2)], [0, 4, 5]],
    ['fillTable', [f32(4), f32(1024), 2, 1, f32(512)], [0, 1, 4]],
    ['scoreHints', [bytes(20), f32(512), f64(1), Uint32Array.of(0, 1), 2, f64(2)], [0, 3, 5]],
    ['sieveHints', [bytes(32), f32(2048), f64(1), Uint32Array.of(1, 1), 2, 0], [0, 3]],
    ['appendAllowed', [Uint32Array.of(0, 1, 64), 1, 2, new Uint32Array(3), new Uint32Array(3), 1], [0, 3, 4]],
    ['addCodewords', [bytes(5), 3, 2, f32(1024), f32(2), f32(8)], [0, 5]],
    ['packRows', [f32(8), 2, 4, 0, new Int32Array(30), 1], [0, 4]],
    ['rowDistances', [new Int32Array(20), 4, 0, Uint32Array.of(1), 1, f64(1)], [0, 3, 5]],
    ['rowDistances', [new Int32Array(20), 4, 1, Uint32Array.of(0), 1, f64(1)], [0]],
  ])('refuse an array that is too short for %s', (name, parameters, arrays) => {
    set[name](...parameters);
    for (const at of arrays) {
      expect(() => set[name](...parameters.with(at, parameters[at].subarray(0, -1)))).toThrow(RangeError);
    }
  });
});
