import { describe, expect, it } from 'vitest';
import { availableCellKernels } from '../../src/kernels/cells.js';
import { BLOCK_ROWS, OVERREAD_BYTES, placeOf, ROTATION_ROUNDS } from '../../src/kernels/cells-layout.js';
import { portableCellKernels as twin } from '../../src/kernels/cells-portable.js';
import { WORDS } from '../../src/search/cells/words.js';
import { seededRandom } from '../../src/search/training/seeded-random.js';

const random = seededRandom(5);
const floats = (length, scale = 1) => Float32Array.from({ length }, () => scale * (random() + random() - 1));
const product = (one, other) => one.reduce((sum, value, at) => sum + value * other[at], 0);
const minus = (one, other) => Float64Array.from(one, (value, at) => value - other[at]);
const lengthOf = (values) => Math.sqrt(product(values, values));
const results = (keep) => [keep, new Uint32Array(keep), new Float64Array(keep)];

/** Spans and bytes of codes, with the width of their points. The last is too long to add up in 16 bits. */
const CODES = [
  [1, 4, 8],
  [1, 33, 72],
  [2, 32, 128],
  [3, 7, 48],
  [4, 96, 784],
  [5, 3, 32],
  [8, 6, 200],
  [1, 600, 1200],
];

/** Two blocks, each in a page and a cell of its own, and the arguments that scan them. */
function scene(set, dot, [span, codeBytes, width], scale = 1) {
  const { spread, loss } = WORDS[span - 1];
  const levels = Int8Array.from(WORDS[span - 1].levels.flat());
  const centres = floats(2 * width, scale);
  const centreOf = (row) => centres.subarray((row >> 4) * width, ((row >> 4) + 1) * width);
  const points = Array.from({ length: 32 }, (_, row) =>
    floats(width, scale).map((value, at) => value + centreOf(row)[at]),
  );
  const hint = new Uint8Array(8 + codeBytes);
  const pages = [0, 1].map(() => new Uint8Array(BLOCK_ROWS * hint.length + OVERREAD_BYTES).fill(0xff));
  for (const [row, point] of points.entries()) {
    set.encodeHint(dot, point, centres, row >> 4, levels, codeBytes, spread, hint, 0);
    for (const [at, byte] of hint.entries()) pages[row >> 4][placeOf(row & 15, at)] = byte;
  }
  const slots = [0, 1].map((page) => Uint32Array.from({ length: BLOCK_ROWS }, (_, row) => BLOCK_ROWS * page + row));
  const query = floats(width, scale);
  const noise = Math.sqrt((width / ((1 - loss) * 2 * span * codeBytes) - 1) / width);
  const scan = (visits) => [
    dot,
    query,
    centres,
    levels,
    codeBytes,
    0,
    pages,
    slots,
    0,
    Uint32Array.from(visits),
    visits.length / 3,
  ];
  return { points, centreOf, query, noise, scan };
}

function scoresBySlot(set, scan) {
  const [keep, items, scores] = results(32);
  expect(set.scanHints(...scan([0, 0, 0xffff, 1, 1, 0xffff]), 0, keep, items, scores)).toBe(32);
  return Array.from({ length: 32 }, (_, slot) => scores[items.indexOf(slot)]);
}

