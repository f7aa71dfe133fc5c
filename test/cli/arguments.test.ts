import { expect, test } from 'vitest';
import { parseCount, parseSize, parseVector } from '../../src/cli/options/arguments.js';
import { parseFilterField } from '../../src/cli/options/settings.js';
import { printable } from '../../src/cli/output/output.js';
import { formatBytes, formatDuration } from '../../src/cli/output/units.js';

test('sizes take decimal and binary units', () => {
  const sizes = ['4096', '5MB', '5 mb', '1.5G', '2GiB', '64B'];
  expect(sizes.map(parseSize)).toEqual([4096, 5e6, 5e6, 1.5e9, 2 ** 31, 64]);
  for (const text of ['', '0', '-1', 'MB', '5 parsecs', '1e99', '5iB']) expect(() => parseSize(text), text).toThrow();
});

test('counts take separators and suffixes, and must be whole', () => {
  const counts = ['7', '20,000', '1_000_000', '1.1k', '20M', '1B', '1e6'];
  expect(counts.map(parseCount)).toEqual([7, 20_000, 1e6, 1100, 2e7, 1e9, 1e6]);
  for (const text of ['', '0', '1.5', '1,5', '-3', '0x10', 'ten']) expect(() => parseCount(text), text).toThrow();
});

test('a vector may be spelled as JSON, Python or NumPy print it', () => {
  for (const text of ['[1, -0.5, 2e-1]', '1,-.5,0.2', '[ 1.  -0.5\n  0.2]']) {
    expect(parseVector(text)).toEqual([1, -0.5, 0.2]);
  }
  for (const text of ['', '[]', '[1,,2]', '[1, NaN]', '[1, ..., 2]', '[[1]]']) {
    expect(() => parseVector(text), text).toThrow();
  }
});

test('filter fields gather, and the last colon divides name from type', () => {
  expect(parseFilterField('dc:title:keyword', { age: 'number' })).toEqual({ age: 'number', 'dc:title': 'keyword' });
  for (const text of ['user', 'keyword', ':keyword', 'user:text']) expect(() => parseFilterField(text), text).toThrow();
});

test('escaping for a terminal leaves ordinary text alone, and JSON with its meaning', () => {
  expect(printable('naïve 東京 🙂')).toBe('naïve 東京 🙂');
  const hostile = 'a\u001b[2J\u009b\u007f\r\n\u202e';
  expect(printable(hostile)).toBe('a\\u001b[2J\\u009b\\u007f\\r\\n\\u202e');
  expect(JSON.parse(printable(JSON.stringify(hostile)))).toBe(hostile);
});

test('rounding carries into the next unit', () => {
  expect([0, 999, 999_600, 1_234_567].map(formatBytes)).toEqual(['0 B', '999 B', '1 MB', '1.23 MB']);
  expect([12.34, 999.7, 59_700, 3_720_000].map(formatDuration)).toEqual(['12.3 ms', '1.0 s', '1 min 0 s', '1 h 2 min']);
});
