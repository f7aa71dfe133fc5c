// What callers write: filters, paths, times, cursors, and words.
import { expect, test } from 'vitest';
import { Breather } from '../../src/breather.js';
import { parseDatetime } from '../../src/search/filter/datetime.js';
import { stepsOf } from '../../src/search/filter/path.js';
import { LANGUAGES, loadLanguage } from '../../src/search/text/languages.js';
import { piecesOf, termsOf, tokensOf } from '../../src/search/text/terms.js';
import { TextReader } from '../../src/search/text/text-reader.js';
import { exactPath, items, parsePath } from '../../src/server/qdrant/paths.js';
import { Refusal } from '../../src/server/refusal.js';
import { WHOLE } from '../durability/world.js';
import { openForTest } from '../support/fixtures.js';
import { fuzz, parsed } from './driver.js';
import { crossedJson, mutatedText, pick } from './mutation.js';

const RECORDS = 10;
const corner = (lat, lon) => ({ lat, lon });
const DECLARED_FILTERS = [
  { $and: [{ n: { $gt: 2, $lte: 7 } }, { $or: [{ k: 'k1' }, { t: { $nin: ['a', 1] } }] }] },
  { $not: { b: { $ne: true } }, 'd.at': { $gte: '2023-01-01T00:00:00+01:00', $exists: true } },
  { $id: { $in: ['id-1', 2] }, t: { $elemMatch: { $nin: [0] } }, k: { $not: { $eq: null } } },
  { t: ['a', 1], n: { $in: [1, [2], null] }, 'd.at': { $in: ['2021-01-02'] } },
];
const PATH_FILTERS = [
  ...DECLARED_FILTERS,
  { $atLeast: { count: 1, of: [{ '$.t[*]': 'a' }, { '$["d"].at': { $contains: '02' } }, { t: { $size: 2 } }] } },
  { k: { $words: { phrase: 'k1', tokenizer: 'prefix', caseSensitive: true } }, 't.1': { $empty: false } },
  { g: { $geoWithin: { center: corner(1, 2), radius: 200_000 } } },
  { g: { $geoWithin: { topLeft: corner(5, 170), bottomRight: corner(0, 3) } } },
  { g: { $geoWithin: { polygon: [corner(0, 0), corner(9, 0), corner(9, 12)], holes: [] } } },
];

async function collectionWith(settings) {
  const collection = await (await openForTest()).createCollection('c', {
    dimensions: 1,
    maxRecordBytes: 256,
    ...settings,
  });
  const metadataOf = (n) => ({
    n,
    k: `k${n % 3}`,
    t: ['a', n % 2],
    b: n > 4,
    d: { at: `202${n}-01-02` },
    g: corner(n, n),
  });
  const recordOf = (_, n) => ({ id: `id-${n}`, vector: [1], metadata: n ? metadataOf(n) : {} });
  await collection.upsert(Array.from({ length: RECORDS }, recordOf));
  return collection;
}

test.each([
  [
    'declared fields',
    { filterFields: { n: 'number', k: 'keyword', t: 'tags', b: 'boolean', 'd.at': 'datetime' } },
    DECLARED_FILTERS,
  ],
  ['paths', { autoFilter: true }, PATH_FILTERS],
])(
  'any filter on %s is refused as a bad argument, or splits the records with its negation',
  async (name, settings, seeds) => {
    const collection = await collectionWith(settings);
    await fuzz(`filters on ${name}`, { quick: 500, long: 40_000 }, async (random, shown) => {
      const filter = shown({ $and: [crossedJson(random, pick(random, seeds), seeds)] });
      const { value: matches, isRefused } = await parsed(() => collection.count(filter));
      if (isRefused) return true;
      expect(matches + (await collection.count({ $not: filter }))).toBe(RECORDS);
      if (random.below(20) === 0) expect((await collection.list({ filter })).records).toHaveLength(matches);
      return false;
    });
  },
);

