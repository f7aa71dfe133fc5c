import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { pieceBytes } from '../../src/server/body/outline.js';
import { parseBody } from '../../src/server/body/parse.js';
import { Refusal } from '../../src/server/refusal.js';

function parse(text: string) {
  const steps = parseBody(Buffer.from(text));
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

function outcome(read: () => unknown, expected: new (...args: never[]) => Error) {
  try {
    return JSON.stringify(read(), (_key, value) => (typeof value === 'bigint' ? Number(value) : value));
  } catch (error) {
    if (!(error instanceof expected)) throw error;
    return 'refused';
  }
}

const gap = ' '.repeat(pieceBytes + 1);

test('wherever a body is cut, it parses as a whole one does, and is refused if that is', () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(['1'], ['-2.5e3'], ['null'], ['"é,]\\"\\\\"'], ['1234567890123456']),
      fc.array(tie('value'), { maxLength: 3 }).map((items) => ['[', ...between(items), ']']),
      fc
        .array(fc.tuple(fc.constantFrom('"a"', '"{"', '"__proto__"', '"1"'), tie('value')), { maxLength: 3 })
        .map((entries) => ['{', ...between(entries.map(([key, inner]) => [key, ':', ...inner])), '}']),
    ),
  }));
  const between = (items) => items.flatMap((item, index) => (index > 0 ? [',', ...item] : item));
  const slip = fc.option(fc.tuple(fc.nat(), fc.nat(1), fc.constantFrom('', ',', ':', '[', ']', '{', '}', '"', '1')), {
    freq: 2,
  });
  const seen = new Set();
  const property = fc.property(value, slip, fc.array(fc.nat(), { maxLength: 3 }), (whole, change, gaps) => {
    const tokens = [...whole];
    if (change) tokens.splice(change[0] % (tokens.length + 1), change[1], change[2]);
    for (const place of gaps) tokens.splice(place % (tokens.length + 1), 0, gap);
    const text = tokens.join('');
    const expected = outcome(() => JSON.parse(text), SyntaxError);
    seen.add(expected === 'refused');
    expect(outcome(() => parse(text), Refusal)).toBe(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 1500 });
  expect(seen.size).toBe(2);
});

test('integers keep their digits in any piece, and nothing else becomes a bigint', () => {
  const numbers = '18446744073709551615,-9007199254740993,9007199254740992,0.12345678901234567,1e22,-0';
  const expected = [18446744073709551615n, -9007199254740993n, 2 ** 53, 0.12345678901234566, 1e22, -0];
  expect(parse(`[${numbers}]`)).toEqual(expected);
  expect(parse(`{"a":[${numbers},${gap}${numbers}],"b":"9007199254740993"}`)).toEqual({
    a: [...expected, ...expected],
    b: '9007199254740993',
  });
});

test('a large body is parsed in small pieces', () => {
  const points = Array.from({ length: 300 }, (_, id) => ({ id, vector: Array(768).fill(-0.012345678) }));
  const text = JSON.stringify({ points });
  const parser = vi.spyOn(JSON, 'parse');
  onTestFinished(() => parser.mockRestore());
  expect(JSON.stringify(parse(text))).toBe(text);
  expect(Math.max(...parser.mock.calls.map(([piece]) => piece.length))).toBeLessThan(2 * pieceBytes);
  expect([...parseBody(Buffer.from(text))].length).toBeGreaterThan(text.length / pieceBytes);
});

test.each([
  ['1000000 objects and lists', () => `[${'{},'.repeat(1_000_000)}`],
  ['1000000 items', () => `[${'1,'.repeat(1_000_000)}`],
  ['65536 keys', () => `{${'"a":1,'.repeat(65_536)}`],
  ['4194304 bytes', () => `["${'a'.repeat(4_194_305)}"]`],
])('a body is refused past %s, before any of it is parsed', (limit, make) => {
  const parser = vi.spyOn(JSON, 'parse');
  onTestFinished(() => parser.mockRestore());
  expect(() => parse(make())).toThrow(limit);
  expect(parser).not.toHaveBeenCalled();
});