describe.each(availableCellKernels())('the $name cell kernels', (set) => {
  it.each([8, 24, 128, 776])('rotate %i values as the twin does, keeping lengths and spreading a spike', (width) => {
    const signs = floats(ROTATION_ROUNDS * width).map(Math.sign);
    const point = floats(width, 0.001).fill(1, 3, 4);
    const [rotated, expected] = [point.slice(), point.slice()];
    set.rotate(rotated, signs);
    twin.rotate(expected, signs);
    expect(lengthOf(minus(rotated, expected))).toBeLessThan(1e-5);
    expect(lengthOf(rotated)).toBeCloseTo(lengthOf(point), 5);
    expect(Math.max(...rotated.map(Math.abs))).toBeLessThan(4.5 / Math.sqrt(width));
  });

  it.each([1, 1e-30, 1e30])('find the nearest centres among values near %d, and the lower of equal ones', (scale) => {
    const centres = floats(40 * 21, scale);
    centres.copyWithin(40 * 2, 40 * 17, 40 * 18);
    const point = centres.slice(40 * 17, 40 * 18);
    const listed = Uint32Array.from({ length: 19 }, (_, at) => 20 - at);
    for (const dot of [0, 1]) {
      const [actual, expected] = [results(6), results(6)];
      expect(set.nearestCentres(dot, point, centres, listed, 19, ...actual)).toBe(6);
      twin.nearestCentres(dot, point, centres, listed, 19, ...expected);
      expect(actual[1]).toEqual(expected[1]);
      expect([...actual[1].slice(0, 2)]).toEqual([2, 17]);
      expect(actual[2][5] / expected[2][5]).toBeCloseTo(1, 4);
    }
  });

  it.each(CODES)('estimate within the error of a code of span %i and %i bytes, as the twin does', (...code) => {
    for (const [dot, scale] of [
      [0, 1],
      [1, 1],
      [0, 1e25],
      [1, 1e-25],
    ]) {
      const { points, centreOf, query, noise, scan } = scene(set, dot, code, scale);
      const [scores, twinScores] = [scoresBySlot(set, scan), scoresBySlot(twin, scan)];
      const errorsFrom = (expected) =>
        points.map((point, row) => {
          const rest = dot ? query : minus(query, centreOf(row));
          const unit = (dot ? 1 : 2) * noise * lengthOf(minus(point, centreOf(row))) * lengthOf(rest);
          return (scores[row] - expected[row]) / unit;
        });
      const exact = points.map((point) => (dot ? -product(point, query) : lengthOf(minus(point, query)) ** 2));
      expect(lengthOf(errorsFrom(exact)) / Math.sqrt(32)).toBeLessThan(1.7);
      expect(lengthOf(errorsFrom(twinScores)) / Math.sqrt(32)).toBeLessThan(0.1);
    }
  });

  it('score only the rows that are asked for, and merge with earlier results', () => {
    const { scan } = scene(set, 0, CODES[2]);
    const all = scoresBySlot(set, scan);
    const [keep, items, scores] = results(4);
    const held = set.scanHints(...scan([0, 0, 0x8101]), 0, keep, items, scores);
    expect(held).toBe(3);
    expect(set.scanHints(...scan([1, 1, 0x0206]), held, keep, items, scores)).toBe(4);
    expect([...items]).toEqual([0, 8, 15, 17, 18, 25].sort((one, other) => all[one] - all[other]).slice(0, 4));
  });

  it('count bits', () => {
    expect([[], [7], [0xffffffff, 0x80000000, 5]].map((words) => set.countBits(Uint32Array.from(words)))).toEqual([
      0, 3, 35,
    ]);
  });

  it.skipIf(set === twin)('refuse sizes that do not fit their arrays', () => {
    const { scan } = scene(set, 0, CODES[2]);
    const good = [...scan([0, 0, 1]), 0, ...results(4)];
    const levels = good[3];
    const point = floats(128);
    const listed = Uint32Array.of(0, 1);
    const calls = [
      ...[
        [1, floats(12)],
        [4, 33],
        [6, [new Uint8Array(BLOCK_ROWS * 40)]],
        [7, [new Uint32Array(15)]],
        [8, 32],
        [9, Uint32Array.of(2, 0, 1)],
        [9, Uint32Array.of(0, 2, 1)],
        [10, 2],
        [11, 5],
        [12, 5],
      ].map(
        ([at, value]) =>
          () =>
            set.scanHints(...good.with(at, value)),
      ),
      () => set.rotate(point, floats(128)),
      () => set.nearestCentres(0, point, floats(128), listed, 2, ...results(1)),
      () => set.nearestCentres(0, point, floats(256), listed, 3, ...results(1)),
      () => set.nearestCentres(0, point, floats(256), listed, 2, 1, listed.subarray(1), new Float64Array(1)),
      () => set.encodeHint(0, point, floats(128), 1, levels, 32, 1, new Uint8Array(40), 0),
      () => set.encodeHint(0, point, floats(128), 0, levels, 32, 1, new Uint8Array(40), 1),
    ];
    expect(set.scanHints(...good)).toBe(1);
    for (const call of calls) expect(call).toThrow(RangeError);
  });
});