test('any cursor is refused, or goes on from some place in its order', async () => {
  const collection = await collectionWith({ autoFilter: true });
  const idsOf = async (options) => (await collection.list({ limit: RECORDS, ...options })).records.map(({ id }) => id);
  const orders = [];
  for (const orderBy of [undefined, { field: 'n', direction: 'desc' }, { field: '$id' }]) {
    orders.push({ orderBy, all: await idsOf({ orderBy }), next: (await collection.list({ orderBy, limit: 3 })).next });
  }
  await fuzz('cursors', { quick: 60, long: 10_000 }, async (random, shown) => {
    const { orderBy, all, next } = pick(random, orders);
    const otherDigits = next.replace(/[0-9a-f]{2}/g, (digits) => pick(random, [digits, digits, '00', '7f', 'ff']));
    const after = shown(pick(random, [otherDigits, mutatedText(random, next), pick(random, orders).next]));
    const { value: ids, isRefused } = await parsed(() => idsOf({ orderBy, after }));
    if (ids) expect(ids).toEqual(all.slice(RECORDS - ids.length));
    return isRefused;
  });
});

test("any path is refused, or is read alike in Qdrant's spelling and in the library's", () =>
  fuzz('paths', { quick: 200, long: 100_000 }, async (random, shown) => {
    await parsed(() => stepsOf(shown(mutatedText(random, '$.a[*]["b.\\"c"][10].d'))));
    const key = shown(mutatedText(random, 'a."b.c"[].d[10].e'));
    const { value: steps, isRefused } = await parsed(
      () => parsePath(key),
      (error) => error instanceof Refusal && error.status === 400,
    );
    // A position of 22 digits is written with an exponent, which the library refuses.
    const { value: ours } = await parsed(() => steps && stepsOf(exactPath(steps)));
    if (ours) expect(ours.map((step) => step.key ?? step.position ?? items)).toEqual(steps);
    return isRefused;
  }));

test('a time is refused, or is the instant that Date.parse makes of it', () =>
  fuzz('times', { quick: 300, long: 100_000 }, async (random, shown) => {
    const seed = pick(random, ['2024-02-29T23:59:59.250+01:30', '1969-12-31T00:00Z', '0001-01-01']);
    const otherDigits = seed.replace(/\d/g, (digit) => (random.below(6) ? digit : String(random.below(10))));
    const text = shown(random.below(2) ? otherDigits : mutatedText(random, seed));
    const instant = parseDatetime(text);
    if (instant === undefined) return true;
    expect(Number.isFinite(instant)).toBe(true);
    // Date.parse knows no leap second.
    if (text === otherDigits && !text.includes(':60.')) expect(instant).toBe(Date.parse(text));
    return false;
  }));

test('the reader of text, with its cache, finds the terms that the plain steps do', async () => {
  const seed =
    "The user's ERR_CONN_RESET in os.path, v2.4.1. Straße naïve İstanbul ΟΔΟΣ. 東京タワーへ行く x-request-id ﬁn’s";
  const keys = new Map();
  const keyOf = (term) => keys.get(term) ?? keys.set(term, keys.size).size - 1;
  const hash = { into: (term, words) => words.set([0, keyOf(term)]) };
  const languages = await Promise.all((WHOLE ? LANGUAGES : ['english']).map(loadLanguage));
  const readers = languages.map((language) => [language, new TextReader(language, hash, new Breather())]);
  await fuzz('tokeniser', { quick: 50, long: 30_000 }, async (random, shown) => {
    const [language, reader] = pick(random, readers);
    const text = shown(mutatedText(random, seed)).repeat(random.below(50) ? 1 : 30);
    const found = [];
    const length = await reader.read(text, { add: (key) => found.push(key) });
    const plain = [...piecesOf(text)].flatMap(tokensOf).map((token) => termsOf(token, language));
    expect(found).toEqual(plain.flatMap(({ terms }) => terms.map((term) => keyOf(`term:${term}`))));
    expect(length).toBe(plain.reduce((sum, terms) => sum + terms.length, 0));
  });
});
