import { expect, test } from 'vitest';
import { cutToWidth, pad, widthOf } from '../../src/cli/output/display-width.js';

test.each([
  ['abc', 3],
  ['日本語。', 8],
  ['ｶﾅ', 2],
  ['e\u0301', 1],
  ['👩‍👩‍👧', 2],
  ['wörd 日本 '.repeat(1000), 10_000],
])('case %# takes its columns', (text, width) => {
  expect(widthOf(text)).toBe(width);
  expect(pad(text, width + 1, 'right')).toBe(` ${text}`);
});

test('text is cut between graphemes, and only if it is too wide', () => {
  expect(cutToWidth('👩‍👩‍👧👩‍👩‍👧👩‍👩‍👧', 5)).toBe('👩‍👩‍👧👩‍👩‍👧…');
  expect(cutToWidth('日本語', 6)).toBe('日本語');
});
