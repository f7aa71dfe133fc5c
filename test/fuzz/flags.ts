// What the command line reads: the values of flags, the key, and the address of a bucket.
import { InvalidArgumentError } from 'commander';
import { expect, test } from 'vitest';
import { readKey } from '../../src/cli/keys/key-source.js';
import * as flags from '../../src/cli/options/arguments.js';
import { parsePort } from '../../src/cli/options/cluster.js';
import { parseFilterField } from '../../src/cli/options/settings.js';
import { addressOf } from '../../src/vault/bucket/address.js';
import { file } from '../formats/files.js';
import { fuzz, parsed, parsedAsJson } from './driver.js';
import { mutatedText, pick } from './mutation.js';

const isWrongCall = (error) => error instanceof InvalidArgumentError;
const isWhole = (value) => Number.isSafeInteger(value) && value > 0;
const FLAGS = [
  [flags.parseSize, ['4096', '1.5 GiB', '64MB'], isWhole],
  [flags.parseCount, ['600', '20,000', '1.5M', '1e6'], isWhole],
  [flags.parsePositiveNumber, ['2.5'], (value) => value > 0 && value < Infinity],
  [flags.parseFraction, ['0.95'], (value) => value > 0 && value <= 1],
  [parsePort, ['6333'], (value) => Number.isInteger(value) && value >= 0 && value < 2 ** 16],
  [flags.parseVector, ['[0.5, -1, 2e-3]', '1 2. .5'], (value) => value.length > 0 && value.every(Number.isFinite)],
  [flags.parseJsonObject, ['{"a": {"$in": [1, "b\\n", null]}, "c": 2.5}'], (value) => !Array.isArray(value)],
  [parseFilterField, ['a:b:keyword'], (value) => Object.keys(value).length === 1],
];

test("a flag's value is a wrong call or lies in its range, and is what JSON.parse makes of it, if anything", () =>
  fuzz('flags', { quick: 300, long: 100_000 }, async (random, shown) => {
    const [parse, seeds, isInRange] = pick(random, FLAGS);
    const text = shown(mutatedText(random, pick(random, seeds)));
    const { value, isRefused } = await parsed(() => parse(text), isWrongCall);
    if (isRefused) return true;
    expect(isInRange(value)).toBe(true);
    const { value: reference } = await parsedAsJson(text);
    // A size is rounded to whole bytes, and a count to 15 digits.
    const isRounded =
      (parse === flags.parseSize && !isWhole(reference)) || (parse === flags.parseCount && text.length > 15);
    const isComparable = typeof reference === typeof value && !isRounded;
    if (isComparable) expect(JSON.stringify(value)).toBe(JSON.stringify(reference));
    return false;
  }));

test('a key file is refused, or gives the 32 bytes that it spells', () =>
  fuzz('key files', { quick: 30, long: 3000 }, async (random, shown) => {
    const text = shown(mutatedText(random, `${random.bytes(32).toString(pick(random, ['hex', 'base64']))}\r\n`));
    const { value: key, isRefused } = await parsed(() => readKey({ file: file('key', text) }));
    if (!key) return isRefused;
    const spellings = ['hex', 'base64'].map((encoding) => Buffer.from(text.trim(), encoding));
    expect(key).toHaveLength(32);
    expect([Buffer.from(text), ...spellings]).toContainEqual(key);
    return false;
  }));

test("a bucket's address is refused, or stays at its endpoint and reads the same in its own spelling", () =>
  fuzz('bucket addresses', { quick: 100, long: 30_000 }, async (random, shown) => {
    const addressAt = (location) => addressOf(location, { endpoint: 'https://store.invalid' }, {});
    const { value, isRefused } = await parsed(() =>
      addressAt(shown(`s3://${mutatedText(random, 'my.bucket/a b/c/')}`)),
    );
    if (value) expect([new URL(value.bucketUrl).host, addressAt(value.location)]).toEqual(['store.invalid', value]);
    return isRefused;
  }));
