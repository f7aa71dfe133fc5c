import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Bitset } from '../../src/slots/bitset.js';
import { PagedArray } from '../../src/slots/paged-array.js';

const setOf = (flags) => Bitset.where(flags.length, (number) => flags[number]);
const numbersOf = (flags) => flags.flatMap((flag, number) => (flag ? [number] : []));

test('a bitset behaves as a list of flags', () => {
  const pairs = fc.array(fc.tuple(fc.boolean(), fc.boolean()), { maxLength: 130, size: 'max' });
  const property = fc.property(pairs, fc.nat(140), (both, from) => {
    const [left, right] = [0, 1].map((side) => both.map((pair) => pair[side]));
    const set = setOf(left);
    expect([...set]).toEqual(numbersOf(left));
    expect(set.count()).toBe(numbersOf(left).length);
    expect([...set.copy().invert()]).toEqual(numbersOf(left.map((flag) => !flag)));
    expect(set.copy().invert().count()).toBe(left.length - set.count());
    expect([...set.copy().intersect(setOf(right))]).toEqual(numbersOf(both.map(([one, other]) => one && other)));
    expect([...set.copy().unite(setOf(right))]).toEqual(numbersOf(both.map(([one, other]) => one || other)));
    expect(set.nextGap(from)).toBe(left.includes(false, from) ? left.indexOf(false, from) : left.length);
    expect(Bitset.fromBytes(left.length, set.bytes())).toEqual(set);
    expect([set.has(left.length), set.has(0xffffffff)]).toEqual([false, false]);
  });
  fc.assert(property, { seed: 1 });
});

test('a paged array keeps each row whole, in pages of a bounded size', () => {
  const array = new PagedArray(Uint32Array, 1000, 3, 1000);
  for (let row = 0; row < 1000; row++) array.row(row).set([row, row + 1, row + 2]);
  expect(array.pages.map((page) => page.length)).toEqual([...Array(15).fill(3 * 64), 3 * 40]);
  for (let row = 0; row < 1000; row++) expect([array.get(row), array.row(row)[2]]).toEqual([row, row + 2]);
});
