import { createHash } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { filterKernels, portableFilterKernels, REST_HALVES, splitHash } from '../../src/kernels/filters.js';
import { portableTextHashKernel, textHashKernel } from '../../src/kernels/text-hashes.js';
import { WantedHashes } from '../../src/search/filter/hash-column.js';
import { Bitset } from '../../src/slots/bitset.js';
import { seededRandom } from '../support/fixtures.js';

describe.each([
  { name: 'native', kernels: filterKernels(), hasher: textHashKernel() },
  { name: 'portable', kernels: portableFilterKernels, hasher: portableTextHashKernel },
])('the $name filter kernels', ({ kernels, hasher }) => {
  const random = seededRandom('filters');
  const fullMarks = (rows) => new Uint32Array(Math.ceil(rows / 32)).fill(0xffffffff);
  const sizes = [0, 1, 32, 95, 1000].flatMap((rows) => [0, 1, 8, 9, 25].map((count) => [rows, count]));

  it('mark equal values', () => {
    for (const [rows, count] of sizes) {
      const [values, wanted] = [rows, count].map((length) => Uint16Array.from({ length }, () => random.below(40) - 20));
      const marks = fullMarks(rows);
      kernels.markEqual(values, wanted, marks);
      expect(marks).toEqual(Bitset.where(rows, (row) => wanted.includes(values[row])).words);
    }
  });

  it('mark values in ranges', () => {
    for (const [rows, count] of sizes) {
      const values = Float64Array.from({ length: rows }, (_, row) => (row % 7 ? random.below(80) - 3 : Number.NaN));
      const bounds = Float64Array.from({ length: 2 * count }, (_, at) => 3 * (at >> 1) + (at & 1));
      const marks = fullMarks(rows);
      kernels.markInRanges(values, bounds, marks);
      expect(marks).toEqual(Bitset.where(rows, (row) => bounds.includes(values[row])).words);
    }
  });

  it('compare every bit of a hash, or all but its first word', () => {
    const hash = Uint32Array.of(0xfedcba98, 0x87654321, 0xffff8001);
    const rests = new Uint16Array(97 * REST_HALVES);
    const prints = new Uint16Array(97).map((_, row) => {
      const changed = hash.map((word, index) => (index === row >> 5 ? word ^ (1 << row) : word));
      return splitHash(changed, 0, rests, row * REST_HALVES);
    });
    for (const ignoresFirstWord of [false, true]) {
      const wanted = new WantedHashes(1, ignoresFirstWord);
      wanted.add(hash);
      const marks = fullMarks(97);
      kernels.keepInSet(prints, rests, wanted.cells, wanted.firstMask, marks);
      expect([...marks]).toEqual([ignoresFirstWord ? 0xffffffff : 0, 0, 0, 1]);
    }
  });

  it('refuse too little room', () => {
    const [halves, room] = [new Uint16Array(33), new Uint32Array(1)];
    expect(() => kernels.markEqual(halves, halves, room)).toThrow(RangeError);
    expect(() => kernels.markInRanges(new Float64Array(33), new Float64Array(2), room)).toThrow(RangeError);
    expect(() => kernels.keepInSet(halves, new Uint16Array(165), new Uint32Array(4), 0, room)).toThrow(RangeError);
  });

  it('hash texts of any length as SHA-256 does', () => {
    const key = 'k'.repeat(32);
    const texts = [
      '',
      'a\0b',
      'é'.repeat(5000),
      ...Array.from({ length: 16 }, (_, more) => `${'x'.repeat(245 + more)}😀`),
    ];
    const words = new Uint32Array(3 * texts.length);
    hasher.hashTexts(key, texts, words, 0);
    const digests = texts.map((text) => createHash('sha256').update(`${key}${text}`).digest());
    expect([...words]).toEqual(digests.flatMap((digest) => [0, 4, 8].map((at) => digest.readUInt32BE(at))));
  });
});
